package cpu

import (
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
