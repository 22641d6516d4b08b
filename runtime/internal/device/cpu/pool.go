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

func (d *Device) pool(op ir.Pool, x, y tensor) []job {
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
