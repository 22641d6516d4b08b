package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// rotary gives y = x·cos + swapped·sin, where swapped exchanges the elements of each
// pair and sin is negated for the first. It lays both out for one head at each time. Its
// pieces are rows of x, as those of the ops around it are.
func (d *Device) rotary(op ir.Rotary, x, positions, y tensor) []job {
	times, dim := x.shape[1], x.shape[2]
	width := dim / op.Heads
	d.share(2 * times * width)
	factors := func(time int) (cos, sin kernel.Rows) {
		cos = kernel.Rows{Data: d.shared[2*time*width:], Stride: 2 * width}
		return cos, cos.From(0, width)
	}
	const turnCost = 16 // as elements
	layOut := overItems(times, turnCost*width, 0, func(from, to int, _ []float32) {
		for t := from; t < to; t++ {
			cos, sin := factors(t)
			turns(op, cos.Data[:width], sin.Data[:width], float64(positions.data[t]))
		}
	})
	strip := min(max(pieceSize/dim, 1), times)
	strips := ceilDiv(times, strip)
	turn := overItems(x.shape[0]*strips, strip*dim, strip*(width+2*dim), func(item, end int, scratch []float32) {
		clear(scratch[:strip*width]) // for the elements that do not turn
		for term := (kernel.Rows{Data: scratch, Stride: width}); item < end; item++ {
			first := item % strips * strip
			row, rows := item/strips*times+first, min(strip, times-first)
			cos, sin := factors(first)
			src, dst := d.load(x, row*dim, rows*dim, scratch[strip*width:]), y.target(row*dim, rows*dim, scratch[strip*(width+dim):])
			for head := range op.Heads {
				in, out := kernel.Rows{Data: src[head*width:], Stride: dim}, kernel.Rows{Data: dst[head*width:], Stride: dim}
				d.swappedTimes(op, rows, term, in, sin)
				d.kernels.MapRows(ir.Mul, rows, width, out, in, cos)
				d.kernels.MapRows(ir.Add, rows, width, out, out, term)
			}
			d.save(y, row*dim, dst)
		}
	})
	return []job{layOut, turn}
}

// swappedTimes sets the pairs of dst to swapped·sin, in rows of one head.
func (d *Device) swappedTimes(op ir.Rotary, rows int, dst, x, sin kernel.Rows) {
	n := len(op.Frequencies)
	if !op.Interleaved {
		for half := range 2 {
			d.kernels.MapRows(ir.Mul, rows, n, dst.From(0, half*n), x.From(0, (1-half)*n), sin.From(0, half*n))
		}
		return
	}
	for row := range rows {
		dst, x, sin := dst.From(row, 0).Data, x.From(row, 0).Data, sin.From(row, 0).Data
		for i := 0; i < 2*n; i += 2 {
			dst[i], dst[i+1] = x[i+1]*sin[i], x[i]*sin[i+1]
		}
	}
}

// turns fills in rotary's factors for one position.
func turns(op ir.Rotary, cos, sin []float32, position float64) {
	kernel.Fill(cos[2*len(op.Frequencies):], 1)
	for i, frequency := range op.Frequencies {
		s, c := math.Sincos(position * frequency)
		a, b := op.Pair(i)
		cos[a], cos[b], sin[a], sin[b] = float32(c*op.Gain), float32(c*op.Gain), float32(-s*op.Gain), float32(s*op.Gain)
	}
}
