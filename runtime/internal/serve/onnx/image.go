package onnx

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// ONNX wants channels before height and width. Runtimes cancel the transposes between layers.

func (t *translation) channelsFirst(images *ir.Node) string {
	return t.transpose(t.value(images), 0, 3, 1, 2)
}

func (t *translation) channelsLast(images string) string { return t.transpose(images, 0, 2, 3, 1) }

// filter turns [KH KW C F] into [F C KH KW].
func (t *translation) filter(w *ir.Node) string { return t.transpose(t.value(w), 3, 2, 0, 1) }

func padded(kind string, w ir.Window) operator {
	after := func(s ir.Slide) int { return s.Padded() - s.Before - s.In }
	return onnxOp(kind).withList("pads", w.H.Before, w.W.Before, after(w.H), after(w.W))
}

func sliding(kind string, w ir.Window) operator {
	return padded(kind, w).withList("kernel_shape", w.H.Size, w.W.Size).withList("strides", w.H.Stride, w.W.Stride)
}

func convolving(kind string, w ir.Window) operator {
	return sliding(kind, w).withList("dilations", w.H.Dilation, w.W.Dilation).with("group", w.Groups)
}

func (t *translation) conv(w ir.Window, x, filter *ir.Node) string {
	return t.channelsLast(t.apply(convolving("Conv", w), t.channelsFirst(x), t.filter(filter)))
}

func (t *translation) convInputGrad(w ir.Window, dy, filter *ir.Node) string {
	unreached := func(s ir.Slide) int { return s.Padded() - s.Reach() }
	op := convolving("ConvTranspose", w).withList("output_padding", unreached(w.H), unreached(w.W))
	return t.channelsLast(t.apply(op, t.channelsFirst(dy), t.filter(filter)))
}

// convFilterGrad slides dy over x, with the samples in the place of channels.
func (t *translation) convFilterGrad(w ir.Window, x, dy *ir.Node) string {
	if w.Groups > 1 {
		t.refuse("ONNX has nothing like the gradient of a grouped convolution's filter")
	}
	op := padded("Conv", w).withList("dilations", w.H.Stride, w.W.Stride).withList("strides", w.H.Dilation, w.W.Dilation)
	all := t.apply(op, t.transpose(t.value(x), 3, 0, 1, 2), t.transpose(t.value(dy), 3, 0, 1, 2))
	return t.call("Slice", t.transpose(all, 2, 3, 0, 1), t.ints(0, 0), t.ints(w.H.Size, w.W.Size))
}

func (t *translation) pool(op ir.Pool, x *ir.Node) string {
	if op.With == ir.Max {
		return t.channelsLast(t.apply(sliding("MaxPool", op.Window), t.channelsFirst(x)))
	}
	means := t.apply(sliding("AveragePool", op.Window).with("count_include_pad", 1), t.channelsFirst(x))
	return t.times(t.channelsLast(means), float32(op.Taps()))
}
