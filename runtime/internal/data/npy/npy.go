// Package npy reads the arrays that numpy.save writes.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const magic = "\x93NUMPY"

// chunkBytes is how much of a file is read at a time.
const chunkBytes = 8 << 20

// A File is an array whose header has been read. A sample is all that has one index on the first
// axis. The messages of its errors follow the name of the file.
type File struct {
	header
	Shape []int
	// Offset is the place of the first sample in the file, or -1 if the file has them interleaved.
	Offset int64
	// SampleSize is the number of values in a sample, and SampleBytes their size in the file.
	SampleSize, SampleBytes int

	body *io.SectionReader
}

// Open reads the header of a file of some size.
func Open(r io.ReaderAt, size int64) (*File, error) {
	text, start, err := readHeader(io.NewSectionReader(r, 0, size))
	if err != nil {
		return nil, err
	}
	h, err := parseHeader(text)
	if err != nil {
		return nil, err
	}
	count, body := int64(1), size-start
	for _, dim := range h.shape {
		if dim == 0 {
			return nil, errors.New("holds an empty array")
		}
		if int64(dim) > body/int64(h.width)/count {
			return nil, errors.New("is cut short: it has fewer values than its header says")
		}
		count *= int64(dim)
	}
	if want := count * int64(h.width); want != body {
		return nil, fmt.Errorf("has %d bytes of values, but its header says %d; want one array in a file", body, want)
	}
	f := &File{header: h, Shape: h.shape, Offset: start, body: io.NewSectionReader(r, start, body)}
	f.SampleSize = int(count) / f.Len()
	f.SampleBytes = f.SampleSize * h.width
	if h.fortran && f.SampleSize > 1 {
		f.Offset = -1
	}
	return f, nil
}

// Len returns the number of samples.
func (f *File) Len() int {
	if len(f.Shape) == 0 {
		return 1
	}
	return f.Shape[0]
}

// Each visits the samples in order: their bytes in row-major order, and their values, which
// it checks to be finite. Both are valid during the visit.
func (f *File) Each(visit func(stored []byte, values []float32)) error {
	perChunk := min(max(chunkBytes/f.SampleBytes, 1), f.Len())
	chunk, values := make([]byte, perChunk*f.SampleBytes), make([]float32, f.SampleSize)
	for first := 0; first < f.Len(); first += perChunk {
		count := min(perChunk, f.Len()-first)
		if err := f.read(chunk[:count*f.SampleBytes], first, count); err != nil {
			return fmt.Errorf("cannot be read: %w", err)
		}
		for i := range count {
			stored := chunk[i*f.SampleBytes:][:f.SampleBytes]
			f.Decode(values, stored)
			if bad := slices.IndexFunc(values, func(x float32) bool { return x-x != 0 }); bad >= 0 {
				return fmt.Errorf("has %v at %s, want a finite number that a float32 holds",
					f.decode(stored[bad*f.width:][:f.width]), f.spellIndex((first+i)*f.SampleSize+bad))
			}
			visit(stored, values)
		}
	}
	return nil
}

// read fills chunk with count samples.
func (f *File) read(chunk []byte, first, count int) error {
	if f.Offset >= 0 {
		_, err := f.body.ReadAt(chunk, int64(first)*int64(f.SampleBytes))
		return err
	}
	run := make([]byte, count*f.width) // In Fortran order, one value of all samples lies together.
	for i := range f.SampleSize {
		if _, err := f.body.ReadAt(run, int64(f.stored(i)+first)*int64(f.width)); err != nil {
			return err
		}
		for sample := range count {
			copy(chunk[sample*f.SampleBytes+i*f.width:], run[sample*f.width:][:f.width])
		}
	}
	return nil
}

// Decode gives the values of a sample's bytes.
func (f *File) Decode(values []float32, stored []byte) {
	switch values = values[:f.SampleSize]; {
	case f.kind == 'u' && f.width == 1:
		for i, b := range stored {
			values[i] = float32(b)
		}
	case f.kind == 'f' && f.width == 4 && !f.bigEndian:
		for i := range values {
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(stored[4*i:]))
		}
	case f.kind == 'f' && f.width == 8 && !f.bigEndian:
		for i := range values {
			values[i] = float32(math.Float64frombits(binary.LittleEndian.Uint64(stored[8*i:])))
		}
	default:
		for i := range values {
			values[i] = float32(f.decode(stored[i*f.width:][:f.width]))
		}
	}
}

// ReadAll returns all the values, in row-major order.
func (f *File) ReadAll() (all []float32, err error) {
	err = f.Each(func(_ []byte, values []float32) { all = append(all, values...) })
	return all, err
}

// readHeader returns the text of the header, and the place where the values begin.
func readHeader(r *io.SectionReader) (text string, end int64, err error) {
	const maxLength = 1 << 20
	start := make([]byte, min(r.Size(), maxLength))
	if _, err := io.ReadFull(r, start); err != nil {
		return "", 0, fmt.Errorf("cannot be read: %w", err)
	}
	rest, ok := bytes.CutPrefix(start, []byte(magic))
	switch {
	case bytes.HasPrefix(start, []byte("PK")):
		return "", 0, errors.New("is an archive, as from numpy.savez; write each array with numpy.save")
	case !ok || len(rest) < 6:
		return "", 0, errors.New("is not a .npy file; write it with numpy.save")
	}
	var length uint64
	switch version := rest[0]; version {
	case 1:
		length, rest = uint64(binary.LittleEndian.Uint16(rest[2:])), rest[4:]
	case 2, 3:
		length, rest = uint64(binary.LittleEndian.Uint32(rest[2:])), rest[6:]
	default:
		return "", 0, fmt.Errorf("has version %d of the .npy format, want 1, 2 or 3", version)
	}
	if length > uint64(len(rest)) {
		return "", 0, errors.New("is cut short in its header")
	}
	return string(rest[:length]), int64(len(start) - len(rest[length:])), nil
}

type header struct {
	kind               byte // b, i, u or f
	width              int  // in bytes
	bigEndian, fortran bool
	shape              []int
}

// parseHeader reads a Python dict of three keys.
func parseHeader(text string) (header, error) {
	value := func(key, pattern string) string {
		if match := regexp.MustCompile(`['"]` + key + `['"]\s*:\s*(` + pattern + `)`).FindStringSubmatch(text); match != nil {
			return match[1]
		}
		return ""
	}
	descr, order, shape := value("descr", `'[^']*'|"[^"]*"|\[`), value("fortran_order", `True|False`), value("shape", `\([\d\s,L]*\)`)
	if descr == "" || order == "" || shape == "" {
		return header{}, errors.New("has a damaged header")
	}
	if descr == "[" {
		return header{}, errors.New("holds records with named fields, want plain numbers")
	}
	descr = descr[1 : len(descr)-1]
	known := []string{"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}
	if len(descr) != 3 || !strings.ContainsAny(descr[:1], "<>|") || !slices.Contains(known, descr[1:]) {
		return header{}, fmt.Errorf(`has the dtype %q, want booleans, integers or floats; convert it with astype("float32")`, descr)
	}
	h := header{kind: descr[1], width: int(descr[2] - '0'), bigEndian: descr[0] == '>', fortran: order == "True"}
	for field := range strings.FieldsFuncSeq(shape, func(r rune) bool { return r < '0' || r > '9' }) {
		dim, err := strconv.Atoi(field)
		if err != nil {
			return header{}, errors.New("has a damaged header")
		}
		h.shape = append(h.shape, dim)
	}
	return h, nil
}

// stored returns the place in the file of the value that is i-th in row-major order.
func (h *header) stored(i int) (place int) {
	if !h.fortran {
		return i
	}
	for _, dim := range slices.Backward(h.shape) {
		place, i = place*dim+i%dim, i/dim
	}
	return place
}

func (h *header) spellIndex(i int) string {
	index := make([]string, len(h.shape))
	for axis, dim := range slices.Backward(h.shape) {
		index[axis], i = strconv.Itoa(i%dim), i/dim
	}
	return "[" + strings.Join(index, ", ") + "]"
}

func (h *header) decode(value []byte) float64 {
	var bits uint64
	for i, b := range value {
		if h.bigEndian {
			i = h.width - 1 - i
		}
		bits |= uint64(b) << (8 * i)
	}
	switch {
	case h.kind == 'b':
		return float64(min(bits, 1))
	case h.kind == 'u':
		return float64(bits)
	case h.kind == 'i':
		spare := 64 - 8*h.width
		return float64(int64(bits) << spare >> spare)
	case h.width == 8:
		return math.Float64frombits(bits)
	case h.width == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return half(bits)
}

// half decodes IEEE 754's binary16.
func half(bits uint64) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}
