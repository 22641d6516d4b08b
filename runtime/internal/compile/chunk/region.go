package chunk

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A region is the logits, and the tensors of their shape that are connected to them.
// Those are the wide nodes. Its slices are indexed by node ID.
type region struct {
	graph         *ir.Graph
	outputs       []*ir.Node
	logits        *ir.Node
	rows, classes int

	live, wide, feeder []bool
	// A sweep is one pass over all chunks. ready is how many of them must have ended before
	// a node's whole value is known, and sweep is the one, from 1 on, that computes it by chunks.
	ready, sweep []int
}

// findRegion returns nil unless the logits come from a matmul, and all that is wide can be done by rows.
func findRegion(g *ir.Graph, outputs []*ir.Node, logits *ir.Node) *region {
	r := &region{graph: g, outputs: outputs, logits: logits, rows: logits.Shape.Leading().Size(), classes: logits.Shape.Last(), live: g.Live(outputs)}
	if !r.live[logits.ID] {
		return nil
	}
	r.flood()
	projected := false
	for _, n := range g.Nodes {
		if !r.live[n.ID] {
			continue
		}
		_, isMatMul := n.Op.(ir.MatMul)
		projected = projected || r.wide[n.ID] && isMatMul
		for i, in := range n.Inputs {
			if r.wide[in.ID] && !r.readsRows(n, i) {
				return nil
			}
		}
	}
	escapes := func(n *ir.Node) bool { return r.wide[n.ID] }
	if !projected || slices.ContainsFunc(outputs, escapes) || slices.ContainsFunc(g.Updates, func(u ir.Update) bool { return escapes(u.Value) }) {
		return nil
	}
	r.order()
	return r
}

// flood marks the wide nodes. One that cannot be made by rows, such as soft labels, is not among them, and is sliced.
func (r *region) flood() {
	neighbours := make([][]*ir.Node, len(r.graph.Nodes))
	for _, n := range r.graph.Nodes {
		for i, in := range n.Inputs {
			if r.live[n.ID] && r.readsRows(n, i) {
				neighbours[n.ID], neighbours[in.ID] = append(neighbours[n.ID], in), append(neighbours[in.ID], n)
			}
		}
	}
	r.wide = make([]bool, len(r.graph.Nodes))
	var visit func(*ir.Node)
	visit = func(n *ir.Node) {
		if !r.wide[n.ID] && r.width(n) == r.classes && r.byRows(n) {
			r.wide[n.ID] = true
			for _, other := range neighbours[n.ID] {
				visit(other)
			}
		}
	}
	visit(r.logits)
}

// order puts each node into the earliest sweep. A loss and its gradient share one, unless the
// gradient depends on the loss of other rows. The next sweep then computes the logits again.
func (r *region) order() {
	r.ready, r.sweep = make([]int, len(r.wide)), make([]int, len(r.wide))
	r.findFeeders()
	exchanged := 0 // when the last collective is ready
	for _, n := range r.graph.Nodes {
		if !r.live[n.ID] {
			continue
		}
		chunked, sweep, ready := r.wide[n.ID], 1, 0
		for i, in := range n.Inputs {
			if ready = max(ready, r.ready[in.ID]); r.follows(n, i) {
				chunked, sweep = true, max(sweep, r.sweep[in.ID])
			} else {
				sweep = max(sweep, r.ready[in.ID]+1)
			}
		}
		if _, ok := n.Op.(*ir.Collective); ok {
			ready = max(ready, exchanged)
			exchanged = ready
		}
		if r.ready[n.ID] = ready; chunked {
			r.sweep[n.ID], r.ready[n.ID] = sweep, sweep
		}
	}
}

// findFeeders marks the wide nodes, and the scalars for each row that those are made from.
func (r *region) findFeeders() {
	r.feeder = slices.Clone(r.wide)
	for _, n := range slices.Backward(r.graph.Nodes) {
		for _, in := range n.Inputs {
			r.feeder[in.ID] = r.feeder[in.ID] || r.feeder[n.ID] && r.width(in) == 1 && r.byRows(in)
		}
	}
}

// follows reports whether n is done by chunks because its i-th input is.
func (r *region) follows(n *ir.Node, i int) bool {
	in := n.Inputs[i]
	_, isSide := n.Op.(ir.Side)
	return r.wide[in.ID] || r.sweep[in.ID] > 0 && (isSide || r.feeder[n.ID] && r.feeder[in.ID] && r.readsRows(n, i))
}

// width returns the elements of n for each row of the logits, or 0 if it does not have those rows.
func (r *region) width(n *ir.Node) int {
	switch {
	case n.Shape.Size() == r.rows:
		return 1
	case n.Shape.Leading().Size() == r.rows:
		return n.Shape.Last()
	}
	return 0
}

// byRows reports whether each row of n is a function of the same row of its inputs.
func (r *region) byRows(n *ir.Node) bool {
	if r.width(n) == 0 {
		return false
	}
	switch op := n.Op.(type) {
	case ir.Func, ir.Broadcast, ir.StopGradient:
		return true
	case ir.Reshape:
		return r.width(n.Inputs[0]) > 0
	case ir.MatMul:
		return op.Form != ir.AtB && r.isMatrix(n.Inputs[0])
	case ir.CrossEntropy, ir.CrossEntropyGrad, ir.ArgMax, ir.ArgSort, ir.Take, ir.Put:
		return r.isMatrix(n.Inputs[0])
	case ir.Reduce:
		return op.From == len(n.Shape)-1 && r.isMatrix(n.Inputs[0])
	case ir.Side:
		return r.byRows(n.Inputs[0])
	}
	return false
}

// isMatrix reports whether the leading axes of n are the rows.
func (r *region) isMatrix(n *ir.Node) bool { return n.Shape.Leading().Size() == r.rows }

// sumsRows reports whether n is a sum with a term for each row, such as the gradient of a weight.
func (r *region) sumsRows(n *ir.Node) bool {
	switch op := n.Op.(type) {
	case ir.MatMul:
		return op.Form == ir.AtB && r.isMatrix(n.Inputs[0])
	case ir.Reduce:
		x := n.Inputs[0]
		return op.With == ir.Add && r.isMatrix(x) && n.Shape.Leading().Size() == 1
	}
	return false
}

// readsRows reports whether n can take its i-th input a chunk at a time.
func (r *region) readsRows(n *ir.Node, i int) bool {
	in := n.Inputs[i]
	switch _, isMatMul := n.Op.(ir.MatMul); {
	case r.sumsRows(n):
		return true
	case !r.byRows(n):
		return false
	case isMatMul:
		return i == 0
	case broadcasts(n) && r.isMatrix(n):
		return r.isMatrix(in)
	}
	return r.width(in) > 0
}

func broadcasts(n *ir.Node) bool {
	switch n.Op.(type) {
	case ir.Func, ir.Broadcast:
		return true
	}
	return false
}

func (r *region) largestSum() (size int) {
	for _, n := range r.graph.Nodes {
		if r.sweep[n.ID] > 0 && r.sumsRows(n) {
			size = max(size, n.Shape.Size())
		}
	}
	return size
}
