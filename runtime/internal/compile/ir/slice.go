package ir

import "slices"

// Slice takes the positions [From, To) along an axis.
type Slice struct{ Axis, From, To int }

func (Slice) Name() string { return "slice" }

func (op Slice) Infer(in []Shape) []Shape {
	if op.From < 0 || op.From >= op.To || op.To > in[0][op.Axis] {
		Failf("cannot take positions [%d, %d) along axis %d of shape %v", op.From, op.To, op.Axis, in[0])
	}
	return []Shape{in[0].resized(op.Axis, op.To-op.From)}
}

func (op Slice) pullbacks(n *Node) []pullback {
	return []pullback{func(dy *Node) *Node {
		return Apply(&Place{op.Axis, n.Inputs[0].Shape[op.Axis], []int{op.From}}, dy)
	}}
}

func (Slice) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

// Place is the adjoint of any number of Slices. To zeros with Size positions
// along an axis, it adds each input in turn, from its offset on.
type Place struct {
	Axis, Size int
	Offsets    []int
}

func (*Place) Name() string { return "place" }

func (op *Place) Infer(in []Shape) []Shape {
	out := in[0].resized(op.Axis, op.Size)
	for _, s := range in {
		if len(s) != len(out) || !s.resized(op.Axis, op.Size).Equal(out) {
			Failf("cannot join shapes %v and %v along axis %d: their other axes differ", in[0], s, op.Axis)
		}
	}
	return []Shape{out}
}

func (op *Place) pullbacks(n *Node) []pullback {
	rules := make([]pullback, len(n.Inputs))
	for i, from := range op.Offsets {
		rules[i] = func(dy *Node) *Node { return Apply(Slice{op.Axis, from, from + n.Inputs[i].Shape[op.Axis]}, dy) }
	}
	return rules
}

func (op *Place) pushforward(_ *Node, tangents []*Node) *Node {
	moved := &Place{Axis: op.Axis, Size: op.Size}
	var parts []*Node
	for i, t := range tangents {
		if t != nil {
			moved.Offsets, parts = append(moved.Offsets, op.Offsets[i]), append(parts, t)
		}
	}
	return Apply(moved, parts...)
}

// Concat joins parts along an axis, where -1 is the last.
func Concat(axis int, parts ...*Node) *Node {
	if len(parts) == 0 {
		Failf("got no tensors to join")
	}
	op := &Place{Axis: parts[0].Shape.Axis(axis)}
	for _, part := range parts {
		op.Offsets = append(op.Offsets, op.Size)
		op.Size += part.Shape[part.Shape.Axis(axis)]
	}
	return Apply(op, parts...)
}

// addGradients returns a + b. It keeps what slices contribute in one Place, so
// that the gradient of a tensor that is read in T slices takes one pass, not T.
func addGradients(a, b *Node) *Node {
	restA, placedA := splitPlaced(a)
	restB, placedB := splitPlaced(b)
	switch {
	case placedA == nil:
		placedA = placedB
	case placedB != nil:
		opA, opB := placedA.Op.(*Place), placedB.Op.(*Place)
		if opA.Axis != opB.Axis {
			return Add.Of(a, b)
		}
		both := &Place{opA.Axis, opA.Size, slices.Concat(opA.Offsets, opB.Offsets)}
		placedA = Apply(both, slices.Concat(placedA.Inputs, placedB.Inputs)...)
	}
	return addOptional(addOptional(restA, restB), placedA)
}

// splitPlaced returns the terms of a sum from addGradients. Either may be nil.
func splitPlaced(n *Node) (rest, placed *Node) {
	if _, ok := n.Op.(*Place); ok {
		return nil, n
	}
	if n.Op == Add && n.Inputs[1].Shape.Equal(n.Shape) {
		if _, ok := n.Inputs[1].Op.(*Place); ok {
			return n.Inputs[0], n.Inputs[1]
		}
	}
	return n, nil
}

func addOptional(a, b *Node) *Node {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return Add.Of(a, b)
}
