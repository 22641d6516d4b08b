// Package npy reads the arrays that numpy.save writes.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const magic = "\x93NUMPY"

// An Array is finite numbers in row-major order.
type Array struct {
	Shape []int
	Data  []float32
}

// Parse reads a whole file. An error's message follows the name of the file.
func Parse(file []byte) (Array, error) {
	text, body, err := split(file)
	if err != nil {
		return Array{}, err
	}
	h, err := parseHeader(text)
	if err != nil {
		return Array{}, err
	}
	count := 1
	for _, dim := range h.shape {
		if dim == 0 {
			return Array{}, errors.New("holds an empty array")
		}
		if dim > len(body)/h.width/count {
			return Array{}, errors.New("is cut short: it has fewer values than its header says")
		}
		count *= dim
	}
	if count*h.width != len(body) {
		return Array{}, fmt.Errorf("has %d bytes of values, but its header says %d; want one array in a file", len(body), count*h.width)
	}
	a := Array{Shape: h.shape, Data: make([]float32, count)}
	for i := range a.Data {
		value := h.decode(body[h.stored(i)*h.width:][:h.width])
		if !(math.Abs(value) <= math.MaxFloat32) {
			return Array{}, fmt.Errorf("has %v at %s, want a finite number that a float32 holds", value, h.spellIndex(i))
		}
		a.Data[i] = float32(value)
	}
	return a, nil
}

func split(file []byte) (header string, body []byte, err error) {
	rest, ok := bytes.CutPrefix(file, []byte(magic))
	switch {
	case bytes.HasPrefix(file, []byte("PK")):
		return "", nil, errors.New("is an archive, as from numpy.savez; write each array with numpy.save")
	case !ok || len(rest) < 6:
		return "", nil, errors.New("is not a .npy file; write it with numpy.save")
	}
	var length uint64
	switch version := rest[0]; version {
	case 1:
		length, rest = uint64(binary.LittleEndian.Uint16(rest[2:])), rest[4:]
	case 2, 3:
		length, rest = uint64(binary.LittleEndian.Uint32(rest[2:])), rest[6:]
	default:
		return "", nil, fmt.Errorf("has version %d of the .npy format, want 1, 2 or 3", version)
	}
	if length > uint64(len(rest)) {
		return "", nil, errors.New("is cut short in its header")
	}
	return string(rest[:length]), rest[length:], nil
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
