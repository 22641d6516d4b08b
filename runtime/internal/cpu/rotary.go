package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/ir"
)

// rotary takes one position at a time, and each head of it across the batch.
func (d *Device) rotary(op ir.Rotary, x, positions, y tensor) []job {
	batch, times, dim := x.shape[0], x.shape[1], x.shape[2]
	n := dim / op.Heads / 2
	frequencies := make([]float64, n)
	for i := range frequencies {
		if frequencies[i] = math.Pow(ir.RotaryBase, -float64(i)/float64(n)); op.Inverse {
			frequencies[i] *= -1
		}
	}
	return []job{overItems(times, batch*dim, (2+batch)*n, func(from, to int, scratch []float32) {
		cos, sin, term := kernel.Rows{Data: scratch}, kernel.Rows{Data: scratch[n:]}, kernel.Rows{Data: scratch[2*n:], Stride: n}
		// turn sets dst = combine(own·cos, other·sin).
		turn := func(combine ir.Func, dst, own, other kernel.Rows) {
			d.kernels.MapRows(ir.Mul, batch, n, dst, own, cos)
			d.kernels.MapRows(ir.Mul, batch, n, term, other, sin)
			d.kernels.MapRows(combine, batch, n, dst, dst, term)
		}
		for t := from; t < to; t++ {
			for i, frequency := range frequencies {
				s, c := math.Sincos(float64(positions.data[t]) * frequency)
				sin.Data[i], cos.Data[i] = float32(s), float32(c)
			}
			for head := range op.Heads {
				in, out := x.at(t).From(0, 2*n*head), y.at(t).From(0, 2*n*head)
				turn(ir.Sub, out, in, in.From(0, n))
				turn(ir.Add, out.From(0, n), in.From(0, n), in)
			}
		}
	})}
}
