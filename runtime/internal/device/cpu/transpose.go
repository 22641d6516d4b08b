package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// transpose moves a matrix at a time. Its columns are the last axis of y. Its rows
// are the last axis of x, so that both tensors are touched in runs; where that
// is the same axis, they are the one before it in y, and are only copied.
func (d *Device) transpose(op *ir.Transpose, x, y tensor) []job {
	sizes, strides := op.Walk(x.shape)
	sizes, strides = slices.Insert(sizes, 0, 1), slices.Insert(strides, 0, 0) // so that there are two axes
	cols := len(sizes) - 1
	rows := min(slices.Index(strides, 1), cols-1)
	var inX, inY []axis
	for i, size := range sizes[:cols] {
		if i != rows {
			inX, inY = append(inX, axis{size, strides[i]}), append(inY, axis{size, sizes[i+1:].Size()})
		}
	}
	const strip = 4 * lineFloats // rows
	from, to, strips := offsets(inX...), offsets(inY...), ceilDiv(sizes[rows], strip)
	height, width, rowStride := sizes[rows], sizes[cols], sizes[rows+1:].Size()
	return []job{overItems(len(from)*strips, min(strip, height)*width, 0, func(item, end int, _ []float32) {
		for ; item < end; item++ {
			i, top := item/strips, item%strips*strip
			n, src := min(strip, height-top), x.data[from[i]+top*strides[rows]:]
			dst := kernel.Rows{Data: y.data[to[i]+top*rowStride:], Stride: rowStride}
			if strides[cols] == 1 {
				d.kernels.MapRows(ir.Copy, n, width, dst, kernel.Rows{Data: src, Stride: strides[rows]})
			} else {
				d.kernels.Transpose(width, n, dst, kernel.Rows{Data: src, Stride: strides[cols]})
			}
		}
	})}
}
