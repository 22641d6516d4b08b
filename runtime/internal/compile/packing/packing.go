// Package packing finds what would carry information between the examples that are packed into one row.
package packing

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Batch is the tensors of a graph that describe packed rows.
type Batch struct {
	Tokens    []*ir.Node // the features [B T …]
	Lengths   *ir.Node   // [B]
	Distances *ir.Node   // [1 T T], which are the same within an example wherever it stands
}

// A Leak is an op whose result depends on which examples share a row.
type Leak struct {
	*ir.Node
	Cause Cause
}

// A Cause is a kind of Leak.
type Cause uint8

// The causes.
const (
	MixesPositions Cause = iota + 1 // it works along the time or the batch
	CountsFromRow                   // it reads a value for each position of a row, as opposed to an example
	AttendsToRow                    // it is attention that was not told of the examples
)

// FindLeak returns the first leak that the outputs or the updates of a forward pass depend on, or nil.
// Each token may meet the others of its example in attention, and all of the batch in a total.
// An op that is not known to keep tokens apart counts as a leak.
func FindLeak(g *ir.Graph, outputs []*ir.Node, b Batch) *Leak {
	t := tracker{Batch: b, layouts: map[*ir.Node]layout{}, relative: map[*ir.Node]bool{b.Distances: true}, uniform: map[*ir.Node]bool{}}
	t.rows, t.times = b.Tokens[0].Shape[0], b.Tokens[0].Shape[1]
	for _, n := range b.Tokens {
		t.layouts[n] = layout{batch: place{0, 1}, time: place{1, 1}}
	}
	t.layouts[b.Lengths] = layout{batch: place{0, 1}, time: folded, fold: ir.Add}
	live := g.Live(outputs)
	for _, n := range g.Nodes {
		if !live[n.ID] {
			continue
		}
		if cause := t.follow(n); cause != 0 {
			return &Leak{n, cause}
		}
	}
	for _, n := range outputs {
		if l, ok := t.layouts[n]; ok && l.partial() {
			return &Leak{n, MixesPositions}
		}
	}
	for _, u := range g.Updates {
		if _, ok := t.layouts[u.Value]; ok {
			return &Leak{u.Value, MixesPositions}
		}
	}
	return nil
}

// A place is where the rows or the times lie in a tensor: on which axis, and how far apart along it.
type place struct{ axis, stride int }

// folded is the place of what has been reduced.
var folded = place{axis: -1}

// A layout says where the tokens are in a tensor that has a value for each.
type layout struct {
	batch, time place
	fold        ir.Func // with which one of the two was reduced
}

// partial reports whether the tensor is on its way to a total.
func (l layout) partial() bool { return l.batch == folded || l.time == folded }

func (l layout) touches(from, to int) bool {
	return from <= l.batch.axis && l.batch.axis < to || from <= l.time.axis && l.time.axis < to
}

func (l layout) moved(to func(p place) place) layout {
	if l.batch != folded {
		l.batch = to(l.batch)
	}
	if l.time != folded {
		l.time = to(l.time)
	}
	return l
}

// A tracker follows the tokens through a graph.
type tracker struct {
	Batch
	rows, times int
	layouts     map[*ir.Node]layout
	relative    map[*ir.Node]bool // made from the distances, and from nothing else that tells positions apart
	uniform     map[*ir.Node]bool // made from scalars and noise alone, and so alike at every position
}

func (t *tracker) follow(n *ir.Node) Cause {
	first := slices.IndexFunc(n.Inputs, t.hasTokens)
	if first < 0 {
		_, noise := n.Op.(ir.Uniform)
		t.uniform[n] = noise || n.Shape.Size() == 1 || isElementwise(n) && !slices.ContainsFunc(n.Inputs, func(in *ir.Node) bool { return !t.uniform[in] })
		t.relative[n] = t.relative[n] || t.staysRelative(n)
		return 0
	}
	x := n.Inputs[first]
	l, last := t.layouts[x], len(x.Shape)-1
	switch op := n.Op.(type) {
	case ir.Reshape:
		return t.reshape(n, x, l)
	case ir.Reduce:
		return t.reduce(n, op, l)
	case ir.Attention:
		return t.attend(n, op)
	case ir.StopGradient, ir.Side:
		t.layouts[n] = l
		return 0
	}
	if l.partial() {
		return MixesPositions
	}
	switch op := n.Op.(type) {
	case ir.SumSquares:
		return 0
	case ir.Func, ir.Broadcast:
		return t.align(n, l.moved(func(p place) place { return place{p.axis + len(n.Shape) - len(x.Shape), p.stride} }), n.Inputs, true)
	case *ir.Transpose:
		t.layouts[n] = l.moved(func(p place) place { return place{slices.Index(op.Order, p.axis), p.stride} })
		return 0
	case ir.Gather:
		return t.along(n, l, first == 1, 0, 0, n.Inputs[1:])
	case ir.MatMul:
		return t.along(n, l, op.Form != ir.AtB && !t.hasTokens(n.Inputs[1]), last, last+1, n.Inputs[:1])
	case ir.BatchMatMul:
		if op.Form != ir.AtB && !t.hasTokens(n.Inputs[1]) && l.time.axis == last-1 {
			return t.along(n, l, true, last, last+1, n.Inputs[:1])
		}
		return t.along(n, l, true, last-1, last+1, n.Inputs)
	case ir.Normalize, ir.CrossEntropy, ir.ArgMax, ir.ArgSort, ir.Take, ir.Put:
		width := len(n.Inputs[0].Shape) - 1
		return t.along(n, l, true, width, width+1, n.Inputs)
	case ir.Rotary:
		if !t.hasTokens(n.Inputs[1]) {
			return CountsFromRow
		}
		return t.along(n, l, first == 0, last, last+1, n.Inputs[:1])
	case ir.Slice:
		return t.along(n, l, true, op.Axis, op.Axis+1, n.Inputs)
	case *ir.Place:
		return t.along(n, l, true, op.Axis, op.Axis+1, n.Inputs)
	case ir.CumSum:
		return t.along(n, l, true, op.Axis, op.Axis+1, n.Inputs)
	}
	return MixesPositions
}

// staysRelative reports whether each element of n, which has no tokens, follows from the distance at its place.
func (t *tracker) staysRelative(n *ir.Node) bool {
	first := slices.IndexFunc(n.Inputs, func(in *ir.Node) bool { return t.relative[in] })
	if first < 0 || n.Shape.Size()%(t.times*t.times) != 0 { // A slice or a sum of the distances counts positions.
		return false
	}
	if _, ok := n.Op.(ir.Func); !ok {
		return true
	}
	x := n.Inputs[first]
	for _, in := range n.Inputs {
		for axis, size := range x.Shape {
			if size == t.times && !t.relative[in] && t.varies(in, axis+len(in.Shape)-len(x.Shape)) {
				return false
			}
		}
	}
	return true
}

func (t *tracker) hasTokens(n *ir.Node) bool {
	_, ok := t.layouts[n]
	return ok
}

func isElementwise(n *ir.Node) bool {
	switch n.Op.(type) {
	case ir.Func, ir.Broadcast, ir.Reshape, ir.StopGradient:
		return true
	}
	return false
}

// along is for an op that works along the axes [from, to) of some inputs, and keeps the others where they are.
func (t *tracker) along(n *ir.Node, l layout, possible bool, from, to int, inputs []*ir.Node) Cause {
	if !possible || l.touches(from, to) {
		return MixesPositions
	}
	return t.align(n, l, inputs, false)
}

// align gives n the layout l, if each of inputs has that too, or is the same for all tokens.
func (t *tracker) align(n *ir.Node, l layout, inputs []*ir.Node, broadcast bool) Cause {
	for _, in := range inputs {
		shift := 0
		if broadcast {
			shift = len(n.Shape) - len(in.Shape)
		}
		own, ok := t.layouts[in]
		switch {
		case ok && own.moved(func(p place) place { return place{p.axis + shift, p.stride} }) != l:
			return MixesPositions
		case !ok && (t.varies(in, l.time.axis-shift) || t.varies(in, l.batch.axis-shift)):
			return CountsFromRow
		}
	}
	t.layouts[n] = l
	return 0
}

// varies reports whether a tensor without tokens may differ along an axis.
func (t *tracker) varies(n *ir.Node, axis int) bool {
	if axis < 0 || n.Shape[axis] == 1 || t.uniform[n] {
		return false
	}
	if _, ok := n.Op.(ir.Broadcast); ok {
		return t.varies(n.Inputs[0], axis-len(n.Shape)+len(n.Inputs[0].Shape))
	}
	return true
}

// reshape refuses to split the rows or the times among several axes.
func (t *tracker) reshape(n, x *ir.Node, l layout) Cause {
	find := func(p place, size int) (place, bool) {
		if p == folded {
			return p, true
		}
		stride := p.stride * x.Shape[p.axis+1:].Size()
		for axis := range n.Shape {
			if inner := n.Shape[axis+1:].Size(); stride%inner == 0 && n.Shape[axis:].Size()%(stride*size) == 0 {
				return place{axis, stride / inner}, true
			}
		}
		return p, false
	}
	batch, foundBatch := find(l.batch, t.rows)
	time, foundTime := find(l.time, t.times)
	if !foundBatch || !foundTime {
		return MixesPositions
	}
	t.layouts[n] = layout{batch, time, l.fold}
	return 0
}

func (t *tracker) reduce(n *ir.Node, op ir.Reduce, l layout) Cause {
	if l.partial() && l.fold != op.With {
		return MixesPositions
	}
	l = l.moved(func(p place) place {
		if op.From <= p.axis && p.axis < op.To {
			return folded
		}
		return p
	})
	if l.partial() {
		l.fold = op.With
	}
	if l.batch != folded || l.time != folded {
		t.layouts[n] = l
	}
	return 0
}

func (t *tracker) attend(n *ir.Node, op ir.Attention) Cause {
	in, sequence := ir.SplitAttention(op, n.Inputs), layout{batch: place{0, 1}, time: place{1, 1}}
	ownKeys := t.hasTokens(in.K) || t.hasTokens(in.V)
	switch {
	case !ownKeys && !op.Causal && op.Window == 0 && !op.HasBias && !t.hasTokens(in.Lengths): // such as a learned memory
		return t.align(n, sequence, []*ir.Node{in.Q}, false)
	case !op.HasSpans || op.HasOffsets || in.Lengths != t.Lengths || in.Q.Shape[1] != t.times:
		return AttendsToRow
	case op.HasBias && t.hasTokens(in.Bias):
		return MixesPositions
	case op.HasBias && !t.relative[in.Bias] && (t.varies(in.Bias, 2) || t.varies(in.Bias, 3)):
		return CountsFromRow
	}
	return t.align(n, sequence, []*ir.Node{in.Q, in.K, in.V}, false)
}
