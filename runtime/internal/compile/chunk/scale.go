package chunk

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// A scaled is a tensor as a product, of which the scale is a scalar or nil.
type scaled struct{ rest, scale *ir.Node }

// deferScales returns the region of a graph that multiplies by some scalars later, and each node's copy.
//
// The gradient of a mean over several ranks, or of any function of the total loss, has a factor
// that is known only after the last chunk. All that follows it is linear, so the factor
// can wait for the gradients of the projection's operands, and one sweep is enough.
func (r *region) deferScales() (*region, []*ir.Node) {
	to := &ir.Graph{}
	copies, products := make([]*ir.Node, len(r.wide)), make([]scaled, len(r.wide))
	var whole func(*ir.Node) *ir.Node
	whole = func(n *ir.Node) *ir.Node {
		if copies[n.ID] != nil {
			return copies[n.ID]
		}
		if p := products[n.ID]; p.scale != nil && !r.wide[n.ID] {
			to.Owner = n.Owner
			copies[n.ID] = ir.Mul.Of(p.rest, p.scale)
		} else {
			copies[n.ID] = to.AddLike(n, ir.Map(n.Inputs, whole)...)
		}
		return copies[n.ID]
	}
	for _, n := range r.graph.Nodes {
		if _, variable := n.Op.(*ir.Variable); !variable && !r.live[n.ID] {
			continue
		}
		var scale *ir.Node
		factors, rests := make([]bool, len(n.Inputs)), make([]*ir.Node, len(n.Inputs))
		for i, in := range n.Inputs {
			p := products[in.ID]
			if r.feeder[n.ID] && r.ready[in.ID] > 0 && in.Shape.Size() == 1 {
				p = scaled{to.Const(1).Reshape(in.Shape), whole(in)}
			}
			if (r.feeder[n.ID] || r.wide[in.ID]) && p.scale != nil && (scale == nil || sameScalar(scale, p.scale)) {
				scale, factors[i], rests[i] = p.scale, true, p.rest
			}
		}
		if scale == nil || !linearIn(n, factors) {
			whole(n)
			continue
		}
		for i, in := range n.Inputs {
			if !factors[i] {
				rests[i] = whole(in)
			}
		}
		products[n.ID] = scaled{to.AddLike(n, rests...), scale.Reshape(nil)}
	}
	to.CopyUpdates(r.graph, whole)
	outputs := ir.Map(r.outputs, whole)
	return findRegion(to, outputs, whole(r.logits)), copies
}

func sameScalar(a, b *ir.Node) bool {
	source := func(n *ir.Node) *ir.Node {
		for isReshape(n) {
			n = n.Inputs[0]
		}
		return n
	}
	return source(a) == source(b)
}

func isReshape(n *ir.Node) bool {
	_, ok := n.Op.(ir.Reshape)
	return ok
}

// linearIn reports whether multiplying the marked inputs of n by one number multiplies n by it.
func linearIn(n *ir.Node, marked []bool) bool {
	only := func(i int) bool {
		for j, m := range marked {
			if m != (j == i) {
				return false
			}
		}
		return true
	}
	markedOrZero := func(i int) bool { return marked[i] || n.Inputs[i].Op == ir.Constant{} }
	switch op := n.Op.(type) {
	case ir.Reshape, ir.Broadcast, ir.Put:
		return only(0)
	case ir.Reduce:
		return op.With == ir.Add
	case ir.MatMul:
		return only(0) || only(1)
	case ir.CrossEntropyGrad:
		return only(3)
	case ir.Func:
		switch op {
		case ir.Copy, ir.Neg, ir.Div:
			return only(0)
		case ir.Mul:
			return only(0) || only(1)
		case ir.Gate, ir.TanhGrad, ir.SigmoidGrad:
			return only(1)
		case ir.Add, ir.Sub:
			return marked[0] && marked[1]
		case ir.Where:
			return !marked[0] && markedOrZero(1) && markedOrZero(2)
		}
	}
	return false
}
