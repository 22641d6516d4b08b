package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// The convolutions are matmuls whose left operand is read in place, through
// tables of offsets. Shapes: x [B H W C], w [KH KW C/Groups F], y [B OH OW F].

// patches views some padded images as a matrix with a row for each output pixel,
// and a column for each tap and each channel of the first group.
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
	if w.Grouped() && w.Groups == channels { // There are no panels to repay, and the images should stay in the cache.
		p.group = min(p.group, max(2*pieceSize/p.imageSize, 1))
	}
	p.pixels = offsets(axis{p.group, p.imageSize}, axis{w.H.Out, w.H.Stride * p.rowSize}, axis{w.W.Out, w.W.Stride * channels})
	p.taps = offsets(axis{w.H.Size, w.H.Dilation * p.rowSize}, axis{w.W.Size, w.W.Dilation * channels}, axis{channels / w.Groups, 1})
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
	done := 0
	for i := range to - from {
		for y := range p.H.In {
			at := i*p.imageSize + (p.H.Before+y)*p.rowSize + p.W.Before*channels
			clear(scratch[done:at])
			done = at + images.Stride
		}
		padded := kernel.Rows{Data: scratch[i*p.imageSize:], Stride: p.rowSize}
		d.kernels.MapRows(ir.Copy, p.H.In, images.Stride, padded.From(p.H.Before, p.W.Before*channels), images.From((from+i)*p.H.In, 0))
	}
	clear(scratch[done : (to-from)*p.imageSize])
}

// packedSize is the space for panels of that depth, where each starts at From·depth.
func packedSize(panels []kernel.Panel, depth int) int {
	last := panels[len(panels)-1]
	return (last.From + last.Stride) * depth
}

// A packedFilter is the right operand of a convolution's matmuls, as it lies in d.shared.
// A depthwise one is a single panel with a row for each tap.
type packedFilter struct {
	depthwise bool
	groups    int
	in, out   int // channels of a group
	at, depth int
	panels    []kernel.Panel // of a group
}

// newPackedFilter lays out, from an offset on, so many taps of a filter from in channels to out.
func (d *Device) newPackedFilter(w ir.Window, taps, in, out, at int) packedFilter {
	if w.Depthwise(in, out) {
		return packedFilter{true, 1, in, out, at, taps, []kernel.Panel{{Width: out, Stride: out}}}
	}
	in, out = in/w.Groups, out/w.Groups
	return packedFilter{false, w.Groups, in, out, at, taps * in, d.kernels.Panels(out)}
}

// offset returns where a panel of a group starts.
func (f packedFilter) offset(group int, p kernel.Panel) int {
	return f.at + group*packedSize(f.panels, f.depth) + p.From*f.depth
}

func (f packedFilter) end() int { return f.offset(f.groups, kernel.Panel{}) }

// convolve sets c to the patches a times the filter.
func (d *Device) convolve(c kernel.Scattered, a kernel.Indexed, f packedFilter, finish kernel.Finish, q *fetchQueue) {
	if f.depthwise {
		d.convolveChannels(c, a, f, finish, q)
		return
	}
	blocks := ceilDiv(len(a.Rows), maxBlockRows)
	for block := range blocks {
		first, last := rowBlock(block, blocks, len(a.Rows))
		for g := range f.groups {
			a := kernel.Indexed{Data: a.Data[g*f.in:], Rows: a.Rows[first:last], Cols: a.Cols}
			c, finish := kernel.Scattered{Data: c.Data[g*f.out:], Rows: c.Rows[first:last]}, finish
			if finish.Bias != nil {
				finish.Bias = finish.Bias[g*f.out:]
			}
			for _, panel := range f.panels {
				d.multiplyPackedFetching(c, a, d.shared[f.offset(g, panel):], panel, finish, q)
			}
		}
	}
}

// convolveChannels is convolve for a depthwise filter. With an epilogue, c's rows must be adjacent.
func (d *Device) convolveChannels(c kernel.Scattered, a kernel.Indexed, f packedFilter, finish kernel.Finish, q *fetchQueue) {
	for from := 0; from < len(a.Rows); {
		ahead, rows := q.takeRows(len(a.Rows) - from)
		some := kernel.Indexed{Data: a.Data, Rows: a.Rows[from:][:rows], Cols: a.Cols}
		d.kernels.MultiplyChannels(kernel.Scattered{Data: c.Data, Rows: c.Rows[from:]}, some, d.shared[f.at:], f.out, false, runOf(ahead))
		from += rows
	}
	sums := kernel.Rows{Data: c.Data, Stride: f.out}
	if finish.Bias != nil {
		d.kernels.MapRows(ir.Add, len(c.Rows), f.out, sums, sums, kernel.Rows{Data: finish.Bias})
	}
	if finish.Relu {
		d.kernels.Map(ir.Relu, c.Data[:len(c.Rows)*f.out], c.Data)
	}
}

// pointwise reports whether a convolution is a plain matmul with a row for each pixel.
func pointwise(w ir.Window) bool {
	same := func(s ir.Slide) bool { return s.Size == 1 && s.Stride == 1 && s.In == s.Out && s.Before == 0 }
	return w.Groups == 1 && same(w.H) && same(w.W)
}

// pixelsOf returns some whole images of t as a block.
func pixelsOf(t tensor, from, to int) outputBlock {
	perImage := t.shape[1] * t.shape[2]
	return outputBlock{from * perImage, (to - from) * perImage, 0, t.shape[3]}
}

func (d *Device) conv(op ir.Conv, in []tensor, y tensor) []job {
	return d.convThen(op, in, y, blockEpilogue{})
}

func (d *Device) convThen(op ir.Conv, in []tensor, y tensor, then blockEpilogue) []job {
	if pointwise(op.Window) {
		return d.matMulThen(ir.MatMul{Form: ir.AB, Epilogue: op.Epilogue}, 1, in, y, then)
	}
	if d.suitsWinograd(op.Window, in[0].shape.Last(), y.shape.Last()) {
		return d.winogradConv(op, in, y, then)
	}
	p, batch, filters := newPatches(op.Window, in[0]), y.shape[0], y.shape.Last()
	f, finish := d.newPackedFilter(op.Window, op.Taps(), in[0].shape.Last(), filters, 0), finishFor(op.Epilogue, in)
	yRows := offsets(axis{len(p.pixels), filters})
	var jobs []job
	rest, room := d.newRemainder(p, filters), p.scratch()
	if rest != nil {
		f.panels = d.kernels.Panels(rest.first)
		rest.at, room = f.end(), room+rest.scratch()
		d.share(rest.end())
		jobs = append(jobs, d.packRemainder(rest, in[1], finish.Bias))
	}
	d.share(f.end())

	packFilter := job{pieces: f.groups * len(f.panels), do: func(i int, _ []float32) {
		g, panel := i/len(f.panels), f.panels[i%len(f.panels)]
		d.pack(d.shared[f.offset(g, panel):], matrix{Rows: in[1].matrix().From(0, g*f.out)}, panel, 0, f.depth)
	}}
	pieces := ceilDiv(batch, p.group)
	convolve := job{pieces, max(room, then.scratch), func(piece int, scratch []float32) {
		from, to := part(piece, pieces, batch)
		rows := (to - from) * p.perImage()
		a := kernel.Indexed{Data: d.pad(p, from, to, scratch), Rows: p.pixels[:rows], Cols: p.taps}
		q := nextImages(from, to, f.groups*tilesOf(rows, f.depth, f.panels), in[0], y)
		d.convolve(kernel.Scattered{Data: y.data[from*p.perImage()*filters:], Rows: yRows[:rows]}, a, f, finish, &q)
		if rest != nil {
			d.convolveRemainder(rest, y.matrix().From(from*p.perImage(), 0), rows, a.Data, finish.Relu, scratch[p.scratch():])
		}
		then.after(pixelsOf(y, from, to), scratch)
	}}
	return append(jobs, packFilter, convolve)
}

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
