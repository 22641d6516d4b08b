package checkpoint

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
)

// A dtype is how the values of a tensor are spelled in a file.
type dtype string

const (
	float32Type  dtype = "F32"
	bfloat16Type dtype = "BF16"
)

func (c *Checkpoint) dtype(t Tensor) dtype {
	if c.BFloat16[t.Name] {
		return bfloat16Type
	}
	return float32Type
}

// size returns the bytes of a value, or 0 for a dtype that is not known.
func (d dtype) size() int {
	switch d {
	case float32Type:
		return 4
	case bfloat16Type:
		return 2
	}
	return 0
}

// write streams values to w.
func (d dtype) write(w io.Writer, values []float32) error {
	buf := make([]byte, d.size()*min(len(values), chunkFloats))
	for chunk := range slices.Chunk(values, chunkFloats) {
		raw := buf[:d.size()*len(chunk)]
		if err := d.encode(raw, chunk); err != nil {
			return err
		}
		if _, err := w.Write(raw); err != nil {
			return err
		}
	}
	return nil
}

// read fills values from r.
func (d dtype) read(r io.Reader, values []float32) error {
	buf := make([]byte, d.size()*min(len(values), chunkFloats))
	for chunk := range slices.Chunk(values, chunkFloats) {
		raw := buf[:d.size()*len(chunk)]
		if _, err := io.ReadFull(r, raw); err != nil {
			return err
		}
		if err := d.decode(chunk, raw); err != nil {
			return err
		}
	}
	return nil
}

// encode spells finite values in raw, which is of just their size.
func (d dtype) encode(raw []byte, values []float32) error {
	if d == float32Type {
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

func (d dtype) decode(values []float32, raw []byte) error {
	if d == float32Type {
		_, err := binary.Decode(raw, binary.LittleEndian, values)
		return err
	}
	for i := range values {
		values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[2*i:])) << 16)
	}
	return nil
}
