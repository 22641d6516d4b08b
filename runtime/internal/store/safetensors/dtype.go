package safetensors

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// A DType is how the values of a tensor are spelled in a file.
type DType string

// The kinds of DType that can be read. Float16 cannot be written.
const (
	Float32  DType = "F32"
	Float16  DType = "F16"
	BFloat16 DType = "BF16"
)

// ChunkFloats is the size of the buffer that tensors pass through.
const ChunkFloats = 1 << 16

// Readable reports whether Read knows d.
func (d DType) Readable() bool { return d == Float32 || d == Float16 || d == BFloat16 }

// Size returns the bytes of a value, or 0 for a dtype that is not known.
func (d DType) Size() int {
	switch d {
	case "F64", "I64", "U64":
		return 8
	case Float32, "I32", "U32":
		return 4
	case Float16, BFloat16, "I16", "U16":
		return 2
	case "BOOL", "I8", "U8", "F8_E4M3", "F8_E5M2":
		return 1
	}
	return 0
}

// Write streams values to w.
func (d DType) Write(w io.Writer, values []float32) error {
	buf := make([]byte, d.Size()*min(len(values), ChunkFloats))
	for chunk := range slices.Chunk(values, ChunkFloats) {
		raw := buf[:d.Size()*len(chunk)]
		if err := d.encode(raw, chunk); err != nil {
			return err
		}
		if _, err := w.Write(raw); err != nil {
			return err
		}
	}
	return nil
}

// Read fills values from r. It reads into the end of their own memory, and widens them from there.
func (d DType) Read(r io.Reader, values []float32) error {
	for chunk := range slices.Chunk(values, ChunkFloats) {
		memory := unsafe.Slice((*byte)(unsafe.Pointer(&chunk[0])), 4*len(chunk))
		raw := memory[len(memory)-d.Size()*len(chunk):]
		if _, err := io.ReadFull(r, raw); err != nil {
			return err
		}
		d.decode(chunk, raw)
	}
	return nil
}

// encode spells finite values in raw, which is of just their size.
func (d DType) encode(raw []byte, values []float32) error {
	if d == Float32 {
		_, err := binary.Encode(raw, binary.LittleEndian, values)
		return err
	}
	for i, x := range values {
		bits := math.Float32bits(x)
		bits += 0x7fff + bits>>16&1 // to the nearest, and ties to even
		binary.LittleEndian.PutUint16(raw[2*i:], uint16(bits>>16))
	}
	return nil
}

// decode takes the values in order, so raw may be the end of their memory.
func (d DType) decode(values []float32, raw []byte) {
	switch {
	case d == Float16:
		for i := range values {
			values[i] = fromFloat16(binary.LittleEndian.Uint16(raw[2*i:]))
		}
	case d == BFloat16:
		for i := range values {
			values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[2*i:])) << 16)
		}
	case cpu.IsBigEndian:
		for i := range values {
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
		}
	}
}

func fromFloat16(half uint16) float32 {
	sign, rest := uint32(half&0x8000)<<16, uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 { // infinite, or not a number
		return math.Float32frombits(sign | 0x7f800000 | rest)
	}
	// The product makes up for the exponents' biases, and normalizes what is subnormal.
	return math.Float32frombits(sign|rest) * 0x1p112
}
