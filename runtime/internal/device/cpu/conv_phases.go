package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A phase is every stride-th input position along an axis. The same taps meet them all,
// so their gradient is a convolution of stride 1 over dy, which adds no products with zero.
type phase struct {
	first, count int
	taps         []int // from the last to the first
	outs         []int // where each meets the first position, in dy with its padding
}

// phasesOf returns the phases of a slide, and a slide of one tap that pads dy for them.
func phasesOf(s ir.Slide) (phases []phase, padding ir.Slide) {
	before := ceilDiv(max(s.Source(0, s.Size-1), 0), s.Stride)
	for first := range min(s.Stride, s.In) {
		p := phase{first: first, count: ceilDiv(s.In-first, s.Stride)}
		for tap := s.Size - 1; tap >= 0; tap-- {
			if distance := first - s.Source(0, tap); distance%s.Stride == 0 {
				p.taps, p.outs = append(p.taps, tap), append(p.outs, before+distance/s.Stride)
			}
		}
		phases = append(phases, p)
	}
	return phases, ir.Slide{In: s.Out, Out: before + (s.Before+s.In-1)/s.Stride + 1, Size: 1, Stride: 1, Dilation: 1, Before: before}
}

// A phasePair is the matmul that makes the pixels of dx in one phase down and one across.
type phasePair struct {
	filter              packedFilter
	taps                []int // in the filter's order
	first               int   // offset in dx
	cRows, aRows, aCols []int
}

// phasedInputGrad gathers dx from dy, for any dilation and groups.
func (d *Device) phasedInputGrad(window ir.Window, dy, w, dx tensor, then blockEpilogue) []job {
	down, padH := phasesOf(window.H)
	across, padW := phasesOf(window.W)
	p := newPatches(ir.Window{H: padH, W: padW, Groups: window.Groups}, dy)
	batch, channels, filters := dx.shape[0], dx.shape.Last(), dy.shape.Last()
	dxRow, dxImage := window.W.In*channels, dx.shape[1:].Size()

	var pairs []phasePair
	packed, tilesPerImage, unreached := 0, 0, false
	for _, h := range down {
		for _, v := range across {
			if len(h.taps)*len(v.taps) == 0 {
				unreached = true
				continue
			}
			pair := phasePair{
				filter: d.newPackedFilter(window, len(h.taps)*len(v.taps), filters, channels, packed),
				first:  h.first*dxRow + v.first*channels,
				cRows:  offsets(axis{p.group, dxImage}, axis{h.count, window.H.Stride * dxRow}, axis{v.count, window.W.Stride * channels}),
				aRows:  offsets(axis{p.group, p.imageSize}, axis{h.count, p.rowSize}, axis{v.count, filters}),
			}
			for i, row := range h.taps {
				for j, column := range v.taps {
					pair.taps = append(pair.taps, row*window.W.Size+column)
					for _, filter := range p.taps {
						pair.aCols = append(pair.aCols, h.outs[i]*p.rowSize+v.outs[j]*filters+filter)
					}
				}
			}
			pairs, packed = append(pairs, pair), pair.filter.end()
			tilesPerImage += pair.filter.groups * tilesOf(h.count*v.count, pair.filter.depth, pair.filter.panels)
		}
	}
	d.share(packed)

	pieces := ceilDiv(batch, p.group)
	gather := job{pieces, max(p.scratch(), then.scratch), func(piece int, scratch []float32) {
		from, to := part(piece, pieces, batch)
		padded := d.pad(p, from, to, scratch)
		if unreached {
			clear(dx.data[from*dxImage : to*dxImage])
		}
		q := nextImages(from, to, (to-from)*tilesPerImage, dy, dx)
		for _, pair := range pairs {
			rows := len(pair.aRows) / p.group * (to - from)
			c := kernel.Scattered{Data: dx.data[from*dxImage+pair.first:], Rows: pair.cRows[:rows]}
			d.convolve(c, kernel.Indexed{Data: padded, Rows: pair.aRows[:rows], Cols: pair.aCols}, pair.filter, kernel.Finish{}, &q)
		}
		then.after(pixelsOf(dx, from, to), scratch)
	}}
	if len(pairs) == 0 { // The windows lie wholly in the padding.
		return []job{gather}
	}
	packFilter := job{pieces: len(pairs), do: func(i int, _ []float32) { d.packTransposed(pairs[i].filter, w, pairs[i].taps) }}
	return []job{packFilter, gather}
}

// packTransposed packs some taps of w, with its filters along the depth and its channels across.
func (d *Device) packTransposed(f packedFilter, w tensor, taps []int) {
	for i, tap := range taps {
		rows := tapOf(w, tap)
		if f.depthwise {
			copy(d.shared[f.at+i*f.out:][:f.out], rows.Data)
			continue
		}
		for g := range f.groups {
			for _, panel := range f.panels {
				d.pack(d.shared[f.offset(g, panel)+i*f.in*panel.Stride:], matrix{rows.From(0, g*f.in), true}, panel, 0, f.in)
			}
		}
	}
}
