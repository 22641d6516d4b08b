package onnx

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// rotary gives the two halves of each head opposite angles a, so that both are x·cos a + other·sin a.
func (t *translation) rotary(op ir.Rotary, x, positions *ir.Node) string {
	batch, times, n := x.Shape[0], x.Shape[1], x.Shape[2]/op.Heads/2
	frequencies := make([]float32, 2*n)
	for i := range n {
		f := float32(math.Pow(ir.RotaryBase, -float64(i)/float64(n)))
		if op.Inverse {
			f = -f
		}
		frequencies[i], frequencies[n+i] = -f, f
	}
	angles := t.call("Mul", t.reshape(t.value(positions), ir.Shape{times, 1, 1, 1}), t.floats(ir.Shape{2, n}, frequencies...))
	halves := t.reshape(t.value(x), ir.Shape{batch, times, op.Heads, 2, n})
	others := t.apply(onnxOp("Gather").with("axis", 3), halves, t.ints(1, 0))
	turned := t.call("Add", t.call("Mul", halves, t.call("Cos", angles)), t.call("Mul", others, t.call("Sin", angles)))
	return t.reshape(turned, x.Shape)
}
