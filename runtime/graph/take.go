package graph

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Literal returns a tensor of the given values, in x's graph. The last axis runs fastest.
func (x Tensor) Literal(values []float32, shape ...int) Tensor {
	return wrap(x.node().Graph().Add(&ir.Literal{Shape: slices.Clone(shape), Values: slices.Clone(values)}))
}

// Vector returns constants for the last axis of x. One alone is a scalar, and so fits any width.
func (x Tensor) Vector(values []float64) Tensor {
	if len(values) == 1 {
		return x.Const(values[0])
	}
	narrow := make([]float32, len(values))
	for i, v := range values {
		narrow[i] = float32(v)
	}
	return x.Literal(narrow, len(narrow))
}

// Take returns the positions along an axis that ids name, with the axes of ids in that
// axis's place. An id out of range gives NaN. The rows of a sequence bring their lengths along.
func (x Tensor) Take(axis int, ids Tensor) Tensor {
	shape := x.node().Shape
	axis = shape.Axis(axis)
	outer, n, inner := shape[:axis].Size(), shape[axis], shape[axis+1:].Size()
	if n > ir.MaxID {
		ir.Failf("cannot index %d positions of a tensor of shape %v, which is more than the limit of %d", n, x, ir.MaxID)
	}
	var y *ir.Node
	if inner == 1 && outer > 1 {
		y = ir.Apply(ir.Take{}, x.node().Reshape(ir.Shape{outer, n}), ids.node().Reshape(ir.Shape{ids.Size()}).BroadcastTo(ir.Shape{outer, ids.Size()}))
	} else {
		table := x.node().Reshape(ir.Shape{outer, n, inner}).Transpose(1, 0, 2).Reshape(ir.Shape{n, outer * inner})
		y = ir.Apply(ir.Gather{}, table, ids.node()).Reshape(ir.Shape{ids.Size(), outer, inner}).Transpose(1, 0, 2)
	}
	return wrap(y.Reshape(slices.Concat(shape[:axis], ids.node().Shape, shape[axis+1:]))).with(x.takenAxes(axis, ids))
}

// Stride returns the first position along an axis, and each that is a multiple of step further on.
func (x Tensor) Stride(axis, step int) Tensor {
	axis = x.node().Shape.Axis(axis)
	y, a := x.Take(axis, x.Iota((x.Dim(axis)-1)/step+1).Times(float64(step))), x.axes()
	if axis != a.paddedAxis() {
		return y
	}
	a.line = a.line.scaled(1, step)
	return y.with(a)
}

// takenAxes returns the roles of the result of Take.
func (x Tensor) takenAxes(axis int, ids Tensor) axes {
	a, role := x.axes().reordered(axis), x.Role(axis)
	if q := a.source; role == BatchAxis && ids.Rank() == 1 && !q.full && q.rows(0) == x.Dim(axis) && q.Decoding == nil {
		a.source = q.takeRows(ids.with(axes{}))
		return a
	}
	if ids.Rank() != 1 || role == BatchAxis|TimeAxis {
		a = a.clearing(1 << axis)
	}
	a = a.moved(func(i int) axisSet {
		if i > axis {
			i += ids.Rank() - 1
		}
		return 1 << i
	})
	all := a.merged(ids.axes().moved(func(i int) axisSet { return 1 << (axis + i) }))
	all.vocabulary = a.vocabulary
	return all
}

// takeRows returns the sequence of the rows that ids name.
func (q *Sequence) takeRows(ids Tensor) *Sequence {
	take := func(x Tensor) Tensor { return x.with(axes{}).Take(0, ids) }
	taken := q.derived()
	taken.Continues, taken.basis, taken.Lengths = nil, nil, take(q.Lengths)
	// The NaN of an id out of range must not reach a kernel as a length.
	taken.Lengths = elementwise(ir.Gate, taken.Lengths, taken.Lengths)
	if q.positions != (Tensor{}) && q.positions.Rank() == 2 {
		taken.positions = take(q.positions)
	}
	return taken
}

// TakeAlong picks, from each line of x along an axis, the elements that the same line of ids
// names. The other axes of the two broadcast. An id out of range gives NaN.
func (x Tensor) TakeAlong(axis int, ids Tensor) Tensor {
	if x.Rank() != ids.Rank() {
		ir.Failf("got ids of shape %v for a tensor of shape %v, want as many axes", ids, x)
	}
	axis = x.node().Shape.Axis(axis)
	stretched := func(a, to Tensor) Tensor {
		shape := a.Shape()
		for i, size := range shape {
			if i != axis && size == 1 {
				shape[i] = to.Dim(i)
			} else if i != axis && to.Dim(i) != 1 && to.Dim(i) != size {
				ir.Failf("got ids of shape %v for a tensor of shape %v, want them to differ only along axis %d", ids, x, axis)
			}
		}
		return a.BroadcastTo(shape...)
	}
	from, at := stretched(x, ids), stretched(ids, x)
	all := from.axes().merged(at.axes()).reordered(axis)
	all.vocabulary = x.axes().vocabulary
	return alongLast(ir.Take{}, axis, from, at).with(all)
}

// ArgSort returns the first keep of the indices that sort x along an axis. Equal
// elements stay in their order, and NaN is larger than every number.
func (x Tensor) ArgSort(axis int, descending bool, keep int) Tensor {
	return alongLast(ir.ArgSort{Descending: descending, Keep: keep}, x.node().Shape.Axis(axis), x).with(x.axes().values().reordered(x.node().Shape.Axis(axis)))
}

// alongLast applies an op that works along the last axis to another one.
func alongLast(op ir.Op, axis int, operands ...Tensor) Tensor {
	swap := make([]int, operands[0].Rank())
	for i := range swap {
		swap[i] = i
	}
	swap[axis], swap[len(swap)-1] = len(swap)-1, axis
	in := nodes(operands)
	for i, n := range in {
		in[i] = n.Transpose(swap...)
	}
	return wrap(ir.Apply(op, in...).Transpose(swap...))
}
