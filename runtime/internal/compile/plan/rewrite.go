package plan

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// A rewriter builds a graph from an old one, for a pass that adds nodes or changes their order.
type rewriter struct {
	old   graph
	nodes []*ir.Node
	image []*ir.Node // by old ID: the node that now has its value
	spare []ir.Node
}

func newRewriter(g graph) *rewriter {
	return &rewriter{old: g, nodes: make([]*ir.Node, 0, len(g.nodes)), image: make([]*ir.Node, len(g.nodes))}
}

// add appends a node, whose inputs are in the new graph.
func (r *rewriter) add(n ir.Node) *ir.Node {
	if len(r.spare) == 0 {
		r.spare = make([]ir.Node, min(len(r.old.nodes), 1024))
	}
	added := &r.spare[0]
	r.spare, *added = r.spare[1:], n
	added.ID, r.nodes = len(r.nodes), append(r.nodes, added)
	return added
}

// side appends the node of a side result.
func (r *rewriter) side(n *ir.Node, i int) *ir.Node {
	return r.add(ir.Node{Op: ir.Side{Index: i, Shape: n.Sides[i]}, Inputs: []*ir.Node{n}, Shape: n.Sides[i], DType: n.ResultType(i + 1)})
}

// keep appends a copy of an old node.
func (r *rewriter) keep(n *ir.Node) *ir.Node {
	kept := *r.old.nodes[n.ID]
	kept.Inputs = r.values(kept.Inputs)
	r.image[n.ID] = r.add(kept)
	return r.image[n.ID]
}

// value returns the image of an old node, which is kept now if it has none, as is the way with views.
func (r *rewriter) value(n *ir.Node) *ir.Node {
	if r.image[n.ID] == nil {
		return r.keep(n)
	}
	return r.image[n.ID]
}

func (r *rewriter) values(nodes []*ir.Node) []*ir.Node {
	images := make([]*ir.Node, len(nodes))
	for i, n := range nodes {
		images[i] = r.value(n)
	}
	return images
}

// keepLeaves keeps the variables, even those that nothing reads, and the feeds, in their order.
func (r *rewriter) keepLeaves() {
	for _, n := range r.old.nodes {
		switch n.Op.(type) {
		case *ir.Variable:
			r.keep(n)
		case ir.Input, ir.Scheduled:
			if r.old.reads[n.ID] > 0 {
				r.keep(n)
			}
		}
	}
}

func (r *rewriter) graph() graph {
	roots := r.values(r.old.roots)
	return newGraph(r.nodes, roots)
}

// isWork reports whether n is live, and is neither a view nor given from outside.
func (g graph) isWork(n *ir.Node) bool {
	switch n.Op.(type) {
	case *ir.Variable, ir.Input, ir.Scheduled, ir.Constant, ir.Reshape, ir.StopGradient, ir.Side:
		return false
	}
	return g.reads[n.ID] > 0
}

// source follows reshapes back to the node whose value n shows.
func (g graph) source(n *ir.Node) *ir.Node {
	for {
		switch n = g.nodes[n.ID]; n.Op.(type) {
		case ir.Reshape, ir.StopGradient:
			n = n.Inputs[0]
		default:
			return n
		}
	}
}
