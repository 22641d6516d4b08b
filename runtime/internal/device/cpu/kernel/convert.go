package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// Widen fills dst from the bfloat16s at the start of src.
func (s *Set) Widen(dst []float32, src []uint16) {
	for i, h := range src[:len(dst)] {
		dst[i] = ir.FromBfloat16(h)
	}
}

// Narrow rounds src to bfloat16s, at the start of dst.
func (s *Set) Narrow(dst []uint16, src []float32) {
	for i, v := range src {
		dst[i] = ir.ToBfloat16(v)
	}
}

// Round rounds the values of x to those that bfloat16 has.
func (s *Set) Round(x []float32) { s.round(Rows{Data: x}, Rows{Data: x}, Rows{}, Rows{}, 1, len(x)) }
