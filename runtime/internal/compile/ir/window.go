package ir

// A Slide is how a window moves along one axis of an image.
type Slide struct {
	In, Out      int // positions in the input and in the output
	Size, Stride int
	Before       int // padding ahead of the input
}

// NewSlide lays a window over in positions. With same, it pads so that there
// are ⌈in/stride⌉ outputs, and puts the odd position of padding at the end.
func NewSlide(in, size, stride int, same bool) Slide {
	Shape{size, stride}.check()
	s := Slide{In: in, Size: size, Stride: stride}
	if same {
		s.Out = (in + stride - 1) / stride
		s.Before = max((s.Out-1)*stride+size-in, 0) / 2
	} else if size <= in {
		s.Out = (in-size)/stride + 1
	}
	return s
}

// Padded returns the length of the input with its padding.
func (s Slide) Padded() int { return max(s.Before+s.In, (s.Out-1)*s.Stride+s.Size) }

// Source returns the input position under tap of the window at output position
// out. It may lie in the padding.
func (s Slide) Source(out, tap int) int { return out*s.Stride + tap - s.Before }

// Inside returns the range of output positions at which tap is on the input.
func (s Slide) Inside(tap int) (from, to int) {
	from = (max(s.Before-tap, 0) + s.Stride - 1) / s.Stride
	to = min((max(s.In+s.Before-tap, 0)+s.Stride-1)/s.Stride, s.Out)
	return from, max(from, to)
}

// Covering returns the range of output positions whose windows cover an input position.
func (s Slide) Covering(in int) (from, to int) {
	from = (max(in+s.Before-s.Size+1, 0) + s.Stride - 1) / s.Stride
	return from, max(from, min((in+s.Before)/s.Stride+1, s.Out))
}

// A Window slides over images of shape [batch, height, width, channels].
type Window struct{ H, W Slide }

// NewWindow lays a window of the given height and width over images.
func NewWindow(images Shape, size, stride [2]int, same bool) Window {
	if len(images) != 4 {
		Failf("got input of shape %v, want images: [batch, height, width, channels]", images)
	}
	w := Window{NewSlide(images[1], size[0], stride[0], same), NewSlide(images[2], size[1], stride[1], same)}
	if w.H.Out == 0 || w.W.Out == 0 {
		Failf(`a %d×%d window does not fit in %d×%d images; make it smaller, or set padding = "same"`,
			size[0], size[1], images[1], images[2])
	}
	return w
}

// Taps returns the number of positions in the window.
func (w Window) Taps() int { return w.H.Size * w.W.Size }

func (w Window) input(batch, channels int) Shape  { return Shape{batch, w.H.In, w.W.In, channels} }
func (w Window) output(batch, channels int) Shape { return Shape{batch, w.H.Out, w.W.Out, channels} }
