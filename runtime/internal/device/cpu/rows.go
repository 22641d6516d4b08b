package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func (d *Device) crossEntropy(op ir.CrossEntropy, logits, ids, loss, logTotal tensor) []job {
	n := logits.shape.Last()
	return []job{overItems(len(ids.data), n, n, func(from, to int, scratch []float32) {
		for i, terms := from, scratch[:n]; i < to; i++ {
			row := d.load(logits, i*n, n, terms)
			largest, chosen := d.kernels.Fold(ir.Max, row), float32(math.NaN())
			if id, ok := index(ids.data[i], n); ok {
				chosen = row[id] - largest
			}
			mean, shift := float32(0), largest
			if op.Smoothing > 0 {
				d.kernels.Affine(terms, row, 1, -largest)
				mean, row, shift = d.kernels.Fold(ir.Add, terms)/float32(n), terms, 0
			}
			d.kernels.ShiftedExp(terms, row, shift)
			logSum := float32(math.Log(float64(d.kernels.Fold(ir.Add, terms))))
			logTotal.data[i], loss.data[i] = largest+logSum, logSum-(1-op.Smoothing)*chosen-op.Smoothing*mean
		}
	})}
}

// crossEntropyGrad takes a row through its steps a block at a time, which stays in the fastest cache.
func (d *Device) crossEntropyGrad(op ir.CrossEntropyGrad, logits, ids, logTotal, dy, dx tensor) []job {
	n := logits.shape.Last()
	return []job{overItems(len(ids.data), n, maxBlock, func(from, to int, scratch []float32) {
		for i := from; i < to; i++ {
			var shift float32
			if op.Smoothing > 0 {
				shift = -dy.data[i] * op.Smoothing / float32(n)
			}
			id, labelled := index(ids.data[i], n)
			for first := 0; first < n; first += maxBlock {
				softmax, at := scratch[:min(maxBlock, n-first)], i*n+first
				d.kernels.ShiftedExp(softmax, d.load(logits, at, len(softmax), softmax), logTotal.data[i])
				if labelled && id/maxBlock == first/maxBlock {
					softmax[id-first] -= 1 - op.Smoothing
				}
				out := dx.target(at, len(softmax), softmax)
				d.kernels.Affine(out, softmax, dy.data[i], shift)
				d.save(dx, at, out)
			}
		}
	})}
}

// crossEntropyWithGrad runs the two jobs piece by piece, since they split the rows alike.
func (d *Device) crossEntropyWithGrad(op ir.CrossEntropyGrad, in, out []tensor) []job {
	logits, ids, dy, dx, loss, logTotal := in[0], in[1], in[2], out[0], out[1], out[2]
	forward, backward := d.crossEntropy(ir.CrossEntropy(op), logits, ids, loss, logTotal)[0], d.crossEntropyGrad(op, logits, ids, logTotal, dy, dx)[0]
	return []job{{forward.pieces, max(forward.scratch, backward.scratch), func(piece int, scratch []float32) {
		forward.do(piece, scratch)
		backward.do(piece, scratch)
	}}}
}

// index converts an id, and reports whether it lies in [0, n).
func index(id float32, n int) (int, bool) { return int(id), id >= 0 && id < float32(n) }
