package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

func rotary(op ir.Rotary, x, positions, y Tensor) Work {
	rows, dim := x.rows()
	n := dim / op.Heads / 2
	return work(call("rotary.cu", "rotary", threads(rows*n),
		y, x, positions, i64(rows), i32(x.Shape[1]), i32(op.Heads), i32(n), f32(ir.RotaryBase), flag(op.Inverse)))
}
