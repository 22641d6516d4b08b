package chunk

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A cutter copies a graph, with the work of a region done by chunks. Its slices are indexed by node ID.
type cutter struct {
	*region
	to      *ir.Graph
	outputs []*ir.Node
	bounds  []int // of the chunks' rows

	wholes  []*ir.Node
	results []bool // whether the whole of a node is needed after its sweep
	swept   int    // how many sweeps have begun
	// exchangeBefore keeps the collectives in the order that a rank with too few rows to cut has too.
	exchangeBefore map[*ir.Node]*ir.Node
}

// rowAlignment keeps chunks to whole tiles of a matmul.
const rowAlignment = 64

func (r *region) cut(count int) *cutter {
	c := &cutter{region: r, to: &ir.Graph{}, wholes: make([]*ir.Node, len(r.wide)), exchangeBefore: map[*ir.Node]*ir.Node{}}
	var last *ir.Node
	for _, n := range r.graph.Nodes {
		if _, ok := n.Op.(*ir.Collective); ok && r.live[n.ID] {
			c.exchangeBefore[n], last = last, n
		}
	}
	size := ceilDiv(r.rows, count)
	if size > rowAlignment {
		size = ceilDiv(size, rowAlignment) * rowAlignment
	}
	for first := 0; first < r.rows; first += size {
		c.bounds = append(c.bounds, first)
	}
	c.bounds = append(c.bounds, r.rows)
	c.findResults()
	for _, n := range r.graph.Nodes {
		if _, variable := n.Op.(*ir.Variable); variable || r.live[n.ID] && r.sweep[n.ID] == 0 {
			c.whole(n)
		}
	}
	c.to.CopyUpdates(r.graph, c.whole)
	c.outputs = ir.Map(r.outputs, c.whole)
	return c
}

func (c *cutter) findResults() {
	c.results = make([]bool, len(c.wide))
	for _, n := range c.graph.Nodes {
		for i, in := range n.Inputs {
			if c.live[n.ID] && !c.inChunk(n, i) {
				c.results[in.ID] = true
			}
		}
	}
	for _, n := range c.region.outputs {
		c.results[n.ID] = true
	}
	for _, u := range c.graph.Updates {
		c.results[u.Value.ID] = true
	}
}

// inChunk reports whether n's i-th input is computed in the same chunk as n. What is
// wide is never kept, and a side result cannot be had without its op.
func (c *cutter) inChunk(n *ir.Node, i int) bool {
	in := n.Inputs[i]
	_, isSide := n.Op.(ir.Side)
	return c.sweep[n.ID] > 0 && (c.wide[in.ID] || isSide || c.sweep[in.ID] == c.sweep[n.ID] && c.readsRows(n, i))
}

// whole returns the copy of n, with all its rows.
func (c *cutter) whole(n *ir.Node) *ir.Node {
	for c.swept < c.sweep[n.ID] {
		c.swept++
		c.addSweep(c.swept)
	}
	if c.wholes[n.ID] == nil {
		if before := c.exchangeBefore[n]; before != nil {
			c.whole(before)
		}
		c.wholes[n.ID] = c.to.AddLike(n, ir.Map(n.Inputs, c.whole)...)
	}
	return c.wholes[n.ID]
}

// addSweep computes each chunk in turn, and then joins the results.
func (c *cutter) addSweep(sweep int) {
	needed := make([]bool, len(c.wide))
	var nodes []*ir.Node
	for _, n := range slices.Backward(c.graph.Nodes) {
		if needed[n.ID] || c.results[n.ID] && c.sweep[n.ID] == sweep {
			nodes = append(nodes, n)
			for i, in := range n.Inputs {
				needed[in.ID] = needed[in.ID] || c.inChunk(n, i)
			}
		}
	}
	slices.Reverse(nodes)
	for _, n := range nodes { // What the chunks share comes before them all.
		for i, in := range n.Inputs {
			if !c.inChunk(n, i) {
				c.whole(in)
			}
		}
	}
	parts := map[*ir.Node][]*ir.Node{}
	for i := range len(c.bounds) - 1 {
		k := chunk{c, c.bounds[i], c.bounds[i+1], map[*ir.Node]*ir.Node{}}
		for _, n := range nodes {
			part := k.add(n)
			if c.sumsRows(n) && i > 0 {
				part, parts[n] = ir.Add.Of(parts[n][0], part), nil
			}
			parts[n] = append(parts[n], part)
		}
	}
	for _, n := range nodes {
		if c.results[n.ID] && c.sweep[n.ID] == sweep {
			c.to.Owner = n.Owner
			joined := parts[n][0]
			if !c.sumsRows(n) {
				joined = ir.Concat(0, parts[n]...)
			}
			c.wholes[n.ID] = joined.Reshape(n.Shape)
		}
	}
}

// A chunk is the rows [first, end). It has each tensor as a matrix, or a vector if the op wants one.
type chunk struct {
	*cutter
	first, end int
	parts      map[*ir.Node]*ir.Node
}

// add computes the chunk's rows of n, or its term of a sum over rows.
func (k chunk) add(n *ir.Node) (part *ir.Node) {
	k.to.Owner = n.Owner
	in := make([]*ir.Node, len(n.Inputs))
	for i := range in {
		in[i] = k.input(n, i)
	}
	rows := k.end - k.first
	switch op := n.Op.(type) {
	case ir.Reshape, ir.StopGradient:
		part = in[0]
	case ir.Broadcast:
		part = in[0].BroadcastTo(ir.Shape{rows, k.width(n)})
	case ir.Side:
		part = k.parts[n.Inputs[0]].Side(op.Index)
	case ir.Reduce:
		axes := ir.Shape{rows, 1}
		if k.sumsRows(n) {
			axes = ir.Shape{1, n.Shape.Last()}
		}
		part = in[0].ReduceTo(op.With, axes)
	case ir.CrossEntropy, ir.CrossEntropyGrad:
		for i := 1; i < len(in); i++ {
			in[i] = in[i].Reshape(ir.Shape{rows})
		}
		part = ir.Apply(op, in...)
	default:
		part = ir.Apply(op, in...)
	}
	k.parts[n] = part
	return part
}

// input returns the chunk's rows of n's i-th input as a matrix, or all of an input that the rows share.
func (k chunk) input(n *ir.Node, i int) *ir.Node {
	in, rows := n.Inputs[i], k.end-k.first
	if k.inChunk(n, i) {
		return k.parts[in].Reshape(ir.Shape{rows, k.width(in)})
	}
	whole := k.wholes[in.ID]
	switch {
	case k.readsRows(n, i):
	case !broadcasts(n): // the matrix of a matmul
		return whole
	case in.Shape.Size() == 1 || k.isMatrix(n) && in.Shape.Leading().Size() == 1: // such as a bias
		return whole.Reshape(ir.Shape{in.Shape.Size()})
	case k.isMatrix(n): // It is broadcast along some axes of the rows.
		whole = whole.BroadcastTo(append(n.Shape.Leading(), in.Shape.Last()))
	default:
		whole = whole.BroadcastTo(n.Shape)
	}
	return ir.Apply(ir.Slice{From: k.first, To: k.end}, whole.Reshape(ir.Shape{k.rows, whole.Shape.Size() / k.rows}))
}
