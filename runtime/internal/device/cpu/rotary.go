package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// rotary gives y = x·cos + swapped·sin, where swapped exchanges the halves of each
// head and sin is negated in the first. It lays both out for a few times, and
// applies them to each sequence.
func (d *Device) rotary(op ir.Rotary, x, positions, y tensor) []job {
	batch, times, dim := x.shape[0], x.shape[1], x.shape[2]
	n := dim / op.Heads / 2
	frequencies := make([]float64, n)
	for i := range frequencies {
		if frequencies[i] = math.Pow(ir.RotaryBase, -float64(i)/float64(n)); op.Inverse {
			frequencies[i] *= -1
		}
	}
	strip := min(max(maxBlock/dim, 1), times)
	return []job{overItems(ceilDiv(times, strip), batch*strip*dim, 3*strip*dim, func(from, to int, scratch []float32) {
		for first := from * strip; first < min(to*strip, times); first += strip {
			size := min(strip, times-first) * dim
			cos, sin, term := scratch[:size], scratch[size:2*size], scratch[2*size:3*size]
			for t, position := range positions.data[first:][:size/dim] {
				turns(cos[t*dim:][:dim], sin[t*dim:][:dim], float64(position), frequencies)
			}
			half := func(data []float32, which int) kernel.Rows { return kernel.Rows{Data: data[which*n:], Stride: 2 * n} }
			for b := range batch {
				in, out := x.data[(b*times+first)*dim:][:size], y.data[(b*times+first)*dim:][:size]
				for which := range 2 {
					d.kernels.MapRows(ir.Mul, size/(2*n), n, half(term, which), half(in, 1-which), half(sin, which))
				}
				d.kernels.Map(ir.Mul, out, in, cos)
				d.kernels.Map(ir.Add, out, out, term)
			}
		}
	})}
}

// turns fills in rotary's factors for one position.
func turns(cos, sin []float32, position float64, frequencies []float64) {
	n := len(frequencies)
	for i, frequency := range frequencies {
		s, c := math.Sincos(position * frequency)
		cos[i], cos[n+i], sin[i], sin[n+i] = float32(c), float32(c), float32(-s), float32(s)
	}
	for head := 2 * n; head < len(cos); head += 2 * n {
		copy(cos[head:], cos[:2*n])
		copy(sin[head:], sin[:2*n])
	}
}
