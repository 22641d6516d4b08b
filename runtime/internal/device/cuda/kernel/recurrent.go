package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// atTime returns the rows of a tensor [B T D] at one time.
func (t Tensor) atTime(time int) matrix {
	return matrix{at: t.At.Plus(time * t.Shape[2]), stride: t.Shape[1] * t.Shape[2]}
}

// backThroughTime is a backward pass. From the last time on, step sets that time of gradients
// [B T G·H], given dh [B H], which is their next time times the transposed weights.
func backThroughTime(s script, w, gradients Tensor, step func(dh Tensor, t int) Command) Work {
	batch, times, width, units := gradients.Shape[0], gradients.Shape[1], gradients.Shape[2], w.Shape[0]
	weights, operand := s.operand(units, width)(w.matrix()), s.operand(batch, width)
	dh := Tensor{Shape: ir.Shape{batch, units}, At: s.reserve(batch * units)}
	for t := times - 1; t >= 0; t-- {
		if t+1 < times {
			s.add(matmul(dh.matrix(), operand(gradients.atTime(t+1)), weights.transpose(), batch, width, units))
		}
		s.add(step(dh, t))
	}
	return s.Work
}
