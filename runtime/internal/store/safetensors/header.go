// Package safetensors reads and writes the format of that name: eight bytes that
// give the header's length, a JSON header, and then the tensors.
package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// MaxHeaderBytes is the limit that the format sets.
const MaxHeaderBytes = 100_000_000

const metadataKey = "__metadata__"

// ForPyTorch is the metadata that transformers looks for.
var ForPyTorch = json.RawMessage(`{"format":"pt"}`)

// ErrDamaged is wrapped by every error that blames a file's content.
var ErrDamaged = errors.New("damaged")

// Damaged returns an [ErrDamaged] with its reason.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", ErrDamaged, fmt.Sprintf(format, args...))
}

// An Entry describes one tensor. Its offsets count from the header's end.
type Entry struct {
	Name    string   `json:"-"`
	DType   DType    `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// Size returns the number of the tensor's values.
func (e Entry) Size() int {
	size := 1
	for _, dim := range e.Shape {
		size *= dim
	}
	return size
}

// InFileOrder compares the places of two tensors.
func InFileOrder(a, b Entry) int {
	return cmp.Or(slices.Compare(a.Offsets[:], b.Offsets[:]), cmp.Compare(a.Name, b.Name))
}

// consistent reports whether e's offsets span just what its type and shape need.
func (e Entry) consistent() bool {
	need := float64(e.DType.Size()) // a float cannot wrap around
	for _, dim := range e.Shape {
		if dim < 0 {
			return false
		}
		need *= float64(dim)
	}
	return e.DType.Size() > 0 && e.Offsets[0] >= 0 && e.Offsets[1] >= e.Offsets[0] &&
		need == float64(e.Offsets[1]-e.Offsets[0])
}

// A Header is the start of a file.
type Header struct {
	Bytes    []byte // as they are stored, with their length in front
	Metadata json.RawMessage

	members map[string]json.RawMessage
	data    *io.SectionReader
}

// ReadHeader reads that of a file of size bytes.
func ReadHeader(r io.ReaderAt, size int64) (*Header, error) {
	if size < 8 {
		return nil, Damaged("it has only %d bytes", size)
	}
	var prefix [8]byte
	file := io.NewSectionReader(r, 0, size)
	if _, err := io.ReadFull(file, prefix[:]); err != nil {
		return nil, err
	}
	n := binary.LittleEndian.Uint64(prefix[:])
	if n > uint64(min(size-8, MaxHeaderBytes)) {
		return nil, Damaged("it ends within its header")
	}
	h := &Header{Bytes: append(prefix[:], make([]byte, n)...), data: io.NewSectionReader(r, 8+int64(n), size-8-int64(n))}
	if _, err := io.ReadFull(file, h.Bytes[8:]); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(h.Bytes[8:], &h.members); err != nil {
		return nil, Damaged("its header is not valid JSON")
	}
	h.Metadata = h.members[metadataKey]
	delete(h.members, metadataKey)
	return h, nil
}

// Entries returns the tensors in file order, once it is sure that they fill the
// rest of the file exactly: a damaged header must not size an allocation.
func (h *Header) Entries() ([]Entry, error) {
	entries := make([]Entry, 0, len(h.members))
	for name, raw := range h.members {
		e := Entry{Name: name}
		if err := json.Unmarshal(raw, &e); err != nil || !e.consistent() {
			return nil, Damaged("the header's entry for %q is malformed", name)
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, InFileOrder)
	var end int64
	for _, e := range entries {
		if e.Offsets[0] != end {
			return nil, Damaged("%q does not start where the tensor before it ends", e.Name)
		}
		end = e.Offsets[1]
	}
	if end != h.data.Size() {
		return nil, Damaged("it has %d bytes of data, want %d", h.data.Size(), end)
	}
	return entries, nil
}

// Section returns the bytes of one of the file's tensors.
func (h *Header) Section(e Entry) io.Reader { return h.SectionFrom(e, 0) }

// SectionFrom is Section without the first so many values.
func (h *Header) SectionFrom(e Entry, skipped int) io.Reader {
	start := e.Offsets[0] + int64(skipped)*int64(e.DType.Size())
	return io.NewSectionReader(h.data, start, e.Offsets[1]-start)
}

// EncodeHeader returns the start of a file in which the tensors follow in that order. It works out their offsets.
func EncodeHeader(metadata json.RawMessage, entries []Entry) ([]byte, error) {
	header := fmt.Appendf(make([]byte, 8), "{%q:%s", metadataKey, metadata)
	var offset int64
	for _, e := range entries {
		e.Shape = append([]int{}, e.Shape...) // a scalar's shape is [], not null
		e.Offsets = [2]int64{offset, offset + int64(e.DType.Size()*e.Size())}
		member, err := json.Marshal(map[string]Entry{e.Name: e})
		if err != nil {
			return nil, err
		}
		header = append(append(header, ','), member[1:len(member)-1]...)
		offset = e.Offsets[1]
	}
	header = append(header, '}')
	for len(header)%8 != 0 { // aligned data can be memory-mapped
		header = append(header, ' ')
	}
	binary.LittleEndian.PutUint64(header, uint64(len(header)-8))
	return header, nil
}

// Write streams a file for PyTorch to w. The values that fetch gives need only stay valid until its next call.
func Write(w io.Writer, entries []Entry, fetch func(i int) ([]float32, error)) error {
	header, err := EncodeHeader(ForPyTorch, entries)
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	for i, e := range entries {
		values, err := fetch(i)
		if err != nil {
			return err
		}
		if err := e.DType.Write(w, values); err != nil {
			return err
		}
	}
	return nil
}
