package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
)

// Write streams c to w. It never holds a second copy of a tensor.
func Write(w io.Writer, c *Checkpoint) error {
	header, err := encodeHeader(c)
	if err != nil {
		return err
	}
	crc := crc32.NewIEEE()
	if err := writeAll(crc, header, c); err != nil {
		return err
	}
	header = bytes.Replace(header, []byte(checksum(0)), []byte(checksum(crc.Sum32())), 1)
	return writeAll(w, header, c)
}

// encodeHeader returns the header, its length in front and its checksum blank.
func encodeHeader(c *Checkpoint) ([]byte, error) {
	meta, err := json.Marshal(metadata{checksum(0), FormatVersion, c.State})
	if err != nil {
		return nil, err
	}
	header := fmt.Appendf(make([]byte, 8), "{%q:%s", metadataKey, meta)
	var offset int64
	for _, t := range c.Tensors {
		end := offset + int64(c.dtype(t).size()*t.size())
		shape := append([]int{}, t.Shape...) // a scalar's shape is [], not null
		member, err := json.Marshal(map[string]entry{t.Name: {c.dtype(t), shape, [2]int64{offset, end}}})
		if err != nil {
			return nil, err
		}
		header = append(append(header, ','), member[1:len(member)-1]...)
		offset = end
	}
	header = append(header, '}')
	for len(header)%8 != 0 { // aligned data can be memory-mapped
		header = append(header, ' ')
	}
	if len(header)-8 > maxHeaderBytes {
		return nil, fmt.Errorf("its header, with %d results, is past the %d MB that safetensors allows", len(c.Results), maxHeaderBytes/1_000_000)
	}
	binary.LittleEndian.PutUint64(header, uint64(len(header)-8))
	return header, nil
}

func writeAll(w io.Writer, header []byte, c *Checkpoint) error {
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, t := range c.Tensors {
		if c.Fetch != nil {
			var err error
			if t.Data, err = c.Fetch(t.Name); err != nil {
				return err
			}
		}
		if err := c.dtype(t).write(w, t.Data); err != nil {
			return err
		}
	}
	return nil
}
