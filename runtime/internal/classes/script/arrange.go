package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
)

var creating = table{
	{"constant", "value", "A number as a scalar, or nested lists of numbers as a tensor.", func(c *call) starlark.Value {
		if !isList(c.args["value"]) {
			return c.wrap(c.scope.Const(c.number("value")))
		}
		values, shape := c.numbers(c.args["value"])
		return c.wrap(c.input.Literal(values, shape...))
	}},
	{"zeros", "shape", "A tensor of zeros.", func(c *call) starlark.Value {
		return c.wrap(c.input.Zeros(c.held(c.ints("shape"))...))
	}},
	{"ones", "shape", "A tensor of ones.", func(c *call) starlark.Value {
		return c.wrap(c.scope.Const(1).BroadcastTo(c.held(c.ints("shape"))...))
	}},
	{"arange", "n", "The vector 0, 1, …, n - 1.", func(c *call) starlark.Value {
		return c.wrap(c.arange(c.count("n")))
	}},
	{"linspace", "start, stop, n", "n evenly spaced numbers, of which the first is start and the last is stop.", func(c *call) starlark.Value {
		n := c.count("n")
		along := c.arange(n).Div(c.scope.Const(float64(max(n-1, 1))))
		return c.wrap(along.Neg().Plus(1).Times(c.number("start")).Add(along.Times(c.number("stop"))))
	}},
	{"eye", "n", "The identity matrix [n n].", func(c *call) starlark.Value {
		i := c.arange(c.count("n"))
		return c.wrap(unsqueeze(i, 1).Equal(i))
	}},
	{"one_hot", "ids, n", "For each id, a vector of n with 1 at that index and 0 elsewhere.", func(c *call) starlark.Value {
		ids := c.tensor("ids")
		return c.wrap(unsqueeze(ids, -1).Equal(ids.Iota(c.count("n"))))
	}},
}

// maxLiteral bounds a constant that is written as lists. The GPU has it in a kernel's source.
const maxLiteral = 1 << 18

// numbers flattens nested lists. Their shape is that of the first of each.
func (c *call) numbers(v starlark.Value) (values []float32, shape []int) {
	for first, size := v, 1; isList(first); first = first.(starlark.Indexable).Index(0) {
		n := starlark.Len(first)
		if n < 1 || n > maxLiteral/size || len(shape) == maxRank {
			c.failf("got %s, want lists that hold from 1 to %d numbers in all, nested at most %d deep", spell(v), maxLiteral, maxRank)
		}
		shape, size = append(shape, n), size*n
	}
	var flatten func(item starlark.Value, shape []int)
	flatten = func(item starlark.Value, shape []int) {
		number, isNumber := starlark.AsFloat(item)
		switch {
		case len(shape) == 0 && isNumber:
			values = append(values, float32(number))
		case len(shape) == 0:
			c.failf("got %s in a list, want a number; to join tensors, write nn.stack(tensors)", spell(item))
		case !isList(item) || starlark.Len(item) != shape[0]:
			c.failf("got %s among lists of %d, want them all of one length", spell(item), shape[0])
		default:
			for i := range shape[0] {
				flatten(item.(starlark.Indexable).Index(i), shape[1:])
			}
		}
	}
	flatten(v, shape)
	return values, shape
}

// isList reports whether v is a list, a tuple, a range or the like.
func isList(v starlark.Value) bool {
	_, indexable := v.(starlark.Indexable)
	_, iterable := v.(starlark.Iterable)
	return indexable && iterable
}

var arranging = table{
	{"unsqueeze", "x, axis", "x with a new axis of size 1.", func(c *call) starlark.Value {
		return c.wrap(unsqueeze(c.tensor("x"), c.int("axis")))
	}},
	{"squeeze", "x, axis", "x without an axis of size 1.", func(c *call) starlark.Value {
		x := c.tensor("x")
		if x.Dim(c.int("axis")) != 1 {
			c.refuse("axis", "one of size 1 in shape "+x.String())
		}
		return c.wrap(squeeze(x, c.int("axis")))
	}},
	{"stack", "tensors, axis = 0", "A list of tensors of one shape, along a new axis.", func(c *call) starlark.Value {
		parts, axis := c.tensors("tensors"), c.int("axis")
		for i, part := range slices.Backward(parts) {
			if !node(part).Shape.Equal(parts[0].Shape()) {
				c.failf("got tensors of shapes %v and %v, want one shape", parts[0], part)
			}
			parts[i] = unsqueeze(part, axis)
		}
		return c.wrap(graph.Concat(axis, parts...))
	}},
	{"split", "x, parts, axis = -1", "A tuple of so many equal parts along an axis, or of parts with a list of sizes.", split},
	{"pad", "x, widths, value = 0", "x with value around it. widths has a pair (before, after) for each axis.", pad},
	{"flip", "x, axis", "x reversed along an axis.", func(c *call) starlark.Value {
		x, axis := c.tensor("x"), c.int("axis")
		return c.wrap(c.stride(c.along(x, axis), axis, span{start: x.Dim(axis) - 1, end: -1, step: -1}))
	}},
	{"roll", "x, shift, axis", "x moved along an axis, so that what leaves one end comes in at the other. shift may be a scalar tensor.", func(c *call) starlark.Value {
		x, axis, shift := c.tensor("x"), c.int("axis"), c.tensor("shift")
		if shift.Rank() > 0 {
			c.refuse("shift", "a scalar")
		}
		n := x.Dim(axis)
		return c.wrap(c.along(x, axis).Take(axis, remainder(x.Iota(n).Sub(shift), x.Const(float64(n)))))
	}},
	{"repeat", "x, repeats, axis", "x with each position along an axis repeated in place, as in 0, 0, 1, 1.", repeat},
	triangle("tril", "The matrices in the last two axes, with zeros above a diagonal. The main one is 0, and those above it count up.", graph.Tensor.Greater),
	triangle("triu", "Likewise, with zeros below a diagonal.", func(offset, k graph.Tensor) graph.Tensor { return k.Greater(offset) }),
}

// unsqueeze counts a negative axis from the end of the result.
func unsqueeze(x graph.Tensor, axis int) graph.Tensor {
	shape := x.Shape()
	return x.Reshape(slices.Insert(shape, node(x).Shape.Padded(len(shape)+1).Axis(axis), 1)...)
}

func squeeze(x graph.Tensor, axis int) graph.Tensor {
	axis = node(x).Shape.Axis(axis)
	return x.Reshape(slices.Delete(x.Shape(), axis, axis+1)...)
}

func split(c *call) starlark.Value {
	x, axis := c.tensor("x"), c.int("axis")
	n := x.Dim(axis)
	want := fmt.Sprintf("a number that divides %d, or a list of sizes that add up to it", n)
	var sizes []starlark.Value
	if isList(c.args["parts"]) {
		sizes = c.items("parts", want)
	} else if parts := c.count("parts"); parts <= maxNodes {
		sizes = slices.Repeat([]starlark.Value{starlark.MakeInt(n / parts)}, parts)
	}
	var parts starlark.Tuple
	x, from := c.along(x, axis), 0
	for _, v := range sizes {
		size, err := starlark.AsInt32(v)
		if err != nil || size < 1 || from+size > n {
			c.refuse("parts", want)
		}
		parts, from = append(parts, c.wrap(c.stride(x, axis, span{start: from, end: from + size, step: 1}))), from+size
	}
	if from != n {
		c.refuse("parts", want)
	}
	return parts
}

func pad(c *call) starlark.Value {
	x, value := c.tensor("x"), c.tensor("value")
	want := fmt.Sprintf("a pair of ints of at least 0, (before, after), for each axis of shape %v", x)
	pairs := c.items("widths", want)
	if len(pairs) != x.Rank() {
		c.refuse("widths", want)
	}
	for axis, pair := range pairs {
		if !isList(pair) || starlark.Len(pair) != 2 {
			c.refuse("widths", want)
		}
		border := func(side int) []graph.Tensor {
			width, err := starlark.AsInt32(pair.(starlark.Indexable).Index(side))
			if err != nil || width < 0 {
				c.refuse("widths", want)
			}
			if width == 0 {
				return nil
			}
			return []graph.Tensor{value.BroadcastTo(slices.Replace(x.Shape(), axis, axis+1, width)...)}
		}
		if before, after := border(0), border(1); before != nil || after != nil {
			x = graph.Concat(axis, slices.Concat(before, []graph.Tensor{c.along(x, axis)}, after)...)
		}
	}
	return c.wrap(x)
}

func repeat(c *call) starlark.Value {
	x, repeats := c.tensor("x"), c.count("repeats")
	axis := node(x).Shape.Axis(c.int("axis"))
	x, n := c.along(x, axis), x.Dim(axis)*repeats
	if x.Role(axis) == graph.BatchAxis { // Take brings the rows' lengths along.
		return c.wrap(x.Take(axis, floorDiv(x.Iota(n), x.Const(float64(repeats)))))
	}
	copies := unsqueeze(x, axis+1).BroadcastTo(slices.Insert(x.Shape(), axis+1, repeats)...)
	return c.wrap(copies.Reshape(slices.Replace(x.Shape(), axis, axis+1, n)...))
}

// triangle clears the elements of which outside holds, given their column less their row.
func triangle(name, doc string, outside func(offset, diagonal graph.Tensor) graph.Tensor) function {
	return function{name, "x, diagonal = 0", doc, func(c *call) starlark.Value {
		x := c.along(c.ranked("x", 2), -2, -1)
		offset := c.arange(x.Dim(-1)).Sub(unsqueeze(c.arange(x.Dim(-2)), 1))
		return c.wrap(graph.Where(outside(offset, x.Const(float64(c.int("diagonal")))), x.Const(0), x))
	}}
}
