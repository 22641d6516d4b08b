package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

// maxHeaderBytes is the limit that the safetensors format sets.
const maxHeaderBytes = 100_000_000

// Read reads a checkpoint of size bytes from r. If the content is at fault, the
// error is a *VersionError or wraps ErrDamaged; any other error is r's own.
func Read(r io.Reader, size int64) (*Checkpoint, error) {
	header, err := readHeader(r, size)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(header[8:], &members); err != nil {
		return nil, damaged("its header is not valid JSON")
	}
	meta, err := decodeMetadata(members[metadataKey])
	if err != nil {
		return nil, err
	}
	delete(members, metadataKey)
	c, err := allocate(members, size-int64(len(header)))
	if err != nil {
		return nil, err
	}

	crc := crc32.ChecksumIEEE(bytes.Replace(header, []byte(meta.Checksum), []byte(checksum(0)), 1))
	buf := make([]byte, 4*chunkFloats)
	for _, t := range c.Tensors {
		dtype := c.dtype(t)
		for chunk := range slices.Chunk(t.Data, chunkFloats) {
			raw := buf[:dtype.size()*len(chunk)]
			if _, err := io.ReadFull(r, raw); err != nil {
				return nil, err
			}
			crc = crc32.Update(crc, crc32.IEEETable, raw)
			if err := dtype.decode(chunk, raw); err != nil {
				return nil, err
			}
		}
	}
	if checksum(crc) != meta.Checksum {
		return nil, damaged("its content does not match its checksum")
	}
	c.State = meta.State
	return c, nil
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", ErrDamaged, fmt.Sprintf(format, args...))
}

// readHeader returns the header with its length in front.
func readHeader(r io.Reader, size int64) ([]byte, error) {
	if size < 8 {
		return nil, damaged("it has only %d bytes", size)
	}
	var prefix [8]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	n := binary.LittleEndian.Uint64(prefix[:])
	if n > uint64(min(size-8, maxHeaderBytes)) {
		return nil, damaged("it ends within its header")
	}
	header := append(prefix[:], make([]byte, n)...)
	_, err := io.ReadFull(r, header[8:])
	return header, err
}

func decodeMetadata(raw json.RawMessage) (metadata, error) {
	// The version is read alone, since a later one may change all the rest.
	var version struct {
		N int `json:"format_version,string"`
	}
	if err := json.Unmarshal(raw, &version); err != nil || version.N < 1 {
		return metadata{}, damaged("it has no format version")
	}
	if version.N > FormatVersion {
		return metadata{}, &VersionError{version.N}
	}
	var meta metadata
	if err := json.Unmarshal(raw, &meta); err != nil || !meta.possible() {
		return metadata{}, damaged("its metadata is malformed")
	}
	return meta, nil
}

// allocate returns a checkpoint with the header's tensors in file order, once it is
// sure that they fill dataBytes exactly: a damaged header must not size an allocation.
func allocate(members map[string]json.RawMessage, dataBytes int64) (*Checkpoint, error) {
	type named struct {
		name string
		entry
	}
	entries := make([]named, 0, len(members))
	for name, raw := range members {
		e := named{name: name}
		if err := json.Unmarshal(raw, &e.entry); err != nil || !e.consistent() {
			return nil, damaged("the header's entry for %q is malformed", name)
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b named) int {
		return cmp.Or(slices.Compare(a.Offsets[:], b.Offsets[:]), cmp.Compare(a.name, b.name))
	})
	var end int64
	for _, e := range entries {
		if e.Offsets[0] != end {
			return nil, damaged("%q does not start where the tensor before it ends", e.name)
		}
		end = e.Offsets[1]
	}
	if end != dataBytes {
		return nil, damaged("it has %d bytes of data, want %d", dataBytes, end)
	}
	c := &Checkpoint{Tensors: make([]Tensor, len(entries))}
	for i, e := range entries {
		c.Tensors[i] = Tensor{e.name, e.Shape, make([]float32, (e.Offsets[1]-e.Offsets[0])/int64(e.DType.size()))}
		if e.DType == bfloat16Type {
			if c.BFloat16 == nil {
				c.BFloat16 = map[string]bool{}
			}
			c.BFloat16[e.name] = true
		}
	}
	return c, nil
}

// consistent reports whether e's offsets span just what its type and shape need.
func (e entry) consistent() bool {
	need := float64(e.DType.size()) // a float cannot wrap around
	for _, dim := range e.Shape {
		if dim < 0 {
			return false
		}
		need *= float64(dim)
	}
	return e.DType.size() > 0 && e.Offsets[0] >= 0 && e.Offsets[1] >= e.Offsets[0] &&
		need == float64(e.Offsets[1]-e.Offsets[0])
}
