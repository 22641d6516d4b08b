package checkpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/lingo/lingo/runtime/internal/store/safetensors"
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
	entries := make([]safetensors.Entry, len(c.Tensors))
	for i, t := range c.Tensors {
		entries[i] = safetensors.Entry{Name: t.Name, DType: c.dtype(t), Shape: t.Shape}
	}
	header, err := safetensors.EncodeHeader(meta, entries)
	if len(header)-8 > safetensors.MaxHeaderBytes {
		return nil, fmt.Errorf("its header, with %d results, is past the %d MB that safetensors allows", len(c.Results), safetensors.MaxHeaderBytes/1_000_000)
	}
	return header, err
}

func writeAll(w io.Writer, header []byte, c *Checkpoint) error {
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, t := range c.Tensors {
		if err := c.writeTensor(w, t); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checkpoint) writeTensor(w io.Writer, t Tensor) (err error) {
	if c.Spooled != nil && c.dtype(t) == safetensors.Float32 {
		if r := c.Spooled(t.Name); r != nil {
			_, err = io.Copy(w, r)
			return err
		}
	}
	if c.Fetch != nil {
		if t.Data, err = c.Fetch(t.Name); err != nil {
			return err
		}
	}
	return c.dtype(t).Write(w, t.Data)
}
