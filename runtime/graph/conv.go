package graph

import (
	"cmp"
	"strconv"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Padding says how a window meets the edges of its input: by a name, or by a number from [Pad].
type Padding string

const (
	// Same pads so that there are ⌈size/stride⌉ outputs. An odd row or column goes at the end.
	Same Padding = "same"
	// Valid keeps the window inside the image.
	Valid Padding = "valid"
	// Causal is for sequences. It puts all of Same's padding first, so that no output sees a later position.
	Causal Padding = "causal"
)

// Pad returns the padding of n positions on each side.
func Pad(n int) Padding { return Padding(strconv.Itoa(n)) }

// Choices lists the names that a Padding param may take.
func (Padding) Choices() []string { return []string{string(Same), string(Valid)} }

// eachSide returns the number of a padding that Pad made, and 0 for a name.
func (p Padding) eachSide() int {
	n, _ := strconv.Atoi(string(p))
	return n
}

// Conv is the options of a convolution. Those of its numbers that are 0 count as 1.
type Conv struct {
	Stride   int
	Padding  Padding
	Dilation int // from one tap of the filter to the next
	Groups   int // into which the channels and the filters are split, each to meet only its own
}

// Conv2D correlates images x [B H W C] with a filter [KH KW C F].
func (x Tensor) Conv2D(filter Tensor, stride int, padding Padding) Tensor {
	return Conv{Stride: stride, Padding: padding}.Apply2D(x, filter)
}

// Apply2D correlates images x [B H W C] with a filter [KH KW C/Groups F].
func (c Conv) Apply2D(x, filter Tensor) Tensor {
	h, w := c.sliding(filter.Dim(0)), c.sliding(filter.Dim(1))
	return wrap(c.correlate(x.node(), filter.node(), h, w)).sliding(x.leadingAxes(), h, w)
}

// Apply1D correlates a sequence x [B T C] with a filter [K C/Groups F]. A row gives what it
// would give alone, so its padding is read as zeros, and Same pads by the filter and not by T.
func (c Conv) Apply1D(s *Scope, x, filter Tensor) Tensor {
	if x.Rank() != 3 || filter.Rank() != 3 {
		ir.Failf("got input of shape %v and a filter of shape %v, want [batch, time, channels] and [kernel, channels, filters]", x, filter)
	}
	along := c.alongTime(x, filter.Dim(0))
	if q := s.Sequence(x); q.Padded() && along.After > 0 { // Without After, no real output reaches the padding.
		x = q.zeroPadding(x)
	}
	y := c.correlate(asImages(x), filter.node().Reshape(filter.node().Shape.Padded(4)), oneRow, along)
	return asSequences(y).sliding(x.leadingAxes(), along)
}

// alongTime returns a window over x [B T C] whose padding does not depend on T.
func (c Conv) alongTime(x Tensor, size int) ir.Sliding {
	along := c.sliding(size)
	switch overlap := along.Span() - 1; c.Padding {
	case Same:
		along.Same, along.Before, along.After = false, overlap/2, overlap-overlap/2
	case Causal:
		along.Before = overlap
	}
	if along.Span() > along.Before+x.Dim(1)+along.After {
		ir.Failf(`a window of %d does not fit in sequences of %d; make it smaller, or set padding = "same"`, along.Span(), x.Dim(1))
	}
	return along
}

// Continue1D is a causal Apply1D of stride 1, for a sequence that is being generated.
// It keeps in s the earlier positions that the filter still reaches.
func (c Conv) Continue1D(s *Scope, x, filter Tensor) Tensor {
	q, batch, reach := s.Sequence(x), x.Dim(0), c.sliding(filter.Dim(0)).Span()-1
	past := s.Carried("past", batch, reach, x.Dim(2))
	all := wrap(Concat(1, Where(q.Continues.with(axes{}).Reshape(batch, 1, 1), past, s.Const(0)), wrap(x.node())).node())
	s.Update(past, all.TakeAlong(1, q.Lengths.with(axes{}).Reshape(batch, 1, 1).Add(x.Iota(reach).Reshape(reach, 1))))
	c.Padding = Valid
	return c.Apply1D(s, all, filter).with(x.leadingAxes())
}

// Transposed2D is the transpose of Apply2D: it spreads each pixel of x [B H W C] over a window
// of the result, by a filter [KH KW F/Groups C]. Same makes the result Stride times as large
// as x. Any other padding is cut from each side of it, and extra is added at the end.
func (c Conv) Transposed2D(x, filter Tensor, extra int) Tensor {
	x.node().Shape.CheckImages()
	if filter.Rank() != 4 || filter.Dim(3) != x.Dim(3) {
		ir.Failf("got a filter of shape %v for images of shape %v, want [height, width, filters, %d]", filter, x, x.Dim(3))
	}
	h, w := c.sliding(filter.Dim(0)), c.sliding(filter.Dim(1))
	return c.transposed(x, filter, h, w, extra, extra).with(x.leadingAxes().reordered(1).reordered(2))
}

// Transposed1D is Transposed2D for a sequence x [B T C] and a filter [K F/Groups C].
// A row gives what it would give alone, with the length that it would then have.
func (c Conv) Transposed1D(s *Scope, x, filter Tensor, extra int) Tensor {
	if x.Rank() != 3 || filter.Rank() != 3 || filter.Dim(2) != x.Dim(2) {
		ir.Failf("got input of shape %v and a filter of shape %v, want [batch, time, channels] and [kernel, filters, channels]", x, filter)
	}
	q, along := s.Sequence(x), c.sliding(filter.Dim(0))
	if q.Padded() {
		x = q.zeroPadding(x)
	}
	y := c.transposed(wrap(asImages(x)), wrap(filter.node().Reshape(filter.node().Shape.Padded(4))), oneRow, along, 0, extra)
	y = asSequences(y.node()).with(x.leadingAxes())
	switch added := y.Dim(1) - x.Dim(1)*along.Stride; {
	case !q.Padded():
		return y
	case along.Stride == 1:
		return y.retimed(y.axes(), y.axes().line.shifted(added))
	default: // A timeline cannot multiply lengths that it has rounded.
		return s.WithLengths(y, q.Lengths.Times(float64(along.Stride)).Plus(float64(added)))
	}
}

func (c Conv) transposed(x, filter Tensor, h, w ir.Sliding, extraRows, extraColumns int) Tensor {
	size := func(s ir.Sliding, in, extra int) int {
		if s.Same && extra > 0 || extra >= max(s.Stride, s.Dilation) {
			ir.Failf(`got an output_padding of %d, want less than the stride or the dilation, and 0 with padding = "same"`, extra)
		}
		if s.Same {
			return in * s.Stride
		}
		out := (in-1)*s.Stride + s.Span() - s.Before - s.After + extra
		if out < 1 {
			ir.Failf("a padding of %d leaves nothing of the output for an axis of %d", s.Before, in)
		}
		return out
	}
	result := ir.Shape{x.Dim(0), size(h, x.Dim(1), extraRows), size(w, x.Dim(2), extraColumns), filter.Dim(2) * max(c.Groups, 1)}
	window := c.window(result, x.Dim(3), h, w)
	window.H.Out, window.W.Out = x.Dim(1), x.Dim(2) // The extra positions may have made room for more.
	return apply(ir.ConvInputGrad{Window: window, Precision: x.precision(), Forward: true}, x, filter)
}

// oneRow is the window down the images that asImages makes.
var oneRow = ir.Sliding{Size: 1, Stride: 1}

// asImages makes images [B 1 T C] of sequences [B T C].
func asImages(x Tensor) *ir.Node { return x.node().Reshape(ir.Shape{x.Dim(0), 1, x.Dim(1), x.Dim(2)}) }

// asSequences is the inverse of asImages.
func asSequences(y *ir.Node) Tensor {
	return wrap(y.Reshape(ir.Shape{y.Shape[0], y.Shape[2], y.Shape[3]}))
}

// zeroPadding returns x [B T C] with zeros at its padding.
func (q *Sequence) zeroPadding(x Tensor) Tensor {
	return Where(q.Mask(x).Reshape(x.Dim(0), x.Dim(1), 1), x, x.Const(0))
}

func (c Conv) sliding(size int) ir.Sliding {
	n := c.Padding.eachSide()
	return ir.Sliding{Size: size, Stride: cmp.Or(c.Stride, 1), Dilation: c.Dilation, Same: c.Padding == Same, Before: n, After: n}
}

// maxPadding is the most zeros around one image, which a device may store with it.
const maxPadding = 1 << 28

// window lays a filter over images.
func (c Conv) window(images ir.Shape, filters int, h, w ir.Sliding) ir.Window {
	window := ir.NewWindow(images, h, w)
	window.Groups = max(c.Groups, 1)
	if images[3]%window.Groups != 0 || filters%window.Groups != 0 {
		ir.Failf("got %d groups, want a divisor of the channels (%d) and of the filters (%d)", c.Groups, images[3], filters)
	}
	// In floats, since the product may overflow.
	if area := float64(window.H.Padded()) * float64(window.W.Padded()); (area-float64(images[1]*images[2]))*float64(images[3]) > maxPadding {
		ir.Failf("images of shape %v would be padded to %d×%d, with more than %d zeros each; lower the dilation or the padding",
			images, window.H.Padded(), window.W.Padded(), maxPadding)
	}
	return window
}

func (c Conv) correlate(x, filter *ir.Node, h, w ir.Sliding) *ir.Node {
	filters := filter.Shape.Last()
	window := c.window(x.Shape, filters, h, w)
	if channels := x.Shape.Last(); channels > 1 && channels == window.Groups && filters > channels && filter.Shape[2] == 1 {
		// A copy of its channel for each filter lets the depthwise kernels do the work.
		pixels := x.Shape.Leading()
		x = x.Reshape(append(pixels, channels, 1)).BroadcastTo(append(pixels, channels, filters/channels)).Reshape(append(pixels, filters))
		window.Groups = filters
	}
	return ir.Apply(ir.Conv{Window: window, Precision: x.Graph().Precision}, x, filter)
}
