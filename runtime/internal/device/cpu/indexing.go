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
		if !isNarrow(x) && !isNarrow(y) {
			d.kernels.MapRows(ir.Copy, to-from, dst.Stride, dst.From(from, 0), src.From(from, start))
			return
		}
		for i := from; i < to; i++ {
			d.copyRun(y, i*dst.Stride, x, i*src.Stride+start, dst.Stride)
		}
	})}
}

func (d *Device) place(op *ir.Place, parts []tensor, y tensor) []job {
	dst, inner := y.rowsFrom(op.Axis), y.shape[op.Axis+1:].Size()
	if isNarrow(y) || slices.ContainsFunc(parts, isNarrow) {
		return d.placeNarrow(op, parts, y)
	}
	return []job{overItems(y.shape[:op.Axis].Size(), dst.Stride, 0, func(from, to int, _ []float32) {
		clear(y.data[from*dst.Stride : to*dst.Stride])
		for i, part := range parts {
			src, total := part.rowsFrom(op.Axis), dst.From(from, op.Offsets[i]*inner)
			d.kernels.MapRows(ir.Add, to-from, src.Stride, total, total, src.From(from, 0))
		}
	})}
}

// placeNarrow sums a block of a row at a time in float32, since parts may overlap.
func (d *Device) placeNarrow(op *ir.Place, parts []tensor, y tensor) []job {
	const block = 4096
	width, inner := y.shape[op.Axis:].Size(), y.shape[op.Axis+1:].Size()
	blocks := ceilDiv(width, block)
	return []job{overItems(y.shape[:op.Axis].Size()*blocks, min(width, block), 2*block, func(item, end int, scratch []float32) {
		for ; item < end; item++ {
			row, left := item/blocks, item%blocks*block
			total := y.target(row*width+left, min(block, width-left), scratch)
			clear(total)
			for i, part := range parts {
				start, size := op.Offsets[i]*inner, part.shape[op.Axis]*inner
				if from, to := max(start, left), min(start+size, left+len(total)); from < to {
					sum := total[from-left : to-left]
					d.kernels.Map(ir.Add, sum, sum, d.load(part, row*size+from-start, to-from, scratch[block:]))
				}
			}
			d.save(y, row*width+left, total)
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

func (d *Device) gather(table, ids, out tensor) []job {
	n := out.shape.Last()
	return []job{overItems(len(ids.data), n, n, func(from, to int, scratch []float32) {
		for i := from; i < to; i++ {
			if id, ok := index(ids.data[i], table.shape[0]); ok {
				d.copyRun(out, i*n, table, id*n, n)
				continue
			}
			row := out.target(i*n, n, scratch)
			kernel.Fill(row, float32(math.NaN()))
			d.save(out, i*n, row)
		}
	})}
}

// scatterAdd gives each piece a range of the table, so that sums keep their order.
func (d *Device) scatterAdd(rows, ids, table tensor) []job {
	size, n := table.shape[0], table.shape[1]
	pieces := min(2*d.threads.size(), size, ceilDiv(len(table.data)+rows.size(), pieceSize))
	return []job{{pieces: pieces, scratch: n, do: func(piece int, scratch []float32) {
		from, to := part(piece, pieces, size)
		clear(table.data[from*n : to*n])
		for i, v := range ids.data {
			if id, ok := index(v, to); ok && id >= from {
				total := table.data[id*n:][:n]
				d.kernels.Map(ir.Add, total, total, d.load(rows, i*n, n, scratch))
			}
		}
	}}}
}
