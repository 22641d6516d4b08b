package ir

// The three ops here are each other's derivatives. They relate images x
// [B H W C], a filter w [KH KW C/Groups F] and outputs y [B OH OW F].

// Conv is the cross-correlation of x with w.
type Conv struct {
	Window
	Precision
	Epilogue
}

func (Conv) Name() string { return "conv" }

func (op Conv) Infer(in []Shape) []Shape {
	x, w := in[0], in[1]
	if want := (Shape{op.H.Size, op.W.Size, x.Last() / op.Groups, w.Last()}); !w.Equal(want) {
		Failf("got a filter of shape %v for images of shape %v, want %v", w, x, want)
	}
	return []Shape{op.output(x[0], w.Last())}
}

func (Conv) FLOPs(in []Shape, y Shape) int64 { return convFLOPs(in[1], y) }

func (op Conv) pullbacks(n *Node) []pullback {
	x, w := n.Inputs[0], n.Inputs[1]
	return []pullback{
		func(dy *Node) *Node { return Apply(ConvInputGrad{Window: op.Window, Precision: op.Precision}, dy, w) },
		func(dy *Node) *Node { return Apply(ConvFilterGrad{op.Window, op.Precision}, x, dy) },
	}
}

func (Conv) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

// ConvInputGrad maps (dy, w) to dx.
type ConvInputGrad struct {
	Window
	Precision
	// Forward marks a transposed convolution. As a part of the forward pass, it must give
	// a sample the same bits whatever the rest of the batch holds.
	Forward bool
}

func (ConvInputGrad) Name() string { return "conv_input_grad" }
func (op ConvInputGrad) Infer(in []Shape) []Shape {
	return []Shape{op.input(in[0][0], in[1][2]*op.Groups)}
}
func (ConvInputGrad) FLOPs(in []Shape, _ Shape) int64 { return convFLOPs(in[1], in[0]) }

func (op ConvInputGrad) pullbacks(n *Node) []pullback {
	y, w := n.Inputs[0], n.Inputs[1]
	return []pullback{
		func(dx *Node) *Node { return Apply(Conv{Window: op.Window, Precision: op.Precision}, dx, w) },
		func(dx *Node) *Node { return Apply(ConvFilterGrad{op.Window, op.Precision}, dx, y) },
	}
}

func (ConvInputGrad) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

// ConvFilterGrad maps (x, dy) to dw.
type ConvFilterGrad struct {
	Window
	Precision
}

func (ConvFilterGrad) Name() string { return "conv_filter_grad" }

func (op ConvFilterGrad) Infer(in []Shape) []Shape {
	return []Shape{{op.H.Size, op.W.Size, in[0].Last() / op.Groups, in[1].Last()}}
}

func (ConvFilterGrad) FLOPs(in []Shape, w Shape) int64 { return convFLOPs(w, in[1]) }

func (op ConvFilterGrad) pullbacks(n *Node) []pullback {
	x, y := n.Inputs[0], n.Inputs[1]
	return []pullback{
		func(dw *Node) *Node { return Apply(ConvInputGrad{Window: op.Window, Precision: op.Precision}, y, dw) },
		func(dw *Node) *Node { return Apply(Conv{Window: op.Window, Precision: op.Precision}, x, dw) },
	}
}

func (ConvFilterGrad) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

func convFLOPs(w, y Shape) int64 { return 2 * int64(w.Size()) * int64(y.Leading().Size()) }
