package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

func (d *Device) convFilterGrad(window ir.Window, x, dy, dw tensor) []job {
	if pointwise(window) {
		return d.matMul(ir.MatMul{Form: ir.AtB}, 1, []tensor{x, dy}, dw)
	}
	dense := d.denseFilterGrad
	if d.suitsWinograd(window, x.shape.Last(), dy.shape.Last()) {
		dense = d.winogradFilterGrad
	}
	return d.orSparse(window, x.shape.Last(), dy, dense(window, x, dy, dw),
		func() []job { return d.sparseFilterGrad(window, x, dy, dw) })
}

func (d *Device) convInputGrad(op ir.ConvInputGrad, dy, w, dx tensor) []job {
	return d.convInputGradThen(op, dy, w, dx, blockEpilogue{})
}

func (d *Device) convInputGradThen(op ir.ConvInputGrad, dy, w, dx tensor, then blockEpilogue) []job {
	window := op.Window
	if pointwise(window) {
		return d.matMulThen(ir.MatMul{Form: ir.ABt}, 1, []tensor{dy, w}, dx, then)
	}
	if op.Forward || !window.Plain() {
		return d.phasedInputGrad(window, dy, w, dx, then)
	}
	dense := d.denseInputGrad
	switch channels := dx.shape.Last(); {
	case d.suitsWinograd(window, channels, dy.shape.Last()):
		dense = d.winogradInputGrad
	case channels%d.kernels.Lanes() == 0: // They fill a panel by themselves.
		dense = d.phasedInputGrad
	}
	return d.orSparse(window, dx.shape.Last(), dy, dense(window, dy, w, dx, then),
		func() []job { return d.sparseInputGrad(window, dy, w, dx, then) })
}

// filterGradShares returns how many partial sums of that size to keep for some groups of images.
func filterGradShares(groups, size int) int {
	const maxShares, maxPartials = 32, 1 << 21
	return min(groups, maxShares, max(maxPartials/size, 1))
}

// sumShares returns the job that adds the partial sums in d.shared to the first of them, in order.
func (d *Device) sumShares(shares, size int) job {
	return overItems(size, shares, 0, func(from, to int, _ []float32) {
		d.foldRows(ir.Add, d.shared[from:to], kernel.Rows{Data: d.shared[from:], Stride: size}, shares)
	})
}

// denseFilterGrad computes patchesᵀ · dy for fixed shares of the batch, and sums them in order.
func (d *Device) denseFilterGrad(window ir.Window, x, dy, dw tensor) []job {
	p, batch, filters, size := newPatches(window, x), x.shape[0], dy.shape.Last(), len(dw.data)
	shares := filterGradShares(ceilDiv(batch, p.group), size)
	panels, blocks := d.kernels.Panels(filters/window.Groups), d.rowBlocks(len(p.taps), shares)
	depthwise := window.Depthwise(x.shape.Last(), filters)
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
			b := dy.matrix().From(from*p.perImage(), 0)
			if depthwise {
				q := nextImages(from, to, ceilDiv(len(a.Cols), channelSlab), x, dy)
				d.addChannelProducts(c, a, b, from > start, &q)
				continue
			}
			q := nextImages(from, to, window.Groups*tilesOf(last-first, len(a.Cols), panels), x, dy)
			for g := range window.Groups {
				column := g * filters / window.Groups
				a.Data = padded[g*x.shape.Last()/window.Groups:]
				for _, panel := range panels {
					d.multiplyFetching(kernel.Scattered{Data: c.Data[column:], Rows: c.Rows}, a, matrix{Rows: b.From(0, column)}, panel, kernel.Finish{Accumulate: from > start}, scratch, &q)
				}
			}
		}
	}}
	total := overItems(size, shares, 0, func(from, to int, _ []float32) {
		d.foldRows(ir.Add, dw.data[from:to], kernel.Rows{Data: d.shared[from:], Stride: size}, shares)
	})
	return []job{partials, total}
}

// channelSlab is few enough pixels to stay in the fastest cache, and to fetch ahead in short bursts.
const channelSlab = 16

// addChannelProducts is a depthwise filter's gradient over the pixels a.Cols. Each slab of them counts as a tile of q.
func (d *Device) addChannelProducts(c kernel.Scattered, a kernel.Indexed, dy kernel.Rows, accumulate bool, q *fetchQueue) {
	for pixels, from := a.Cols, 0; from < len(pixels); from += channelSlab {
		ahead, _ := q.take(1)
		a.Cols = pixels[from:min(from+channelSlab, len(pixels))]
		d.kernels.MultiplyChannels(c, a, dy.From(from, 0).Data, dy.Stride, accumulate || from > 0, runOf(ahead))
	}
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
func (d *Device) denseInputGrad(window ir.Window, dy, w, dx tensor, then blockEpilogue) []job {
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

	scatter := job{ceilDiv(batch, group) * h.In, max(group*rowSize, then.scratch), func(piece int, scratch []float32) {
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
		for i := range images {
			then.after(outputBlock{((image+i)*h.In + y) * window.W.In, window.W.In, 0, channels}, scratch)
		}
	}}
	return []job{packFilter, scatter}
}
