package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A remainder is the last few filters of a convolution, which would leave most of a vector empty. Their
// values for a run of adjacent pixels fill it instead: that is one matmul with the taps of the whole
// run, whose filter has a copy of theirs for each pixel, shifted along and with zeros around it.
type remainder struct {
	*patches
	first, filters, run int
	panel               kernel.Panel
	at                  int // of the filter in d.shared; the bias follows it
	aRows, aCols, cRows []int
}

// newRemainder returns nil if the convolution would gain too little.
func (d *Device) newRemainder(p *patches, filters int) *remainder {
	const minRun, minDepth = 4, 128
	lanes, v, channels := d.kernels.Lanes(), p.W, p.x.shape.Last()
	r := &remainder{patches: p, first: filters / lanes * lanes, filters: filters % lanes}
	if !p.Plain() || v.Stride != 1 || v.Size < 3 || r.first == 0 || r.filters == 0 || len(p.taps) < minDepth {
		return nil
	}
	for r.run = lanes / r.filters; v.Out%r.run != 0; {
		r.run--
	}
	if r.run < minRun {
		return nil
	}
	r.panel = kernel.Panel{Width: r.run * r.filters, Stride: lanes}
	r.aRows = offsets(axis{p.group, p.imageSize}, axis{p.H.Out, p.H.Stride * p.rowSize}, axis{v.Out / r.run, r.run * channels})
	r.aCols = offsets(axis{p.H.Size, p.rowSize}, axis{(v.Size + r.run - 1) * channels, 1})
	r.cRows = offsets(axis{len(r.aRows), r.panel.Width})
	return r
}

func (r *remainder) biasAt() int  { return r.at + len(r.aCols)*r.panel.Stride }
func (r *remainder) end() int     { return r.biasAt() + r.panel.Stride }
func (r *remainder) scratch() int { return len(r.cRows) * r.panel.Width }

// packRemainder returns the job that lays out r's part of the filter w, and of a bias.
func (d *Device) packRemainder(r *remainder, w tensor, bias []float32) job {
	return job{pieces: 1, do: func(int, []float32) {
		clear(d.shared[r.at:r.end()])
		packed, channels := kernel.Rows{Data: d.shared[r.at:], Stride: r.panel.Stride}, r.x.shape.Last()
		span := r.W.Size * channels
		for pixel := range r.run {
			for row := range r.H.Size {
				shifted := packed.From(row*len(r.aCols)/r.H.Size+pixel*channels, pixel*r.filters)
				d.kernels.MapRows(ir.Copy, span, r.filters, shifted, w.matrix().From(row*span, r.first))
			}
			if bias != nil {
				copy(d.shared[r.biasAt()+pixel*r.filters:], bias[r.first:][:r.filters])
			}
		}
	}}
}

// convolveRemainder sets r's columns of so many pixels of y, from padded images.
func (d *Device) convolveRemainder(r *remainder, y kernel.Rows, pixels int, padded []float32, relu bool, scratch []float32) {
	runs := pixels / r.run
	a, finish := kernel.Indexed{Data: padded, Rows: r.aRows[:runs], Cols: r.aCols}, kernel.Finish{Bias: d.shared[r.biasAt():], Relu: relu}
	d.multiplyPacked(kernel.Scattered{Data: scratch, Rows: r.cRows[:runs]}, a, d.shared[r.at:], r.panel, finish)
	d.kernels.MapRows(ir.Copy, pixels, r.filters, y.From(0, r.first), kernel.Rows{Data: scratch, Stride: r.filters})
}
