package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A poolTap pairs pixels of one output row with the input pixels under one tap
// of their windows.
type poolTap struct {
	pixels  int
	in, out int // offsets of the first, in the image and in the output row
}

// poolTaps lists the taps of each output row, in row-major order, without the padding.
func poolTaps(w ir.Window, channels int) [][]poolTap {
	taps := make([][]poolTap, w.H.Out)
	for row := range taps {
		top := w.H.Source(row, 0)
		for y := max(top, 0); y < min(top+w.H.Size, w.H.In); y++ {
			for tap := max(-w.W.Source(w.W.Out-1, 0), 0); tap < min(w.W.Size, w.W.Before+w.W.In); tap++ {
				if from, to := w.W.Inside(tap); from < to {
					taps[row] = append(taps[row], poolTap{to - from, (y*w.W.In + w.W.Source(from, tap)) * channels, from * channels})
				}
			}
		}
	}
	return taps
}

// isMaxOfFour reports whether a pool takes the largest of each 2×2 pixels, and leaves none out.
func isMaxOfFour(op ir.Pool) bool {
	half := func(s ir.Slide) bool {
		return s.Size == 2 && s.Stride == 2 && s.Dilation == 1 && s.Before == 0 && s.In == 2*s.Out
	}
	return op.With == ir.Max && half(op.H) && half(op.W)
}

// squares are the windows of such a pool. A line of them takes two rows of an image.
type squares struct {
	lines, across, channels  int
	starts, pixels, adjacent []int // offsets
}

func newSquares(x ir.Shape) *squares {
	s := &squares{lines: x[0] * x[1] / 2, across: x[2] / 2, channels: x[3]}
	rowSize := x[2] * s.channels
	most := min(max(pieceSize/(2*rowSize), 1), s.lines)
	s.starts, s.pixels = offsets(axis{most, 2 * rowSize}, axis{s.across, 2 * s.channels}), offsets(axis{2, rowSize}, axis{2, s.channels})
	s.adjacent = offsets(axis{most * s.across, s.channels})
	return s
}

// each returns the job that calls do on ranges of the lines.
func (s *squares) each(do func(from, to int)) []job {
	return []job{overItems(s.lines, 4*s.across*s.channels, 0, func(from, to int, _ []float32) { do(from, to) })}
}

// of returns some lines of a tensor like the pool's input, and pooled those of one like its result.
func (s *squares) of(x tensor, from, to int) kernel.Indexed {
	return kernel.Indexed{Data: x.data[4*from*s.across*s.channels:], Rows: s.starts[:(to-from)*s.across], Cols: s.pixels}
}

func (s *squares) pooled(y tensor, from, to int) kernel.Indexed {
	return kernel.Indexed{Data: y.data[from*s.across*s.channels:], Rows: s.adjacent[:(to-from)*s.across], Cols: s.pixels[:1]}
}

func (d *Device) pool(op ir.Pool, x, y tensor) []job {
	if isMaxOfFour(op) {
		s := newSquares(x.shape)
		return s.each(func(from, to int) {
			d.kernels.Apply(kernel.MaxOfFour, s.channels, s.pooled(y, from, to), s.of(x, from, to))
		})
	}
	channels, imageSize := x.shape.Last(), x.shape[1:].Size()
	taps, rowSize := poolTaps(op.Window, channels), op.W.Out*channels
	identity := float32(0)
	if op.With == ir.Max {
		identity = float32(math.Inf(-1))
	}
	return []job{overItems(x.shape[0]*op.H.Out, rowSize*op.Taps(), 0, func(from, to int, _ []float32) {
		kernel.Fill(y.data[from*rowSize:to*rowSize], identity)
		for row := from; row < to; row++ {
			for _, t := range taps[row%op.H.Out] {
				out := kernel.Rows{Data: y.data[row*rowSize+t.out:], Stride: channels}
				in := kernel.Rows{Data: x.data[row/op.H.Out*imageSize+t.in:], Stride: op.W.Stride * channels}
				d.kernels.MapRows(op.With, t.pixels, channels, out, out, in)
			}
		}
	})}
}

// poolGrad gives each piece whole images, since windows may overlap.
func (d *Device) poolGrad(op ir.PoolGrad, in []tensor, dx tensor) []job {
	if isMaxOfFour(ir.Pool(op)) {
		s := newSquares(dx.shape)
		return s.each(func(from, to int) {
			d.kernels.Apply(kernel.MaxOfFourGrad, s.channels, s.of(dx, from, to), s.of(in[1], from, to), s.pooled(in[0], from, to))
		})
	}
	channels, imageSize := dx.shape.Last(), dx.shape[1:].Size()
	taps, rowSize := poolTaps(op.Window, channels), op.W.Out*channels
	return []job{overItems(dx.shape[0], imageSize, rowSize, func(from, to int, scratch []float32) {
		clear(dx.data[from*imageSize : to*imageSize])
		for row := from * op.H.Out; row < to*op.H.Out; row++ {
			// scratch has the part of dy that no tap has taken yet.
			copy(scratch[:rowSize], in[0].data[row*rowSize:])
			for _, t := range taps[row%op.H.Out] {
				at, stride := row/op.H.Out*imageSize+t.in, op.W.Stride*channels
				grad, left := kernel.Rows{Data: dx.data[at:], Stride: stride}, kernel.Rows{Data: scratch[t.out:], Stride: channels}
				if op.With == ir.Add {
					d.kernels.MapRows(ir.Add, t.pixels, channels, grad, grad, left)
					continue
				}
				x := kernel.Rows{Data: in[1].data[at:], Stride: stride}
				y := kernel.Rows{Data: in[2].data[row*rowSize+t.out:], Stride: channels}
				d.kernels.Route(t.pixels, channels, grad, x, y, left)
			}
		}
	})}
}
