// Package idx reads and writes IDX files of unsigned bytes, the format of MNIST
// and its successors: two zero bytes, an element type, a number of dimensions,
// each dimension as a big-endian uint32, and the elements in row-major order.
package idx

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
)

const (
	typeUnsignedByte = 0x08
	gzipMagic        = "\x1f\x8b"
	// maxInflation is the most that DEFLATE can expand its input.
	maxInflation = 1032
	chunkSize    = 1 << 20
)

var otherTypes = map[byte]string{0x09: "int8", 0x0b: "int16", 0x0c: "int32", 0x0d: "float32", 0x0e: "float64"}

// Reader is a file whose header has been read. Its errors are worded to follow
// the file's name, as in "is truncated".
type Reader struct {
	// Dims is the number of records, and then the dimensions of one.
	Dims []int
	// Offset is the place of the first record in the file, or -1 if it is compressed.
	Offset int64
	body   io.Reader
}

// NewReader reads the header of f, which may be compressed with gzip whatever
// its name. It refuses a header that promises more than the file can hold.
func NewReader(f fs.File) (*Reader, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, describe(err)
	}
	capacity := float64(info.Size())
	buffered := bufio.NewReader(f)
	r := &Reader{body: buffered}
	switch start, err := buffered.Peek(len(gzipMagic)); {
	case string(start) == gzipMagic:
		if r.body, err = gzip.NewReader(buffered); err != nil {
			return nil, describe(err)
		}
		capacity, r.Offset = capacity*maxInflation, -1
	case len(start) == 0 && errors.Is(err, io.EOF):
		return nil, errors.New("is empty")
	}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	if r.Offset == 0 {
		r.Offset = 4 * int64(1+len(r.Dims))
	}
	promised := 1.0 // a float cannot overflow to something plausible
	for _, dim := range r.Dims {
		promised *= float64(dim)
	}
	if promised > capacity {
		return nil, fmt.Errorf("is truncated or damaged: its header promises %v bytes, more than a file of %d bytes can hold; get a fresh copy", r.Dims, info.Size())
	}
	return r, nil
}

func (r *Reader) readHeader() error {
	var magic [4]byte
	if _, err := io.ReadFull(r.body, magic[:]); err != nil {
		return describe(err)
	}
	elementType, rank := magic[2], magic[3]
	otherType, known := otherTypes[elementType]
	if magic[0] != 0 || magic[1] != 0 || rank == 0 || !known && elementType != typeUnsignedByte {
		return fmt.Errorf(`is not an IDX file: it starts with %q, want "\x00\x00\b" and the number of dimensions`, magic)
	}
	if known {
		return fmt.Errorf("holds %s elements, want unsigned bytes (IDX type 0x08)", otherType)
	}
	dims := make([]uint32, rank)
	if err := binary.Read(r.body, binary.BigEndian, dims); err != nil {
		return describe(err)
	}
	for _, dim := range dims {
		if dim > math.MaxInt32 {
			return fmt.Errorf("is damaged: its header gives the dimensions %v; get a fresh copy", dims)
		}
		if dim == 0 {
			return fmt.Errorf("holds no data: its header gives the dimensions %v", dims)
		}
		r.Dims = append(r.Dims, int(dim))
	}
	return nil
}

// Records is the content of a file.
type Records struct {
	count, size, perChunk int
	// Chunks are allocated as the data arrives, so a false header costs nothing.
	chunks [][]byte
}

// Len returns the number of records.
func (r *Records) Len() int { return r.count }

// At returns record i, which the caller must not change.
func (r *Records) At(i int) []byte {
	return r.chunks[i/r.perChunk][i%r.perChunk*r.size:][:r.size]
}

// RecordSize returns the bytes of one record.
func (r *Reader) RecordSize() int {
	size := 1
	for _, dim := range r.Dims[1:] {
		size *= dim
	}
	return size
}

// ReadAll reads the records, and checks that the file ends with the last.
func (r *Reader) ReadAll() (*Records, error) {
	records := &Records{count: r.Dims[0], size: r.RecordSize(), perChunk: max(1, chunkSize/r.RecordSize())}
	if err := r.eachChunk(func(chunk []byte) { records.chunks = append(records.chunks, slices.Clone(chunk)) }); err != nil {
		return nil, err
	}
	return records, nil
}

// Each is ReadAll for a file of any size. A record is valid during its visit.
func (r *Reader) Each(visit func(record []byte)) error {
	return r.eachChunk(func(chunk []byte) {
		for record := range slices.Chunk(chunk, r.RecordSize()) {
			visit(record)
		}
	})
}

func (r *Reader) eachChunk(visit func(records []byte)) error {
	count, size := r.Dims[0], r.RecordSize()
	perChunk := min(max(1, chunkSize/size), count)
	buffer := make([]byte, perChunk*size)
	for done := 0; done < count; done += perChunk {
		n, err := io.ReadFull(r.body, buffer[:min(perChunk, count-done)*size])
		if isTruncation(err) {
			return fmt.Errorf("is truncated: it ends after %d of its %d records; get a fresh copy", done+n/size, count)
		}
		if err != nil {
			return describe(err)
		}
		visit(buffer[:n])
	}
	// Reading to the end also has gzip verify its checksum.
	switch _, err := io.ReadFull(r.body, make([]byte, 1)); {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil || errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("has more bytes after the %d records that its header promises; get a fresh copy", count)
	default:
		return describe(err)
	}
}

func isTruncation(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func describe(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot be read: %w", pathErr.Err)
	}
	if isTruncation(err) {
		return errors.New("is truncated; get a fresh copy")
	}
	return fmt.Errorf("is corrupt (%w); get a fresh copy", err)
}

// Encode returns the uncompressed file that holds the records, each of which has
// the given dimensions.
func Encode(records [][]byte, dims ...int) []byte {
	header := []byte{0, 0, typeUnsignedByte, byte(1 + len(dims))}
	header = binary.BigEndian.AppendUint32(header, uint32(len(records)))
	for _, dim := range dims {
		header = binary.BigEndian.AppendUint32(header, uint32(dim))
	}
	return append(header, bytes.Join(records, nil)...)
}
