package ir

// A Sliding is what is asked of a window along one axis, whatever the size of the input.
type Sliding struct {
	Size, Stride int
	Dilation     int // from one tap to the next; 0 means 1
	// Same pads so that there are ⌈in/stride⌉ outputs, with the odd position of padding at the end.
	Same          bool
	Before, After int // the padding otherwise
}

// Span returns how many positions lie from the window's first tap to its last.
func (s Sliding) Span() int { return (s.Size-1)*max(s.Dilation, 1) + 1 }

// over lays the window over in positions.
func (s Sliding) over(in int) Slide {
	Shape{s.Size, s.Stride}.check()
	slide := Slide{In: in, Size: s.Size, Stride: s.Stride, Dilation: max(s.Dilation, 1), Before: s.Before}
	if s.Same {
		slide.Out = (in + s.Stride - 1) / s.Stride
		slide.Before = max((slide.Out-1)*s.Stride+s.Span()-in, 0) / 2
	} else if room := s.Before + in + s.After - s.Span(); room >= 0 {
		slide.Out = room/s.Stride + 1
	}
	return slide
}

// A Slide is how a window moves along one axis of an image.
type Slide struct {
	In, Out      int // positions in the input and in the output
	Size, Stride int
	Dilation     int // from one tap to the next; a pool's is 1
	Before       int // padding ahead of the input
}

// Reach returns how many positions of the padded input lie up to the end of the last window.
func (s Slide) Reach() int { return s.Source(s.Out-1, s.Size-1) + s.Before + 1 }

// Padded returns the length of the input with its padding.
func (s Slide) Padded() int { return max(s.Before+s.In, s.Reach()) }

// Source returns the input position under tap of the window at output position
// out. It may lie in the padding.
func (s Slide) Source(out, tap int) int { return out*s.Stride + tap*s.Dilation - s.Before }

// Inside returns the range of output positions at which tap is on the input, without dilation.
func (s Slide) Inside(tap int) (from, to int) {
	from = (max(s.Before-tap, 0) + s.Stride - 1) / s.Stride
	to = min((max(s.In+s.Before-tap, 0)+s.Stride-1)/s.Stride, s.Out)
	return from, max(from, to)
}

// Covering returns the range of output positions whose windows cover an input position, without dilation.
func (s Slide) Covering(in int) (from, to int) {
	from = (max(in+s.Before-s.Size+1, 0) + s.Stride - 1) / s.Stride
	return from, max(from, min((in+s.Before)/s.Stride+1, s.Out))
}

// A Window slides over images of shape [batch, height, width, channels].
type Window struct {
	H, W Slide
	// Groups is how many equal parts a convolution splits its channels and its filters
	// into. Each part of the filters sees only its own part of the channels.
	Groups int
}

// NewWindow lays a window of one group over images.
func NewWindow(images Shape, h, w Sliding) Window {
	images.CheckImages()
	window := Window{h.over(images[1]), w.over(images[2]), 1}
	if window.H.Out == 0 || window.W.Out == 0 {
		Failf(`a %d×%d window does not fit in %d×%d images; make it smaller, or set padding = "same"`,
			h.Span(), w.Span(), images[1], images[2])
	}
	return window
}

// CheckImages fails unless s is the shape of a batch of images.
func (s Shape) CheckImages() {
	if len(s) != 4 {
		Failf("got input of shape %v, want images: [batch, height, width, channels]", s)
	}
}

// Grouped reports whether the window has several groups.
func (w Window) Grouped() bool { return w.Groups > 1 }

// Plain reports whether the window has one group and no dilation.
func (w Window) Plain() bool { return w.Groups == 1 && w.H.Dilation == 1 && w.W.Dilation == 1 }

// Depthwise reports whether each of so many channels is a group with one filter.
func (w Window) Depthwise(channels, filters int) bool {
	return w.Groups > 1 && w.Groups == channels && w.Groups == filters
}

// Taps returns the number of positions in the window.
func (w Window) Taps() int { return w.H.Size * w.W.Size }

func (w Window) input(batch, channels int) Shape  { return Shape{batch, w.H.In, w.W.In, channels} }
func (w Window) output(batch, channels int) Shape { return Shape{batch, w.H.Out, w.W.Out, channels} }
