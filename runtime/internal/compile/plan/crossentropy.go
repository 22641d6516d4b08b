package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// CrossEntropyWithGrad does an ir.CrossEntropy and then its gradient, with their bits, while a row of
// logits is in the cache. It maps (logits, ids, dy) to the gradient, the losses and the log denominators.
type CrossEntropyWithGrad struct{ ir.CrossEntropyGrad }

// Name implements ir.Op.
func (CrossEntropyWithGrad) Name() string { return "cross_entropy_with_grad" }

// Infer implements ir.Op.
func (CrossEntropyWithGrad) Infer(in []ir.Shape) []ir.Shape { return []ir.Shape{in[0], in[1], in[1]} }

// FLOPs implements ir.Costly.
func (op CrossEntropyWithGrad) FLOPs(in []ir.Shape, out ir.Shape) int64 {
	return ir.CrossEntropy{}.FLOPs(in, in[1]) + op.CrossEntropyGrad.FLOPs(in, out)
}

// joinCrossEntropy takes the gradient of a cross-entropy along with the loss, where the weight of each
// row can be known by then, as in a mean, and nothing else reads the logits.
func joinCrossEntropy(g graph) graph {
	grads := map[int]*ir.Node{} // by the ID of the loss
	for _, n := range g.nodes {
		if _, ok := n.Op.(ir.CrossEntropyGrad); !ok || g.reads[n.ID] == 0 || n.Shape.Size() < inCache {
			continue
		}
		if side := g.source(n.Inputs[2]); len(side.Inputs) == 1 && g.joinable(side.Inputs[0], n) {
			grads[side.Inputs[0].ID] = n
		}
	}
	if len(grads) == 0 {
		return g
	}
	r := newRewriter(g)
	r.keepLeaves()
	for _, n := range g.nodes {
		side, isSide := n.Op.(ir.Side)
		switch grad := grads[n.ID]; {
		case r.image[n.ID] != nil:
		case grad != nil:
			// Asking for dy brings forward all that it needs.
			inputs := r.values([]*ir.Node{n.Inputs[0], n.Inputs[1], grad.Inputs[3]})
			r.image[grad.ID] = r.add(ir.Node{
				Op: CrossEntropyWithGrad{grad.Op.(ir.CrossEntropyGrad)}, Inputs: inputs,
				Shape: grad.Shape, Sides: []ir.Shape{n.Shape, n.Shape}, DType: grad.DType, Owner: n.Owner,
			})
			r.image[n.ID] = r.side(r.image[grad.ID], 0)
		case isSide && grads[n.Inputs[0].ID] != nil:
			r.image[n.ID] = r.side(r.image[grads[n.Inputs[0].ID].ID], side.Index+1)
		case g.isWork(n):
			r.keep(n)
		}
	}
	return r.graph()
}

// joinable reports whether grad can be taken along with loss, whose side result it reads.
func (g graph) joinable(loss, grad *ir.Node) bool {
	if loss.Op != ir.CrossEntropy(grad.Op.(ir.CrossEntropyGrad)) || loss.DType != ir.F32 {
		return false
	}
	logits := g.nodes[loss.Inputs[0].ID]
	if logits.ID != grad.Inputs[0].ID || logits.DType != grad.DType || g.reads[logits.ID] != 2 {
		return false
	}
	budget := 32 // nodes to look at
	var comesForward func(n *ir.Node) bool
	comesForward = func(n *ir.Node) bool {
		if n = g.nodes[n.ID]; n.ID < loss.ID {
			return true
		}
		if budget--; budget < 0 || n.Shape.Size() >= logits.Shape.Size() {
			return false
		}
		switch n.Op.(type) {
		case ir.Func, ir.Broadcast, ir.Reduce, ir.Slice, ir.Iota, ir.Reshape, ir.StopGradient, ir.Constant, ir.Input, ir.Scheduled:
			return !slices.ContainsFunc(n.Inputs, func(in *ir.Node) bool { return !comesForward(in) })
		}
		return false
	}
	return comesForward(grad.Inputs[3])
}
