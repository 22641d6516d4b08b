package checkpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/store/safetensors"
)

// A File is a checkpoint that was found sound, and whose tensors are read one at a time.
type File struct {
	State
	Checksum string
	header   *safetensors.Header
	source   io.ReaderAt
	tensors  map[string]stored
}

// stored is a tensor in a file.
type stored struct {
	safetensors.Entry
	// crcs are the file's running checksum at the tensor's start and end. They show
	// whether the file has changed since it was opened.
	crcs [2]uint32
}

// Open checks a checkpoint of size bytes, which it goes on to read from r. If the content
// is at fault, the error is a *VersionError or wraps ErrDamaged; any other error is r's own.
func Open(r io.ReaderAt, size int64) (*File, error) {
	header, meta, err := parseHeader(r, size)
	if err != nil {
		return nil, err
	}
	entries, err := header.Entries()
	if err != nil {
		return nil, err
	}

	f := &File{State: meta.State, Checksum: meta.Checksum, header: header, source: r, tensors: map[string]stored{}}
	crc := runningCRC(crc32.ChecksumIEEE(bytes.Replace(header.Bytes, []byte(meta.Checksum), []byte(checksum(0)), 1)))
	buf := make([]byte, 4*safetensors.ChunkFloats)
	for _, e := range entries {
		if !e.DType.Readable() {
			return nil, safetensors.Damaged("the header's entry for %q is malformed", e.Name)
		}
		t := stored{Entry: e}
		t.crcs[0] = uint32(crc)
		if _, err := io.CopyBuffer(&crc, f.header.Section(t.Entry), buf); err != nil {
			return nil, err
		}
		t.crcs[1] = uint32(crc)
		f.tensors[t.Name] = t
	}
	if checksum(uint32(crc)) != meta.Checksum {
		return nil, safetensors.Damaged("its content does not match its checksum")
	}
	return f, nil
}

// Peek returns the state in a checkpoint's header. It is quick, since it checks no checksum.
func Peek(r io.ReaderAt, size int64) (State, error) {
	_, meta, err := parseHeader(r, size)
	return meta.State, err
}

func parseHeader(r io.ReaderAt, size int64) (*safetensors.Header, metadata, error) {
	header, err := safetensors.ReadHeader(r, size)
	if err != nil {
		return nil, metadata{}, err
	}
	meta, err := decodeMetadata(header.Metadata)
	return header, meta, err
}

// A runningCRC is a CRC-32 that can start from any value.
type runningCRC uint32

func (c *runningCRC) Write(p []byte) (int, error) {
	*c = runningCRC(crc32.Update(uint32(*c), crc32.IEEETable, p))
	return len(p), nil
}

// Names returns those of the tensors, sorted.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.tensors)) }

// Shape returns that of a tensor, and whether the file has it.
func (f *File) Shape(name string) ([]int, bool) {
	t, ok := f.tensors[name]
	return t.Shape, ok
}

// Read fills values, which has the size of the named tensor.
func (f *File) Read(name string, values []float32) error {
	t := f.tensors[name]
	crc := runningCRC(t.crcs[0])
	if err := t.DType.Read(io.TeeReader(f.header.Section(t.Entry), &crc), values); err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	if uint32(crc) != t.crcs[1] {
		return fmt.Errorf("reading %s: the file has changed since it was opened", name)
	}
	return nil
}

// Values returns those of a tensor that the file has.
func (f *File) Values(name string) ([]float32, error) {
	values := make([]float32, f.tensors[name].Size())
	return values, f.Read(name, values)
}

// Copy returns a checkpoint that is written to the same bytes as f, which it reads as it goes.
func (f *File) Copy() *Checkpoint {
	c := &Checkpoint{State: f.State, Fetch: f.Values, BFloat16: map[string]bool{}}
	for _, t := range slices.SortedFunc(maps.Values(f.tensors), func(a, b stored) int { return safetensors.InFileOrder(a.Entry, b.Entry) }) {
		c.Tensors = append(c.Tensors, Tensor{Name: t.Name, Shape: t.Shape})
		c.BFloat16[t.Name] = t.DType == safetensors.BFloat16
	}
	return c
}

// Close closes the reader that f was opened on, if that can be closed. f may be nil.
func (f *File) Close() {
	if f == nil {
		return
	}
	if closer, ok := f.source.(io.Closer); ok {
		_ = closer.Close() // it was only read
	}
}

func decodeMetadata(raw json.RawMessage) (metadata, error) {
	// The version is read alone, since a later one may change all the rest.
	var version struct {
		N int `json:"format_version,string"`
	}
	if err := json.Unmarshal(raw, &version); err != nil || version.N < 1 {
		return metadata{}, safetensors.Damaged("it has no format version")
	}
	if version.N > FormatVersion {
		return metadata{}, &VersionError{version.N}
	}
	var meta metadata
	if err := json.Unmarshal(raw, &meta); err != nil || !meta.possible() {
		return metadata{}, safetensors.Damaged("its metadata is malformed")
	}
	return meta, nil
}
