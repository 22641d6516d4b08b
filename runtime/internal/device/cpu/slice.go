package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// rowsFrom returns t as a matrix whose rows are made of the axes from the given one on.
func (t tensor) rowsFrom(axis int) kernel.Rows {
	return kernel.Rows{Data: t.data, Stride: t.shape[axis:].Size()}
}

func (d *Device) slice(op ir.Slice, x, y tensor) []job {
	src, dst, start := x.rowsFrom(op.Axis), y.rowsFrom(op.Axis), op.From*x.shape[op.Axis+1:].Size()
	return []job{overItems(y.shape[:op.Axis].Size(), dst.Stride, 0, func(from, to int, _ []float32) {
		d.kernels.MapRows(ir.Copy, to-from, dst.Stride, dst.From(from, 0), src.From(from, start))
	})}
}

func (d *Device) place(op *ir.Place, parts []tensor, y tensor) []job {
	dst, inner := y.rowsFrom(op.Axis), y.shape[op.Axis+1:].Size()
	return []job{overItems(y.shape[:op.Axis].Size(), dst.Stride, 0, func(from, to int, _ []float32) {
		clear(y.data[from*dst.Stride : to*dst.Stride])
		for i, part := range parts {
			src, total := part.rowsFrom(op.Axis), dst.From(from, op.Offsets[i]*inner)
			d.kernels.MapRows(ir.Add, to-from, src.Stride, total, total, src.From(from, 0))
		}
	})}
}
