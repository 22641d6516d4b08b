package script

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
)

var shaping = table{
	{"constant", "value", "A number as a scalar.", func(c *call) starlark.Value {
		return c.wrap(c.scope.Const(c.number("value")))
	}},
	{"zeros", "shape", "A tensor of zeros.", func(c *call) starlark.Value {
		return c.wrap(c.input.Zeros(c.ints("shape")...))
	}},
	{"arange", "n", "The vector 0, 1, …, n - 1.", func(c *call) starlark.Value {
		return c.wrap(c.along(c.input.Iota(c.count("n")), 0))
	}},
	{"one_hot", "ids, n", "For each id, a vector of n with 1 at that index and 0 elsewhere.", func(c *call) starlark.Value {
		ids := c.tensor("ids")
		return c.wrap(ids.Reshape(append(ids.Shape(), 1)...).Equal(ids.Iota(c.count("n"))))
	}},
	{"reshape", "x, shape", "The same elements in another shape, of which one size may be -1 for the rest.", reshape},
	{"broadcast_to", "x, shape", "x repeated to fill a shape.", func(c *call) starlark.Value {
		return c.wrap(c.tensor("x").BroadcastTo(c.ints("shape")...))
	}},
	{"transpose", "x, axes = None", "x with its axes in the given order, or reversed.", transpose},
	{"concat", "tensors, axis", "A list of tensors, joined along an axis.", func(c *call) starlark.Value {
		parts, axis := c.tensors("tensors"), c.int("axis")
		for i, part := range parts {
			parts[i] = c.along(part, axis)
		}
		return c.wrap(graph.Concat(axis, parts...))
	}},
	{"slice", "x, axis, start, stop = None", "The positions from start up to stop along an axis. Negative ones count from its end.", slice},
	{"gather", "table, ids", "The rows [… D] of a table [V D] that ids [...] name.", func(c *call) starlark.Value {
		return c.wrap(c.along(c.tensor("table"), 0).Gather(c.tensor("ids")))
	}},
}

func reshape(c *call) starlark.Value {
	x, shape := c.tensor("x"), c.ints("shape")
	if free := slices.Index(shape, -1); free >= 0 {
		rest := x.Size()
		for i, size := range shape {
			if i == free {
				continue
			}
			if size < 1 || rest%size != 0 {
				c.failf("cannot reshape %v to %s", x, spell(c.args["shape"]))
			}
			rest /= size
		}
		shape[free] = rest
	}
	return c.wrap(x.Reshape(shape...))
}

func transpose(c *call) starlark.Value {
	x := c.tensor("x")
	var order []int
	if c.given("axes") {
		order = c.ints("axes")
	} else {
		for axis := range x.Rank() {
			order = slices.Insert(order, 0, axis)
		}
	}
	for i, axis := range order {
		if node(x).Shape.Axis(axis) != i {
			x = c.along(x, axis)
		}
	}
	return c.wrap(x.Transpose(order...))
}

func slice(c *call) starlark.Value {
	x, axis := c.tensor("x"), c.int("axis")
	position := func(name string) int {
		i := c.int(name)
		if i < 0 {
			return i + x.Dim(axis)
		}
		return i
	}
	stop := x.Dim(axis)
	if c.given("stop") {
		stop = position("stop")
	}
	return c.wrap(c.along(x, axis).Slice(axis, position("start"), stop))
}
