package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

func slice(op ir.Slice, x, y Tensor) Work { return work(overPart("slice", y, x, op.Axis, op.From)) }

func place(op *ir.Place, parts []Tensor, y Tensor) Work {
	n := y.Shape.Size()
	w := work(call("slice.cu", "place_clear", threads(n), y, i64(n)))
	for i, part := range parts {
		w.Commands = append(w.Commands, overPart("place_add", part, y, op.Axis, op.Offsets[i]))
	}
	return w
}

// overPart calls a kernel on each element of a part that lies at an offset along an axis of the whole.
func overPart(kernel string, part, whole Tensor, axis, offset int) Call {
	n, start := part.Shape.Size(), whole.At.Plus(offset*whole.Shape[axis+1:].Size())
	return call("slice.cu", kernel, threads(n), part, start, i64(n), i64(part.Shape[axis:].Size()), i64(whole.Shape[axis:].Size()))
}
