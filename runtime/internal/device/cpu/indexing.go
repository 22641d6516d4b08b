package cpu

import (
	"math"
	"slices"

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

func count(out tensor) []job {
	return []job{{pieces: 1, do: func(int, []float32) {
		for i := range out.data {
			out.data[i] = float32(i)
		}
	}}}
}

func literal(op *ir.Literal, out tensor) []job {
	return []job{{pieces: 1, do: func(int, []float32) { copy(out.data, op.Values) }}}
}

func gather(table, ids, out tensor) []job {
	return []job{overRows(out, func(i int, row, _ []float32) {
		if id, ok := index(ids.data[i], table.shape[0]); ok {
			copy(row, table.data[id*len(row):])
		} else {
			kernel.Fill(row, float32(math.NaN()))
		}
	})}
}

// scatterAdd gives each piece a range of the table, so that sums keep their order.
func (d *Device) scatterAdd(rows, ids, table tensor) []job {
	size, n := table.shape[0], table.shape[1]
	pieces := min(2*d.threads.size(), size, ceilDiv(len(table.data)+len(rows.data), pieceSize))
	return []job{{pieces: pieces, do: func(piece int, _ []float32) {
		from, to := part(piece, pieces, size)
		clear(table.data[from*n : to*n])
		for i, v := range ids.data {
			if id, ok := index(v, to); ok && id >= from {
				total := table.data[id*n:][:n]
				d.kernels.Map(ir.Add, total, total, rows.data[i*n:])
			}
		}
	}}}
}
