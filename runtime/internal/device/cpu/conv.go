package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// The convolutions are matmuls whose left operand is read in place, through
// tables of offsets. Shapes: x [B H W C], w [KH KW C F], y [B OH OW F].

// patches views a group of padded images as a matrix with a row for each
// output pixel and a column for each of KH·KW·C.
type patches struct {
	ir.Window
	x            tensor
	group        int   // images at a time
	rowSize      int   // of a padded image, in elements
	imageSize    int   // likewise
	pixels, taps []int // offsets
}

func newPatches(w ir.Window, x tensor) *patches {
	channels := x.shape.Last()
	p := &patches{Window: w, x: x, rowSize: w.W.Padded() * channels}
	p.imageSize = w.H.Padded() * p.rowSize
	p.group = min(max(maxBlockRows/p.perImage(), 1), x.shape[0])
	p.pixels = offsets(axis{p.group, p.imageSize}, axis{w.H.Out, w.H.Stride * p.rowSize}, axis{w.W.Out, w.W.Stride * channels})
	p.taps = offsets(axis{w.H.Size, p.rowSize}, axis{w.W.Size * channels, 1})
	return p
}

func (p *patches) perImage() int { return p.H.Out * p.W.Out }
func (p *patches) scratch() int  { return p.group * p.imageSize }

// pad returns the images [from, to) with their padding, in scratch if they have any.
func (d *Device) pad(p *patches, from, to int, scratch []float32) []float32 {
	if p.imageSize == p.x.shape[1:].Size() {
		return p.x.data[from*p.imageSize:]
	}
	d.copyPadded(p, from, to, scratch)
	return scratch
}

func (d *Device) copyPadded(p *patches, from, to int, scratch []float32) {
	channels := p.x.shape.Last()
	images := kernel.Rows{Data: p.x.data, Stride: p.W.In * channels}
	clear(scratch[:(to-from)*p.imageSize])
	for i := range to - from {
		padded := kernel.Rows{Data: scratch[i*p.imageSize:], Stride: p.rowSize}
		d.kernels.MapRows(ir.Copy, p.H.In, images.Stride, padded.From(p.H.Before, p.W.Before*channels), images.From((from+i)*p.H.In, 0))
	}
}

// packedSize is the space for panels of that depth, where each starts at From·depth.
func packedSize(panels []kernel.Panel, depth int) int {
	last := panels[len(panels)-1]
	return (last.From + last.Stride) * depth
}

func (d *Device) conv(op ir.Conv, in []tensor, y tensor) []job {
	p, batch, filters := newPatches(op.Window, in[0]), y.shape[0], y.shape.Last()
	w := matrix{Rows: kernel.Rows{Data: in[1].data, Stride: filters}}
	panels, depth, finish := d.kernels.Panels(filters), len(p.taps), finishFor(op.Epilogue, in)
	yRows := offsets(axis{len(p.pixels), filters})
	d.share(packedSize(panels, depth))

	packFilter := job{pieces: len(panels), do: func(i int, _ []float32) {
		d.pack(d.shared[panels[i].From*depth:], w, panels[i], 0, depth)
	}}
	groups := ceilDiv(batch, p.group)
	convolve := job{groups, p.scratch(), func(group int, scratch []float32) {
		from, to := part(group, groups, batch)
		padded, rows := d.pad(p, from, to, scratch), (to-from)*p.perImage()
		blocks := ceilDiv(rows, maxBlockRows)
		for block := range blocks {
			first, last := rowBlock(block, blocks, rows)
			a := kernel.Indexed{Data: padded, Rows: p.pixels[first:last], Cols: p.taps}
			c := kernel.Scattered{Data: y.data[from*p.perImage()*filters:], Rows: yRows[first:last]}
			for _, panel := range panels {
				d.multiplyPacked(c, a, d.shared[panel.From*depth:], panel, finish)
			}
		}
	}}
	return []job{packFilter, convolve}
}

func (d *Device) convFilterGrad(window ir.Window, x, dy, dw tensor) []job {
	return d.orSparse(window, x.shape.Last(), dy, d.denseFilterGrad(window, x, dy, dw),
		func() []job { return d.sparseFilterGrad(window, x, dy, dw) })
}

func (d *Device) convInputGrad(window ir.Window, dy, w, dx tensor) []job {
	return d.orSparse(window, dx.shape.Last(), dy, d.denseInputGrad(window, dy, w, dx),
		func() []job { return d.sparseInputGrad(window, dy, w, dx) })
}

// filterGradShares returns how many partial sums of that size to keep for some groups of images.
func filterGradShares(groups, size int) int {
	const maxShares, maxPartials = 32, 1 << 21
	return min(groups, maxShares, max(maxPartials/size, 1))
}

// denseFilterGrad computes patchesᵀ · dy for fixed shares of the batch, and sums them in order.
func (d *Device) denseFilterGrad(window ir.Window, x, dy, dw tensor) []job {
	p, batch, filters, size := newPatches(window, x), x.shape[0], dy.shape.Last(), len(dw.data)
	shares := filterGradShares(ceilDiv(batch, p.group), size)
	panels, blocks := d.kernels.Panels(filters), d.rowBlocks(len(p.taps), shares)
	dwRows := offsets(axis{len(p.taps), filters})
	d.share(shares * size)

	partials := job{shares * blocks, panelScratch + p.scratch(), func(piece int, scratch []float32) {
		share := piece / blocks
		first, last := rowBlock(piece%blocks, blocks, len(p.taps))
		c := kernel.Scattered{Data: d.shared[share*size:], Rows: dwRows[first:last]}
		start, end := part(share, shares, batch)
		for from := start; from < end; from += p.group {
			to := min(from+p.group, end)
			padded := d.pad(p, from, to, scratch[panelScratch:])
			a := kernel.Indexed{Data: padded, Rows: p.taps[first:last], Cols: p.pixels[:(to-from)*p.perImage()]}
			b := matrix{Rows: kernel.Rows{Data: dy.data[from*p.perImage()*filters:], Stride: filters}}
			for _, panel := range panels {
				d.multiply(c, a, b, panel, kernel.Finish{Accumulate: from > start}, scratch)
			}
		}
	}}
	total := overItems(size, shares, 0, func(from, to int, _ []float32) {
		d.foldRows(ir.Add, dw.data[from:to], kernel.Rows{Data: d.shared[from:], Stride: size}, shares)
	})
	return []job{partials, total}
}

// meetingOrder lists a filter's rows so that those which meet on one row of dx
// are adjacent, in the order of the rows of dy that they meet.
func meetingOrder(h ir.Slide) (taps []int) {
	for phase := range min(h.Stride, h.Size) {
		for tap := h.Size - 1 - phase; tap >= 0; tap -= h.Stride {
			taps = append(taps, tap)
		}
	}
	return taps
}

// denseInputGrad makes one row of dx at a time. Each pixel of dy, with those below
// it whose windows also cover that row, adds KW·C adjacent elements to it. So the
// matmul is KW·C wide even where C is small, and a stride costs nothing.
func (d *Device) denseInputGrad(window ir.Window, dy, w, dx tensor) []job {
	h, batch, channels, filters := window.H, dx.shape[0], dx.shape.Last(), dy.shape.Last()
	width, rowSize, depth := window.W.Size*channels, window.W.Padded()*channels, h.Size*filters
	panels := d.kernels.Panels(width)
	d.share(packedSize(panels, depth))

	tapOrder := meetingOrder(h)
	packFilter := job{pieces: len(panels) * h.Size, do: func(piece int, _ []float32) {
		panel, i := panels[piece/h.Size], piece%h.Size
		row := matrix{kernel.Rows{Data: w.data[tapOrder[i]*width*filters:], Stride: filters}, true}
		d.pack(d.shared[panel.From*depth+i*filters*panel.Stride:], row, panel, 0, filters)
	}}

	group := min(kernel.TileRows*max(minBlockRows/kernel.TileRows/window.W.Out, 1), batch)
	dyRow := window.W.Out * filters
	aRows := offsets(axis{group, h.Out * dyRow}, axis{window.W.Out, filters})
	aCols := offsets(axis{h.Size, dyRow}, axis{filters, 1})
	cRows := offsets(axis{group, rowSize}, axis{window.W.Out, window.W.Stride * channels})
	dxRow := window.W.In * channels

	scatter := job{ceilDiv(batch, group) * h.In, group * rowSize, func(piece int, scratch []float32) {
		image, y := piece/h.In*group, piece%h.In
		images := min(group, batch-image)
		clear(scratch[:images*rowSize])
		if first, end := h.Covering(y); first < end {
			rows, tap := images*window.W.Out, slices.Index(tapOrder, y-h.Source(first, 0))
			a := kernel.Indexed{Data: dy.data[(image*h.Out+first)*dyRow:], Rows: aRows[:rows], Cols: aCols[:(end-first)*filters]}
			c := kernel.Scattered{Data: scratch, Rows: cRows[:rows]}
			for _, panel := range panels {
				packed := d.shared[panel.From*depth+tap*filters*panel.Stride:]
				d.multiplyPacked(c, a, packed, panel, kernel.Finish{Accumulate: true})
			}
		}
		d.kernels.MapRows(ir.Copy, images, dxRow,
			kernel.Rows{Data: dx.data[(image*h.In+y)*dxRow:], Stride: h.In * dxRow},
			kernel.Rows{Data: scratch[window.W.Before*channels:], Stride: rowSize})
	}}
	return []job{packFilter, scatter}
}
