package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// reduce sees x as [outer rows inner], and folds its rows.
func (d *Device) reduce(op ir.Reduce, x, y tensor) []job {
	const wantedPieces, minShareRows = 32, 32
	outer, rows, inner := x.shape[:op.From].Size(), x.shape[op.From:op.To].Size(), x.shape[op.To:].Size()
	shares := min(wantedPieces/outer, rows/minShareRows, rows*inner/pieceSize)
	if shares <= 1 {
		return []job{d.foldShares(op.With, y.data, x.data, rows, inner, 1)}
	}
	partials := alignedFloats(outer * shares * inner)
	return []job{
		d.foldShares(op.With, partials, x.data, rows, inner, shares),
		d.foldShares(op.With, y.data, partials, shares, inner, 1),
	}
}

// foldShares maps x [outer rows inner] to y [outer shares inner].
func (d *Device) foldShares(f ir.Func, y, x []float32, rows, inner, shares int) job {
	const maxStrip = 4 * maxBlock
	strips, strip := ceilDiv(inner, maxStrip), min(inner, maxStrip)
	return overItems(len(y)/inner*strips, rows/shares*strip, maxBlock, func(from, to int, scratch []float32) {
		for item := from; item < to; item++ {
			out, col := item/strips, item%strips*strip
			first, last := part(out%shares, shares, rows)
			src := kernel.Rows{Data: x[(out/shares*rows+first)*inner+col:], Stride: inner}
			dst := y[out*inner+col : out*inner+min(col+strip, inner)]
			switch n, together := last-first, maxBlock/inner; {
			case inner == 1:
				dst[0] = d.kernels.Fold(f, src.Data[:n])
			case together > 1 && n >= 2*together:
				// Narrow rows would each wait for the one before, so several go as one.
				wide, rest := scratch[:together*inner], src.From(n-n%together, 0).Data[:n%together*inner]
				d.foldRows(f, wide, kernel.Rows{Data: src.Data, Stride: len(wide)}, n/together)
				d.kernels.Map(f, wide[:len(rest)], wide, rest)
				d.foldRows(f, dst, kernel.Rows{Data: wide, Stride: inner}, together)
			default:
				d.foldRows(f, dst, src, n)
			}
		}
	})
}

// foldRows sets dst to the fold of src's rows, in order.
func (d *Device) foldRows(f ir.Func, dst []float32, src kernel.Rows, rows int) {
	copy(dst, src.Data)
	if rows > 1 {
		total := kernel.Rows{Data: dst}
		d.kernels.MapRows(f, rows-1, len(dst), total, total, src.From(1, 0))
	}
}

func (d *Device) sumSquares(x, y tensor) []job {
	partials := make([]float32, ceilDiv(len(x.data), pieceSize))
	return []job{
		{pieces: len(partials), do: func(i int, _ []float32) {
			partials[i] = d.kernels.SumSquares(x.data[i*pieceSize : min((i+1)*pieceSize, len(x.data))])
		}},
		{pieces: 1, do: func(int, []float32) { y.data[0] = d.kernels.Fold(ir.Add, partials) }},
	}
}

// argMax gives -1 for a row with a NaN, so that it matches no label.
func (d *Device) argMax(x, y tensor) []job {
	return []job{overRows(x, func(i int, row, _ []float32) {
		y.data[i] = float32(slices.Index(row, d.kernels.Fold(ir.Max, row)))
	})}
}

// overRows returns a job that calls do on each row along x's last axis, with scratch for another.
func overRows(x tensor, do func(i int, row, scratch []float32)) job {
	n := x.shape.Last()
	return overItems(len(x.data)/n, n, n, func(from, to int, scratch []float32) {
		for i := from; i < to; i++ {
			do(i, x.data[i*n:(i+1)*n], scratch[:n])
		}
	})
}

func cumSum(op ir.CumSum, x, y tensor) []job {
	n, inner := x.shape[op.Axis], x.shape[op.Axis+1:].Size()
	first, step := 0, inner
	if op.Reverse {
		first, step = (n-1)*inner, -inner
	}
	return []job{overItems(x.shape[:op.Axis].Size(), n*inner, 0, func(from, to int, _ []float32) {
		for i := from; i < to; i++ {
			at := i*n*inner + first
			copy(y.data[at:][:inner], x.data[at:])
			for range n - 1 {
				for j := at; j < at+inner; j++ {
					y.data[j+step] = y.data[j] + x.data[j+step]
				}
				at += step
			}
		}
	})}
}
