package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// expandNorms states each ir.Normalize and ir.NormalizeGrad in primitives, which then fuse with their neighbours.
func expandNorms(g graph) graph {
	if !slices.ContainsFunc(g.nodes, isNorm) {
		return g
	}
	r := newRewriter(g)
	r.keepLeaves()
	expansions := map[int][]*ir.Node{}
	for _, n := range g.nodes {
		side, isSide := n.Op.(ir.Side)
		switch {
		case g.reads[n.ID] == 0:
		case isNorm(n):
			expansions[n.ID] = r.expand(n)
			r.image[n.ID] = expansions[n.ID][0]
		case isSide && isNorm(n.Inputs[0]):
			r.image[n.ID] = expansions[n.Inputs[0].ID][side.Index+1]
		case g.isWork(n):
			r.keep(n)
		}
	}
	return r.graph()
}

func isNorm(n *ir.Node) bool {
	switch n.Op.(type) {
	case ir.Normalize, ir.NormalizeGrad:
		return true
	}
	return false
}

// expand appends the primitives of an old node's op, and returns its result and its side results.
func (r *rewriter) expand(n *ir.Node) []*ir.Node {
	scratch := ir.Graph{Owner: n.Owner}
	images := r.values(n.Inputs) // by ID in scratch
	inputs := make([]*ir.Node, len(images))
	for i, in := range images {
		inputs[i] = scratch.Add(ir.Input{Shape: in.Shape})
	}
	results := slices.Clone(scratch.Add(n.Op, inputs...).Expansion())
	results[0] = results[0].Cast(n.DType)
	for _, primitive := range scratch.Nodes[len(inputs):] {
		added := *primitive
		added.Inputs = slices.Clone(added.Inputs)
		for i, in := range added.Inputs {
			added.Inputs[i] = images[in.ID]
		}
		images = append(images, r.add(added))
	}
	for i, result := range results {
		results[i] = images[result.ID]
	}
	return results
}
