package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// rotary gives y = x·cos + swapped·sin, where swapped exchanges the elements of each
// pair and sin is negated for the first. It lays both out for a few times, and
// applies them to each sequence.
func (d *Device) rotary(op ir.Rotary, x, positions, y tensor) []job {
	batch, times, dim := x.shape[0], x.shape[1], x.shape[2]
	width := dim / op.Heads
	strip := min(max(maxBlock/dim, 1), times)
	return []job{overItems(ceilDiv(times, strip), batch*strip*dim, 3*strip*dim, func(from, to int, scratch []float32) {
		for first := from * strip; first < min(to*strip, times); first += strip {
			size := min(strip, times-first) * dim
			cos, sin, term := scratch[:size], scratch[size:2*size], scratch[2*size:3*size]
			clear(term) // for the elements that do not turn
			for t, position := range positions.data[first:][:size/dim] {
				turns(op, cos[t*dim:][:dim], sin[t*dim:][:dim], float64(position))
			}
			for b := range batch {
				in, out := x.data[(b*times+first)*dim:][:size], y.data[(b*times+first)*dim:][:size]
				d.swappedTimes(op, width, term, in, sin)
				d.kernels.Map(ir.Mul, out, in, cos)
				d.kernels.Map(ir.Add, out, out, term)
			}
		}
	})}
}

// swappedTimes sets the pairs of dst to swapped·sin, for heads of that width.
func (d *Device) swappedTimes(op ir.Rotary, width int, dst, x, sin []float32) {
	n := len(op.Frequencies)
	if op.Interleaved {
		for head := 0; head < len(dst); head += width {
			for i := head; i < head+2*n; i += 2 {
				dst[i], dst[i+1] = x[i+1]*sin[i], x[i]*sin[i+1]
			}
		}
		return
	}
	half := func(data []float32, which int) kernel.Rows { return kernel.Rows{Data: data[which*n:], Stride: width} }
	for which := range 2 {
		d.kernels.MapRows(ir.Mul, len(dst)/width, n, half(dst, which), half(x, 1-which), half(sin, which))
	}
}

// turns fills in rotary's factors for one position.
func turns(op ir.Rotary, cos, sin []float32, position float64) {
	width := len(cos) / op.Heads
	kernel.Fill(cos[2*len(op.Frequencies):width], 1)
	for i, frequency := range op.Frequencies {
		s, c := math.Sincos(position * frequency)
		a, b := op.Pair(i)
		cos[a], cos[b], sin[a], sin[b] = float32(c*op.Gain), float32(c*op.Gain), float32(-s*op.Gain), float32(s*op.Gain)
	}
	kernel.Repeat(cos, width)
	kernel.Repeat(sin, width)
}
