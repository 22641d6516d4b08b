package cpu

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// Behind a max pool and a ReLU most of dy is zero, so a convolution's gradients
// have a second form that skips the zeros. There, each element of dy multiplies
// a span of KW·C adjacent floats for each row of the filter.

const (
	// maxDensity is the share of dy up to which that is faster, as each of its
	// multiply-adds needs a load of its own.
	maxDensity = 0.3
	// minSpan is the least that repays finding an element.
	minSpan = 48
)

// orSparse returns jobs that look at dy, and go on as dense or as sparse says.
// The choice rests on the data alone, so it is the same in every run.
func (d *Device) orSparse(w ir.Window, channels int, dy tensor, dense []job, sparse func() []job) []job {
	span := w.W.Size * channels
	largestOffset := max(w.H.Out*dy.shape.Last()*2*span, minGroupPixels*w.H.Padded()*w.W.Padded()*channels)
	if !d.kernels.MultipliesSparse() || !w.Plain() || span < minSpan || largestOffset > math.MaxInt32 {
		return dense
	}
	var isSparse bool
	jobs := []job{{pieces: 1, do: func(int, []float32) { isSparse = density(dy.data) <= maxDensity }}}
	add := func(form []job, when bool) {
		for _, j := range form {
			jobs = append(jobs, job{j.pieces, j.scratch, func(piece int, scratch []float32) {
				if isSparse == when {
					j.do(piece, scratch)
				}
			}})
		}
	}
	add(dense, false)
	add(sparse(), true)
	return jobs
}

// density estimates the share of x that is not zero.
func density(x []float32) float64 {
	const samples, sampleSize = 61, 64 // a prime, so that they fall on all parts of the images
	seen, nonzero := 0, 0
	for i := range samples {
		from, to := part(i, samples, len(x))
		for _, v := range x[from:min(from+sampleSize, to)] {
			if seen++; v != 0 {
				nonzero++
			}
		}
	}
	return float64(nonzero) / float64(seen)
}

func narrowed(offsets []int) []int32 {
	narrow := make([]int32, len(offsets))
	for i, offset := range offsets {
		narrow[i] = int32(offset)
	}
	return narrow
}

// minGroupPixels is enough that a filter's terms repay loading its sums.
const minGroupPixels = 128

// sparseFilterGrad sums dwᵀ [F KH span] for fixed shares of the batch, a filter at a time.
func (d *Device) sparseFilterGrad(window ir.Window, x, dy, dw tensor) []job {
	p, batch, filters := newPatches(window, x), x.shape[0], dy.shape.Last()
	p.group = min(p.group, ceilDiv(minGroupPixels, p.perImage()))
	pixels, span := narrowed(p.pixels[:p.group*p.perImage()]), window.W.Size*x.shape.Last()
	stride := roundUp(span, d.kernels.Lanes())
	perFilter := window.H.Size * stride
	size := filters * perFilter
	shares := filterGradShares(ceilDiv(batch, p.group), size)
	blocks := min(ceilDiv(2*d.threads.size(), shares), filters)
	d.share(shares * size)

	// A span is read to the end of its last vector, so the images have room behind them.
	imagesEnd := p.scratch() + stride
	termsEnd := imagesEnd + kernel.TermsScratch(len(pixels))
	partials := job{pieces: shares * blocks, scratch: termsEnd + filters*len(pixels), do: func(piece int, scratch []float32) {
		share := piece / blocks
		first, last := part(piece%blocks, blocks, filters)
		sums := d.shared[share*size:][first*perFilter : last*perFilter]
		clear(sums)
		images, none := scratch[:imagesEnd], kernel.NewTerms(scratch[imagesEnd:termsEnd])
		start, end := part(share, shares, batch)
		for from := start; from < end; from += p.group {
			to := min(from+p.group, end)
			d.copyPadded(p, from, to, images)
			byFilter := kernel.Rows{Data: scratch[termsEnd:], Stride: (to - from) * p.perImage()}
			d.kernels.Transpose(byFilter.Stride, last-first, byFilter, dy.matrix().From(from*p.perImage(), first))
			zeros := (last - first) * byFilter.Stride
			for f := range last - first {
				terms := d.kernels.AppendTerms(none, byFilter.From(f, 0).Data[:byFilter.Stride], pixels)
				for row := range window.H.Size {
					d.kernels.AddTerms(sums[f*perFilter+row*stride:][:stride], terms, images, row*p.rowSize)
				}
				zeros -= terms.Len()
			}
			d.noteSaved(2 * zeros * window.H.Size * span)
		}
	}}
	turn := job{pieces: window.H.Size, do: func(row int, _ []float32) {
		d.kernels.Transpose(filters, span, dw.matrix().From(row*span, 0), kernel.Rows{Data: d.shared[row*stride:], Stride: perFilter})
	}}
	return []job{partials, d.sumShares(shares, size), turn}
}

// sparseInputGrad takes a column of dy at a time. The terms of those of its pixels
// whose windows cover one row of dx are then adjacent, and add to one span of it.
func (d *Device) sparseInputGrad(window ir.Window, dy, w, dx tensor, then blockEpilogue) []job {
	h, channels, filters := window.H, dx.shape.Last(), dy.shape.Last()
	span, tapOrder := window.W.Size*channels, meetingOrder(h)
	stride := roundUp(span, d.kernels.Lanes())
	perTap := filters * stride
	d.share(h.Size * perTap)

	packFilter := job{pieces: h.Size, do: func(i int, _ []float32) {
		packed := d.shared[i*perTap:][:perTap]
		clear(packed) // the padding is added too
		d.kernels.Transpose(span, filters, kernel.Rows{Data: packed, Stride: stride}, w.matrix().From(tapOrder[i]*span, 0))
	}}

	type cover struct{ first, end, shift int } // the rows of dy, and where their taps are
	covers := make([]cover, h.In)
	for y := range covers {
		first, end := h.Covering(y)
		covers[y] = cover{first, end, (slices.Index(tapOrder, y-h.Source(first, 0)) - first) * perTap}
	}
	rows := narrowed(offsets(axis{h.Out * filters, stride}))
	rowSize, dxRow := window.W.Padded()*channels+stride-span, window.W.In*channels
	imageEnd := h.In * rowSize
	pieces := min(dx.shape[0], 8*d.threads.size())
	starts := make([]int, pieces*(h.Out+1)) // of each pixel's terms

	scatter := job{pieces: pieces, scratch: max(imageEnd+kernel.TermsScratch(len(rows)), then.scratch), do: func(piece int, scratch []float32) {
		padded, starts := kernel.Rows{Data: scratch[:imageEnd], Stride: rowSize}, starts[piece*(h.Out+1):]
		for image, end := part(piece, pieces, dx.shape[0]); image < end; image++ {
			clear(padded.Data)
			zeros := dy.shape[1:].Size()
			for x := range window.W.Out {
				terms := kernel.NewTerms(scratch[imageEnd:])
				for y := range h.Out {
					pixel := dy.matrix().From((image*h.Out+y)*window.W.Out+x, 0).Data[:filters]
					terms = d.kernels.AppendTerms(terms, pixel, rows[y*filters:])
					starts[y+1] = terms.Len()
				}
				zeros -= terms.Len()
				for y, c := range covers {
					if c.first < c.end {
						sums := padded.From(y, x*window.W.Stride*channels).Data[:stride]
						d.kernels.AddTerms(sums, terms.Slice(starts[c.first], starts[c.end]), d.shared, c.shift)
					}
				}
			}
			d.noteSaved(2 * zeros * h.Size * span)
			d.kernels.MapRows(ir.Copy, h.In, dxRow, kernel.Rows{Data: dx.data[image*h.In*dxRow:], Stride: dxRow}, padded.From(0, window.W.Before*channels))
			then.after(pixelsOf(dx, image, image+1), scratch)
		}
	}}
	return []job{packFilter, scatter}
}
