package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

func lstm(op ir.LSTM, in, out []Tensor, scratch Pointer) Work {
	x, w, h, c, y, sides := in[0], in[1], in[2], in[3], out[0], out[1:]
	gates, cells, previous := sides[ir.LSTMGates], sides[ir.LSTMCells], sides[ir.LSTMPrevious]
	batch, times, units := y.Shape[0], y.Shape[1], y.Shape[2]
	states := batch * units

	s := script{precision: op.Precision, scratch: scratch}
	weights, operand := s.operand(units, 4*units)(w.matrix()), s.operand(batch, units)
	s.add(call("lstm.cu", "lstm_begin", threads(states), previous, cells, h, c, i32(states), i32(times), i32(units)))
	for t := range times {
		s.add(matmul(gates.atTime(t), operand(previous.atTime(t)), weights, batch, units, 4*units))
		s.add(call("lstm.cu", "lstm_step", threads(states),
			y, gates, cells, previous, sides[ir.LSTMLastH], sides[ir.LSTMLastC], x, i32(states), i32(times), i32(units), i32(t)))
	}
	return s.Work
}

func lstmGrad(op ir.LSTMGrad, in, out []Tensor, scratch Pointer) Work {
	dy, w, gates, cells, dx, dc := in[0], in[1], in[2], in[3], out[0], out[1]
	return backThroughTime(script{precision: op.Precision, scratch: scratch}, w, dx, func(dh Tensor, t int) Command {
		states := dh.Shape.Size()
		return call("lstm.cu", "lstm_step_grad", threads(states),
			dx, dc, dh, dy, gates, cells, i32(states), i32(dy.Shape[1]), i32(dy.Shape[2]), i32(t))
	})
}
