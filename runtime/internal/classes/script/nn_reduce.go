package script

import (
	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
)

var reductions = table{
	reduction("sum", "The sum along an axis, a list of axes, or all. keepdims leaves them there, with size 1.", graph.Tensor.Sum),
	reduction("mean", "The mean, along axes as for sum.", graph.Tensor.Mean),
	reduction("max", "The largest element, along axes as for sum.", graph.Tensor.Max),
	reduction("min", "The smallest element, along axes as for sum.", func(x graph.Tensor, axes ...int) graph.Tensor { return x.Neg().Max(axes...).Neg() }),
	{"argmax", "x", "The index of the first largest element along the last axis.", func(c *call) starlark.Value {
		return c.wrap(c.along(c.ranked("x", 1), -1).ArgMax())
	}},
	alongAxis("softmax", "exp(x), scaled to add up to 1 along an axis.", graph.Tensor.Softmax),
	alongAxis("log_softmax", "The logarithm of the softmax, without its overflow.", graph.Tensor.LogSoftmax),
}

func reduction(name, doc string, reduce func(x graph.Tensor, axes ...int) graph.Tensor) function {
	return function{name, "x, axis = None, keepdims = False", doc, func(c *call) starlark.Value {
		x, keep := c.tensor("x"), c.bool("keepdims")
		axes := c.axes(x)
		if len(axes) == 0 {
			return c.wrap(x)
		}
		y := reduce(c.along(x, axes...), axes...)
		if keep {
			shape := x.Shape()
			for _, axis := range axes {
				shape[node(x).Shape.Axis(axis)] = 1
			}
			y = y.Reshape(shape...)
		}
		return c.wrap(y)
	}}
}

// axes reads the argument axis, which is None for all those of x, an int, or a list.
func (c *call) axes(x graph.Tensor) (axes []int) {
	switch c.args["axis"].(type) {
	case starlark.NoneType:
		for axis := range x.Rank() {
			axes = append(axes, axis)
		}
		return axes
	case starlark.Sequence:
		return c.ints("axis")
	}
	return []int{c.int("axis")}
}

func alongAxis(name, doc string, f func(x graph.Tensor, axis int) graph.Tensor) function {
	return function{name, "x, axis = -1", doc, func(c *call) starlark.Value {
		axis := c.int("axis")
		return c.wrap(f(c.along(c.tensor("x"), axis), axis))
	}}
}
