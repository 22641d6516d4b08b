package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func (d *Device) normalize(op ir.Normalize, x, y, factors tensor) []job {
	n := float32(x.shape.Last())
	return []job{overRows(x, func(i int, row, centred []float32) {
		if op.Center {
			d.kernels.Affine(centred, row, 1, -d.kernels.Fold(ir.Add, row)/n)
			row = centred
		}
		factors.data[i] = 1 / float32(math.Sqrt(float64(d.kernels.SumSquares(row)/n+op.Epsilon)))
		d.kernels.Affine(y.data[i*len(row):][:len(row)], row, factors.data[i], 0)
	})}
}

// normalizeGrad computes factor · (dy - mean(dy) - y·mean(dy·y)).
func (d *Device) normalizeGrad(op ir.NormalizeGrad, dy, y, factors, dx tensor) []job {
	n := float32(y.shape.Last())
	return []job{overRows(dy, func(i int, grad, scratch []float32) {
		row, out, factor := y.data[i*len(grad):], dx.data[i*len(grad):][:len(grad)], factors.data[i]
		var mean float32
		if op.Center {
			mean = d.kernels.Fold(ir.Add, grad) / n
		}
		d.kernels.Map(ir.Mul, scratch, grad, row)
		d.kernels.Affine(out, grad, factor, -factor*mean)
		d.kernels.Affine(scratch, row, factor*d.kernels.Fold(ir.Add, scratch)/n, 0)
		d.kernels.Map(ir.Sub, out, out, scratch)
	})}
}
