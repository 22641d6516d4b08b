package ir

import (
	"math"
	"unsafe"
)

// A DType is how a tensor's elements are stored. Arithmetic is float32 regardless: an
// op widens what it reads, and rounds its result to the type of its node. That rounding
// is part of the node's value, so it happens even where a fused op stores nothing.
//
// Memory is counted and addressed in 32-bit words, which Go code holds as float32s.
type DType uint8

// The storage types.
const (
	F32 DType = iota
	// BF16 is bfloat16, rounded as [Bfloat16] says. Elements are packed in order,
	// two to a word, so a row of odd length may start in the middle of one.
	BF16
)

func (t DType) String() string { return [...]string{F32: "float32", BF16: "bfloat16"}[t] }

// Words returns how many words a tensor of that shape takes.
func (t DType) Words(s Shape) int {
	if t == BF16 {
		return (s.Size() + 1) / 2
	}
	return s.Size()
}

// Bytes returns how much memory a tensor of that shape takes.
func (t DType) Bytes(s Shape) int64 { return 4 * int64(t.Words(s)) }

// Encode stores the values of a tensor of that shape in words.
func (t DType) Encode(s Shape, words, values []float32) {
	if t == F32 {
		copy(words, values)
		return
	}
	halves := Halves(words)
	for i, v := range values[:s.Size()] {
		halves[i] = ToBfloat16(v)
	}
}

// Decode returns the values that words hold. For F32, they are words itself.
func (t DType) Decode(s Shape, words []float32) []float32 {
	if t == F32 {
		return words
	}
	values := make([]float32, s.Size())
	for i, h := range Halves(words)[:len(values)] {
		values[i] = FromBfloat16(h)
	}
	return values
}

// Halves returns the same memory as words, as the bits of bfloat16s.
func Halves(words []float32) []uint16 {
	return unsafe.Slice((*uint16)(unsafe.Pointer(unsafe.SliceData(words))), 2*len(words))
}

// ToBfloat16 rounds x as [Bfloat16] says, and returns the 16 bits that are left.
func ToBfloat16(x float32) uint16 {
	const sign, quiet, infinity, smallestNormal = 0x8000, 0x40, 0x7f800000, 0x00800000
	bits := math.Float32bits(x)
	switch top, magnitude := bits>>16, bits&math.MaxInt32; {
	case magnitude > infinity:
		return uint16(top | quiet)
	case magnitude < smallestNormal:
		return uint16(top & sign)
	default:
		return uint16((bits + 0x7fff + top&1) >> 16)
	}
}

// FromBfloat16 returns the number that a bfloat16's bits stand for.
func FromBfloat16(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }

// Cast returns n in another type. It is a Copy, so it fuses as any elementwise op does.
func (n *Node) Cast(to DType) *Node {
	if n.DType == to {
		return n
	}
	cast := Copy.Of(n)
	cast.DType = to
	return cast
}

// ResultType returns the type of n's result 0, which is its own, or of its side result i-1.
func (n *Node) ResultType(i int) DType {
	switch {
	case i == 0:
		return n.DType
	case n.SideTypes == nil:
		return F32
	}
	return n.SideTypes[i-1]
}

// givenType returns the type of a node whose op or input says what it is. Any
// other node is F32 until its DType is set.
func givenType(op Op, inputs []*Node) DType {
	switch op := op.(type) {
	case *Variable:
		return op.DType
	case *Collective:
		return op.DType
	case Reshape, StopGradient, Wait:
		return inputs[0].DType
	case Side:
		return inputs[0].ResultType(op.Index + 1)
	}
	return F32
}
