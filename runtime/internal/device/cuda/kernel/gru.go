package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

func gru(op ir.GRU, in, out []Tensor, scratch Pointer) Work {
	x, w, b, h, y, sides := in[0], in[1], in[2], in[3], out[0], out[1:]
	gates, previous := sides[ir.GRUGates], sides[ir.GRUPrevious]
	batch, times, units := y.Shape[0], y.Shape[1], y.Shape[2]
	states := batch * units

	s := script{precision: op.Precision, scratch: scratch}
	weights, operand := s.operand(units, 3*units)(w.matrix()), s.operand(batch, units)
	s.add(call("gru.cu", "gru_begin", threads(states), previous, h, i32(states), i32(times), i32(units)))
	for t := range times {
		s.add(matmul(gates.atTime(t), operand(previous.atTime(t)), weights, batch, units, 3*units))
		s.add(call("gru.cu", "gru_step", threads(states),
			y, gates, sides[ir.GRURecurrent], previous, sides[ir.GRULast], x, b, i32(states), i32(times), i32(units), i32(t)))
	}
	return s.Work
}

func gruGrad(op ir.GRUGrad, in, out []Tensor, scratch Pointer) Work {
	dy, w, gates, recurrent, previous := in[0], in[1], in[2], in[3], in[4]
	dx, dProduct, kept := out[0], out[1+ir.GRUGradProduct], out[1+ir.GRUGradKept]
	return backThroughTime(script{precision: op.Precision, scratch: scratch}, w, dProduct, func(dh Tensor, t int) Command {
		states := dh.Shape.Size()
		return call("gru.cu", "gru_step_grad", threads(states),
			dx, dProduct, kept, dh, dy, gates, recurrent, previous, i32(states), i32(dy.Shape[1]), i32(dy.Shape[2]), i32(t))
	})
}
