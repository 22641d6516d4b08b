package shard

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Finish returns the graph that the rank runs, and its outputs. In it exchanges
// start as early as they can, and each pass gathers a sharded variable just
// before it first reads it, so that none stays whole from one pass to the next.
func (s *Step) Finish(outputs []*ir.Node) (*ir.Graph, []*ir.Node) {
	r := rewriter{Step: s, to: &ir.Graph{}, copies: map[*ir.Node]*ir.Node{}, inPass: map[*ir.Node]*ir.Node{}, derived: s.derived()}
	live := s.graph.Live(outputs)
	for _, n := range s.graph.Nodes {
		if slices.Contains(s.passes, n.ID) {
			r.backward = true
			clear(r.inPass)
		}
		if _, variable := n.Op.(*ir.Variable); variable || live[n.ID] {
			r.copy(s.Part(n))
		}
		for _, early := range s.early[n] {
			if live[early.ID] {
				r.copy(early)
			}
		}
	}
	for _, u := range s.graph.Updates {
		r.to.Updates = append(r.to.Updates, ir.Update{Variable: r.copy(u.Variable), Value: r.read(u.Value)})
	}
	return r.to, ir.Map(outputs, r.read)
}

// derived returns the tensors of the forward pass that come from a sharded
// variable and not from the batch, such as a weight with noise or a quantized one.
func (s *Step) derived() map[*ir.Node]bool {
	derived, ofBatch := map[*ir.Node]bool{}, map[*ir.Node]bool{}
	for _, n := range s.graph.Nodes[:s.passes[0]] {
		switch n.Op.(type) {
		case ir.Input, *ir.Collective:
			ofBatch[n] = true
		}
		ofSlices := s.slices[n] != nil
		for _, in := range n.Inputs {
			ofBatch[n], ofSlices = ofBatch[n] || ofBatch[in], ofSlices || derived[in]
		}
		derived[n] = ofSlices && !ofBatch[n] && n.Shape.Size() > 1
	}
	return derived
}

// A rewriter copies a graph in another order.
type rewriter struct {
	*Step
	to       *ir.Graph
	copies   map[*ir.Node]*ir.Node
	inPass   map[*ir.Node]*ir.Node // the nodes that this pass has gathered or recomputed
	derived  map[*ir.Node]bool
	backward bool
}

// read returns the node of the new graph that a reader of n should read.
func (r *rewriter) read(n *ir.Node) *ir.Node {
	if r.slices[n] != nil || r.backward && r.derived[n] {
		return r.recompute(n)
	}
	return r.copy(n)
}

func (r *rewriter) copy(n *ir.Node) *ir.Node {
	if r.copies[n] == nil {
		r.copies[n] = r.add(n, r.read)
	}
	return r.copies[n]
}

// recompute works n out from the slices, once in each pass.
func (r *rewriter) recompute(n *ir.Node) *ir.Node {
	switch slice := r.slices[n]; {
	case r.inPass[n] != nil:
	case slice != nil:
		slice, r.to.Owner = r.copy(slice), n.Owner
		r.inPass[n] = newStacking(r.placementOf(n).Sharding, r.all.Self).gather(r.asRead(slice))
	case len(n.Inputs) == 0 || n.Shape.Size() == 1:
		return r.copy(n)
	default:
		r.inPass[n] = r.add(n, r.recompute)
	}
	return r.inPass[n]
}

func (r *rewriter) add(n *ir.Node, input func(*ir.Node) *ir.Node) *ir.Node {
	inputs := ir.Map(n.Inputs, input)
	r.to.Owner = n.Owner
	return r.to.Add(n.Op, inputs...)
}

// asRead returns a float32 slice in the type that the passes read.
func (r *rewriter) asRead(slice *ir.Node) *ir.Node {
	if r.cluster.SliceDtype != cluster.BFloat16 {
		return slice
	}
	return slice.Cast(ir.BF16)
}
