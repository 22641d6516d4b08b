package graph

import (
	"math/bits"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Role says what an axis of a tensor runs over. A reshape can give one axis both roles.
type Role uint8

// The kinds of Role. An axis that has neither holds features.
const (
	BatchAxis Role = 1 << iota
	TimeAxis
)

// Role returns the role that an axis of x has in the sequence that x was made from.
func (x Tensor) Role(axis int) (role Role) {
	a, axis := x.axes(), x.node().Shape.Axis(axis)
	if a.batch.has(axis) {
		role |= BatchAxis
	}
	if a.time.has(axis) {
		role |= TimeAxis
	}
	return role
}

// An axisSet has a bit for each axis.
type axisSet uint64

const allAxes = ^axisSet(0)

func (s axisSet) has(axis int) bool { return s>>axis&1 == 1 }

// axes is what a tensor knows of itself besides its shape. Each op derives its
// result's from its operands', so none of this adds to the graph.
type axes struct {
	source      *Sequence // nil if the tensor was made from none
	steps       int       // the size that the source's time axis had
	line        timeline  // what has become of that axis
	firstRow    int       // the source's row that a slice of the batch begins with
	batch, time axisSet
	stepped     bool // the tensor is one time of the source; see Time.Of
	picked      bool // it was made from single times that were sliced out of the source
	vocabulary  int  // of token ids, or 0
}

func (x Tensor) axes() axes {
	a, _ := ir.Value(x).Axes().(axes)
	return a
}

func (x Tensor) with(a axes) Tensor {
	if a == (axes{}) {
		return wrap(x.node())
	}
	return Tensor(ir.Value(x).WithAxes(a))
}

// values is for the result of arithmetic, which no longer holds token ids.
func (a axes) values() axes {
	a.vocabulary = 0
	return a
}

// withIDsOf is for a result that only picks elements of its operands.
func (x Tensor) withIDsOf(operands ...Tensor) Tensor {
	a := x.axes()
	for _, operand := range operands {
		a.vocabulary = max(a.vocabulary, operand.axes().vocabulary)
	}
	return x.with(a)
}

// moved gives the roles of each axis to the axes that to returns for it.
func (a axes) moved(to func(axis int) axisSet) axes {
	move := func(from axisSet) (set axisSet) {
		for ; from != 0; from &= from - 1 {
			set |= to(bits.TrailingZeros64(uint64(from)))
		}
		return set
	}
	a.batch, a.time = move(a.batch), move(a.time)
	return a
}

func (a axes) clearing(set axisSet) axes {
	a.batch, a.time = a.batch&^set, a.time&^set
	return a
}

// without removes an axis, so that those after it move down.
func (a axes) without(gone int) axes {
	return a.clearing(1 << gone).moved(func(axis int) axisSet {
		if axis > gone {
			axis--
		}
		return 1 << axis
	})
}

// leadingAxes is for an op that replaces or removes the last axis.
func (x Tensor) leadingAxes() axes { return x.axes().values().clearing(1 << max(x.Rank()-1, 0)) }

// reshapedAxes gives each role to the new axes that step through the same elements.
func (x Tensor) reshapedAxes(to ir.Shape) axes {
	a, from := x.axes(), x.node().Shape
	if a.source == nil || from.Equal(to) {
		return a
	}
	// Sizes of 1 leave it open which axis is which, so [batch, time, …] is read as just that.
	if a.batch == 1 && (a.time == 1 || a.time == 1<<1) && len(to) >= 2 && to[0] == a.source.rows(to[0]) && to[1] == a.steps &&
		(a.time == 1<<1 && from[1] == a.steps || a.time == 1 && from[0] == to[0]*to[1]) {
		a.time = 1 << 1
		return a
	}
	return a.moved(func(axis int) (set axisSet) {
		if axis < len(to) && from[:axis+1].Equal(to[:axis+1]) {
			return 1 << axis
		}
		low, high := from[axis+1:].Size(), from[axis:].Size()
		for i := range to {
			if inner, outer := to[i+1:].Size(), to[i:].Size(); max(low, inner) < min(high, outer) || low == high && inner == low && outer == low {
				set |= 1 << i
			}
		}
		switch {
		case set != 0:
			return set
		case a.batch.has(axis) && len(to) > 0, a.steps == 1 && len(to) > 0:
			return 1 // The one row, or the one time, has merged into the first axis.
		}
		return 0 // One time of many has been picked out.
	})
}

// combining gives x, the result of an elementwise op, the roles of its operands.
func (x Tensor) combining(operands ...Tensor) Tensor { return x.joining(-1, operands) }

// joining is combining, for operands that were concatenated along an axis.
func (x Tensor) joining(along int, operands []Tensor) Tensor {
	var all axes
	var giver Tensor
	for _, operand := range operands {
		a := x.stretched(operand, along)
		if a.source == nil {
			continue
		}
		for axis, size := range x.node().Shape {
			if (all.time & a.time &^ a.batch).has(axis) && axis != along && size > 1 && !all.source.agrees(a.source) {
				ir.Failf("got two sequences with lengths of their own, of shapes %v and %v, which cannot be combined position by position; "+
					"attend from one to the other, pool them, or give both the same lengths", giver, operand)
			}
		}
		if all = all.merged(a); all.source == a.source {
			giver = operand
		}
	}
	return x.with(all)
}

// stretched returns an operand's roles on the axes of the result x. An axis that is broadcast loses its own.
func (x Tensor) stretched(operand Tensor, along int) axes {
	shift := x.Rank() - operand.Rank()
	return operand.axes().values().moved(func(axis int) axisSet {
		if axis != along && operand.Dim(axis) != x.Dim(axis+shift) {
			return 0
		}
		return 1 << (axis + shift)
	})
}

// merged returns the roles of a tensor that is made from two others. It follows one source.
func (a axes) merged(b axes) axes {
	if b.outranks(a) {
		a, b = b, a
	}
	if b.source != nil && a.source.root() == b.source.root() {
		if a.time&b.time != 0 && a.source.Lengths == b.source.Lengths {
			a.line = a.line.shorter(b.line)
		}
		a.time |= b.time
	}
	a.batch, a.stepped, a.picked = a.batch|b.batch, a.stepped || b.stepped, a.picked || b.picked
	return a
}

// outranks prefers the source that says more about the result.
func (a axes) outranks(b axes) bool {
	if a.source == nil || b.source == nil {
		return a.source != nil
	}
	// Of attention's scores [… Tq Tk] and the keys' mask, the scores have the earlier time axis.
	first, other := bits.TrailingZeros64(uint64(a.time)), bits.TrailingZeros64(uint64(b.time))
	switch p, q := a.source, b.source; {
	case (a.time == 0) != (b.time == 0):
		return a.time != 0
	case (p.Decoding == nil) != (q.Decoding == nil):
		return p.Decoding != nil
	case first != other:
		return first < other
	case p.full != q.full:
		return q.full
	default:
		return p.positions != Tensor{} && q.positions == Tensor{}
	}
}

// multiplying gives x, the matmul of a and b, the roles of the axes that are not summed over.
func (x Tensor) multiplying(a, b Tensor) Tensor {
	left, right := a.leadingAxes(), b.axes().values().clearing(1<<max(b.Rank()-2, 0))
	switch {
	case b.Rank() == 1:
		return x.with(left.merged(right))
	case a.Rank() == 1:
		return x.with(left.merged(right.without(b.Rank() - 2)))
	}
	aligned := func(roles axes, of Tensor) axes {
		return roles.moved(func(axis int) axisSet { return 1 << (axis + x.Rank() - of.Rank()) })
	}
	return x.with(aligned(left, a).merged(aligned(right, b)))
}

// multiplyingT is multiplying, by the transpose of the matrix b.
func (x Tensor) multiplyingT(a, b Tensor) Tensor {
	return x.with(a.leadingAxes().merged(b.leadingAxes().moved(func(int) axisSet { return 1 << (x.Rank() - 1) })))
}
