package onnx

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// rotary gives the elements of each pair opposite angles a, so that both are x·cos a + other·sin a.
// One that does not turn has the angle 0.
func (t *translation) rotary(op ir.Rotary, x, positions *ir.Node) string {
	batch, times, width := x.Shape[0], x.Shape[1], x.Shape[2]/op.Heads
	frequencies, gains, partners := make([]float32, width), slices.Repeat([]float32{1}, width), span(0, width)
	for i, f := range op.Frequencies {
		a, b := op.Pair(i)
		frequencies[a], frequencies[b] = float32(-f), float32(f)
		gains[a], gains[b], partners[a], partners[b] = float32(op.Gain), float32(op.Gain), b, a
	}
	angles := t.call("Mul", t.reshape(t.value(positions), ir.Shape{times, 1, 1}), t.floats(ir.Shape{width}, frequencies...))
	factor := func(function string) string {
		return t.call("Mul", t.call(function, angles), t.floats(ir.Shape{width}, gains...))
	}
	heads := t.reshape(t.value(x), ir.Shape{batch, times, op.Heads, width})
	others := t.apply(onnxOp("Gather").with("axis", 3), heads, t.ints(partners...))
	return t.reshape(t.call("Add", t.call("Mul", heads, factor("Cos")), t.call("Mul", others, factor("Sin"))), x.Shape)
}
