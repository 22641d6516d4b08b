package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
)

// maxHeaderBytes is the limit that the safetensors format sets.
const maxHeaderBytes = 100_000_000

// A File is a checkpoint that was found sound, and whose tensors are read one at a time.
type File struct {
	State
	Checksum string
	data     *io.SectionReader
	source   io.ReaderAt
	tensors  map[string]stored
}

// stored is a tensor in a file.
type stored struct {
	entry
	name string
	// crcs are the file's running checksum at the tensor's start and end. They show
	// whether the file has changed since it was opened.
	crcs [2]uint32
}

// Open checks a checkpoint of size bytes, which it goes on to read from r. If the content
// is at fault, the error is a *VersionError or wraps ErrDamaged; any other error is r's own.
func Open(r io.ReaderAt, size int64) (*File, error) {
	header, members, meta, err := parseHeader(r, size)
	if err != nil {
		return nil, err
	}
	data := io.NewSectionReader(r, int64(len(header)), size-int64(len(header)))
	tensors, err := decodeEntries(members, data.Size())
	if err != nil {
		return nil, err
	}

	f := &File{State: meta.State, Checksum: meta.Checksum, data: data, source: r, tensors: map[string]stored{}}
	crc := runningCRC(crc32.ChecksumIEEE(bytes.Replace(header, []byte(meta.Checksum), []byte(checksum(0)), 1)))
	buf := make([]byte, 4*chunkFloats)
	for _, t := range tensors {
		t.crcs[0] = uint32(crc)
		if _, err := io.CopyBuffer(&crc, f.section(t), buf); err != nil {
			return nil, err
		}
		t.crcs[1] = uint32(crc)
		f.tensors[t.name] = t
	}
	if checksum(uint32(crc)) != meta.Checksum {
		return nil, damaged("its content does not match its checksum")
	}
	return f, nil
}

// Peek returns the state in a checkpoint's header. It is quick, since it checks no checksum.
func Peek(r io.ReaderAt, size int64) (State, error) {
	_, _, meta, err := parseHeader(r, size)
	return meta.State, err
}

// parseHeader returns the header, its tensors' entries and its metadata.
func parseHeader(r io.ReaderAt, size int64) (header []byte, members map[string]json.RawMessage, meta metadata, err error) {
	if header, err = readHeader(io.NewSectionReader(r, 0, size), size); err != nil {
		return nil, nil, meta, err
	}
	if err := json.Unmarshal(header[8:], &members); err != nil {
		return nil, nil, meta, damaged("its header is not valid JSON")
	}
	meta, err = decodeMetadata(members[metadataKey])
	delete(members, metadataKey)
	return header, members, meta, err
}

// A runningCRC is a CRC-32 that can start from any value.
type runningCRC uint32

func (c *runningCRC) Write(p []byte) (int, error) {
	*c = runningCRC(crc32.Update(uint32(*c), crc32.IEEETable, p))
	return len(p), nil
}

func (f *File) section(t stored) io.Reader {
	return io.NewSectionReader(f.data, t.Offsets[0], t.Offsets[1]-t.Offsets[0])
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
	if err := t.DType.read(io.TeeReader(f.section(t), &crc), values); err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	if uint32(crc) != t.crcs[1] {
		return fmt.Errorf("reading %s: the file has changed since it was opened", name)
	}
	return nil
}

// Values returns those of a tensor that the file has.
func (f *File) Values(name string) ([]float32, error) {
	values := make([]float32, Tensor{Shape: f.tensors[name].Shape}.size())
	return values, f.Read(name, values)
}

// Select returns a checkpoint of some of the tensors, which reads them from f as it is written.
// It is for use outside the run, so it leaves out what ties f to that.
func (f *File) Select(names []string) *Checkpoint {
	c := &Checkpoint{State: f.State, Fetch: f.Values}
	c.Files, c.Results = nil, nil
	for _, name := range names {
		c.Tensors = append(c.Tensors, Tensor{Name: name, Shape: f.tensors[name].Shape})
	}
	return c
}

// Copy returns a checkpoint that is written to the same bytes as f, which it reads as it goes.
func (f *File) Copy() *Checkpoint {
	c := &Checkpoint{State: f.State, Fetch: f.Values, BFloat16: map[string]bool{}}
	for _, t := range slices.SortedFunc(maps.Values(f.tensors), inFileOrder) {
		c.Tensors = append(c.Tensors, Tensor{Name: t.name, Shape: t.Shape})
		c.BFloat16[t.name] = t.DType == bfloat16Type
	}
	return c
}

func inFileOrder(a, b stored) int {
	return cmp.Or(slices.Compare(a.Offsets[:], b.Offsets[:]), cmp.Compare(a.name, b.name))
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

// decodeEntries returns the header's tensors in file order, once it is
// sure that they fill dataBytes exactly: a damaged header must not size an allocation.
func decodeEntries(members map[string]json.RawMessage, dataBytes int64) ([]stored, error) {
	entries := make([]stored, 0, len(members))
	for name, raw := range members {
		e := stored{name: name}
		if err := json.Unmarshal(raw, &e.entry); err != nil || !e.consistent() {
			return nil, damaged("the header's entry for %q is malformed", name)
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, inFileOrder)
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
	return entries, nil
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
