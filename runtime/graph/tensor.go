package graph

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Tensor is a symbolic array of float32. Class ids are floats too. A tensor that
// was made from a sequence knows that sequence, and which of its axes is the time.
type Tensor ir.Value

func wrap(n *ir.Node) Tensor    { return Tensor(ir.ValueOf(n)) }
func (x Tensor) node() *ir.Node { return ir.Value(x).Node() }

// Shape returns the dimensions.
func (x Tensor) Shape() []int { return slices.Clone(x.node().Shape) }

// Rank returns the number of axes.
func (x Tensor) Rank() int { return len(x.node().Shape) }

// Size returns the number of elements.
func (x Tensor) Size() int { return x.node().Shape.Size() }

// Dim returns the size of an axis, where -1 is the last.
func (x Tensor) Dim(axis int) int {
	shape := x.node().Shape
	return shape[shape.Axis(axis)]
}

// String returns the shape, as in "[256, 10]".
func (x Tensor) String() string { return x.node().Shape.String() }

// Iota returns the vector 0, 1, …, n-1, in x's graph.
func (x Tensor) Iota(n int) Tensor { return wrap(x.node().Graph().Add(ir.Iota{N: n})) }

// Zeros returns a tensor of zeros, in x's graph.
func (x Tensor) Zeros(shape ...int) Tensor { return x.Const(0).BroadcastTo(shape...) }

// Reshape returns the same elements in another shape.
func (x Tensor) Reshape(shape ...int) Tensor {
	return wrap(x.node().Reshape(slices.Clone(shape))).reshaping(x)
}

// BroadcastTo stretches x to a shape, by NumPy's rule.
func (x Tensor) BroadcastTo(shape ...int) Tensor {
	return wrap(x.node().BroadcastTo(slices.Clone(shape))).combining(x).withIDsOf(x)
}

// Transpose makes axis order[i] of x its axis i, where -1 is the last. With no order, it reverses the axes.
func (x Tensor) Transpose(order ...int) Tensor {
	var axes []int
	for _, axis := range order {
		axes = append(axes, x.node().Shape.Axis(axis))
	}
	if len(order) == 0 {
		for axis := range slices.Backward(x.node().Shape) {
			axes = append(axes, axis)
		}
	}
	return wrap(x.node().Transpose(axes...)).with(x.axes().moved(func(axis int) axisSet {
		return 1 << slices.Index(axes, axis)
	}))
}

// Slice returns the positions [from, to) along an axis.
func (x Tensor) Slice(axis, from, to int) Tensor {
	axis = x.node().Shape.Axis(axis)
	return apply(ir.Slice{Axis: axis, From: from, To: to}, x).slicing(x, axis, from)
}

// Trim drops positions from both ends of an axis. Along the time of a padded
// sequence each row loses its own last ones, wherever its padding begins.
func (x Tensor) Trim(axis, first, last int) Tensor {
	axis = x.node().Shape.Axis(axis)
	y, whole := x.Slice(axis, first, x.Dim(axis)-last), x.axes()
	if axis != whole.paddedAxis() {
		return y
	}
	return y.retimed(y.axes(), whole.line.shifted(-first-last))
}

// Concat joins tensors along an axis. Their other axes must be equal.
func Concat(axis int, parts ...Tensor) Tensor {
	y := wrap(ir.Concat(axis, nodes(parts)...))
	return y.concatenating(y.node().Shape.Axis(axis), parts)
}

// StopGradient returns x as a constant, through which no gradient flows.
func (x Tensor) StopGradient() Tensor { return apply(ir.StopGradient{}, x).with(x.axes()) }

// Sum adds along the given axes, or all if there are none, and drops them.
func (x Tensor) Sum(axes ...int) Tensor { return x.reduce(ir.Add, axes) }

// Max takes the largest along the given axes, or all if there are none, and drops them.
func (x Tensor) Max(axes ...int) Tensor { return x.reduce(ir.Max, axes) }

// Mean averages along the given axes, or all if there are none, and drops them.
func (x Tensor) Mean(axes ...int) Tensor {
	sum := x.Sum(axes...)
	return sum.Times(float64(sum.Size()) / float64(x.Size()))
}

// CumSum returns the running sums along an axis.
func (x Tensor) CumSum(axis int) Tensor {
	return apply(ir.CumSum{Axis: x.node().Shape.Axis(axis)}, x).with(x.axes().values())
}

// SumSquares returns the scalar Σ x².
func (x Tensor) SumSquares() Tensor { return apply(ir.SumSquares{}, x) }

// ArgMax returns the index of the first largest element along the last axis.
func (x Tensor) ArgMax() Tensor { return apply(ir.ArgMax{}, x).with(x.leadingAxes()) }

func (x Tensor) reduce(with ir.Func, axes []int) Tensor {
	shape := x.node().Shape
	folded := slices.Repeat([]bool{len(axes) == 0}, len(shape))
	for _, axis := range axes {
		folded[shape.Axis(axis)] = true
	}
	var ones, rest ir.Shape
	for i, size := range shape {
		if folded[i] {
			ones = append(ones, 1)
		} else {
			ones, rest = append(ones, size), append(rest, size)
		}
	}
	a := x.axes().values()
	for i := range slices.Backward(folded) {
		if folded[i] {
			a = a.without(i)
		}
	}
	return wrap(x.node().ReduceTo(with, ones).Reshape(rest)).with(a)
}

func apply(op ir.Op, inputs ...Tensor) Tensor { return wrap(ir.Apply(op, nodes(inputs)...)) }

func nodes(tensors []Tensor) []*ir.Node {
	all := make([]*ir.Node, len(tensors))
	for i, t := range tensors {
		all[i] = t.node()
	}
	return all
}
