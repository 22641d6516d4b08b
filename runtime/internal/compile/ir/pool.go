package ir

import (
	"math"
	"slices"
)

// lowest loses to every number, as -∞ does, but leaves no NaN in a difference.
const lowest = -math.MaxFloat32

// Pool folds each window of each channel with Add or Max. Padding takes no part.
type Pool struct {
	Window
	With Func
}

func (op Pool) Name() string                   { return "pool_" + op.With.Name() }
func (op Pool) Infer(in []Shape) []Shape       { return []Shape{op.output(in[0][0], in[0].Last())} }
func (op Pool) FLOPs(_ []Shape, y Shape) int64 { return int64(op.Taps()) * int64(y.Size()) }

func (op Pool) pullbacks(n *Node) []pullback {
	return []pullback{func(dy *Node) *Node {
		if op.With == Add {
			return Apply(PoolGrad(op), dy)
		}
		return Apply(PoolGrad(op), dy, n.Inputs[0], n)
	}}
}

func (op Pool) expand(in []*Node) []*Node {
	x, c := in[0], in[0].graph.Const
	pad := func(images *Node) *Node { return op.W.pad(op.H.pad(images, 1), 2) }
	x = pad(x)
	if op.With == Max {
		x = Where.Of(pad(c(1).BroadcastTo(op.input(1, 1))), x, c(lowest))
	}
	var y *Node
	for i := range op.H.Size {
		rows := op.H.under(x, 1, i)
		for j := range op.W.Size {
			if tap := op.W.under(rows, 2, j); y == nil || op.With == Add {
				y = addOptional(y, tap)
			} else {
				y = Where.Of(Greater.Of(tap, y), tap, y) // Max would share a tie.
			}
		}
	}
	return []*Node{y}
}

// pad adds zeros along an axis: the padding, and enough for a whole stride after the last window.
func (s Slide) pad(x *Node, axis int) *Node {
	return Apply(&Place{axis, s.Padded() + s.Stride - 1, []int{s.Before}}, x)
}

// under returns what lies under one tap of each window, along an axis that pad has extended.
func (s Slide) under(x *Node, axis, tap int) *Node {
	out := x.Shape.resized(axis, s.Out)
	strides := Apply(Slice{axis, tap, tap + s.Out*s.Stride}, x).Reshape(slices.Insert(slices.Clone(out), axis+1, s.Stride))
	return Apply(Slice{axis + 1, 0, 1}, strides).Reshape(out)
}

// PoolGrad maps dy to dx. With Max it also reads the pool's input and result,
// and gives each window's gradient to its first largest element.
type PoolGrad struct {
	Window
	With Func
}

func (op PoolGrad) Name() string                    { return Pool(op).Name() + "_grad" }
func (op PoolGrad) Infer(in []Shape) []Shape        { return []Shape{op.input(in[0][0], in[0].Last())} }
func (op PoolGrad) FLOPs(in []Shape, _ Shape) int64 { return Pool(op).FLOPs(nil, in[0]) }

// expand is the backward pass of the pool's expansion, which is flat in the pool's input.
func (op PoolGrad) expand(in []*Node) []*Node {
	dy := in[0]
	x := dy.graph.Const(0).BroadcastTo(op.Infer(Shapes(in))[0])
	if op.With == Max {
		x = Apply(StopGradient{}, in[1])
	}
	return Cotangents(Pool(op).expand([]*Node{x}), []*Node{dy}, []*Node{x})
}
