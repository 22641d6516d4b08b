package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func (d *Device) crossEntropy(op ir.CrossEntropy, logits, ids, loss, logTotal tensor) []job {
	return []job{d.overLogits(logits, func(i int, row, scratch []float32) {
		largest := d.kernels.Fold(ir.Max, row)
		var mean float32
		if op.Smoothing > 0 {
			d.kernels.Affine(scratch, row, 1, -largest)
			mean = d.kernels.Fold(ir.Add, scratch) / float32(len(row))
		}
		d.kernels.ShiftedExp(scratch, row, largest)
		logSum := float32(math.Log(float64(d.kernels.Fold(ir.Add, scratch))))
		logTotal.data[i], loss.data[i] = largest+logSum, float32(math.NaN())
		if id, ok := index(ids.data[i], len(row)); ok {
			loss.data[i] = logSum - (1-op.Smoothing)*(row[id]-largest) - op.Smoothing*mean
		}
	})}
}

func (d *Device) crossEntropyGrad(op ir.CrossEntropyGrad, logits, ids, logTotal, dy, dx tensor) []job {
	return []job{d.overLogits(logits, func(i int, row, softmax []float32) {
		d.kernels.ShiftedExp(softmax, row, logTotal.data[i])
		if id, ok := index(ids.data[i], len(row)); ok {
			softmax[id] -= 1 - op.Smoothing
		}
		var shift float32
		if op.Smoothing > 0 {
			shift = -dy.data[i] * op.Smoothing / float32(len(row))
		}
		out := dx.target(i*len(row), len(row), softmax)
		d.kernels.Affine(out, softmax, dy.data[i], shift)
		d.save(dx, i*len(row), out)
	})}
}

// overLogits returns a job that calls do on each row of logits, in float32, with scratch of its size.
func (d *Device) overLogits(logits tensor, do func(i int, row, scratch []float32)) job {
	n := logits.shape.Last()
	return overItems(logits.size()/n, n, 2*roundUp(n, lineFloats), func(from, to int, scratch []float32) {
		for i := from; i < to; i++ {
			do(i, d.load(logits, i*n, n, scratch[roundUp(n, lineFloats):]), scratch[:n])
		}
	})
}

// index converts an id, and reports whether it lies in [0, n).
func index(id float32, n int) (int, bool) { return int(id), id >= 0 && id < float32(n) }
