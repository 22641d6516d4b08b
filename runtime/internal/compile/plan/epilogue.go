package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// maxDelay bounds the launches that a matmul is moved past, since its operands live that much longer.
const maxDelay = 4

// inCache is the number of elements below which a tensor stays in the cache from one launch to the next anyway.
const inCache = 1 << 12

// adjoinEpilogues moves each matmul down to the Fused op that first reads its result, which
// can then be its epilogue (see Launch). In the backward pass, the gradient of the weights comes between them.
func adjoinEpilogues(g graph) graph {
	var order []*ir.Node
	barrier, moved := 0, false // nothing moves from before order[barrier]
	for _, n := range g.nodes {
		if !g.isWork(n) {
			continue
		}
		switch op := n.Op.(type) {
		case *Fused:
			recent := order[max(barrier, len(order)-maxDelay-1):]
			if i := g.lastMatMulFor(op, n, recent); i >= 0 && i < len(recent)-1 && op.Shape.Size() >= inCache {
				matmul := recent[i]
				copy(recent[i:], recent[i+1:])
				recent[len(recent)-1], moved = matmul, true
			}
		case *MultiTensor, *ir.Literal, ir.Iota, ir.Uniform:
		default:
			if _, ok := op.(ir.MatMulOp); !ok {
				barrier = len(order) + 1
			}
		}
		order = append(order, n)
	}
	if !moved {
		return g
	}
	r := newRewriter(g)
	r.keepLeaves()
	for _, n := range order {
		r.keep(n)
	}
	return r.graph()
}

// lastMatMulFor returns the index of the last of recent that n can be the epilogue of, and
// that no later one reads, or else -1.
func (g graph) lastMatMulFor(op *Fused, n *ir.Node, recent []*ir.Node) int {
	for i, matmul := range slices.Backward(recent) {
		reads := func(reader *ir.Node) bool {
			return slices.ContainsFunc(reader.Inputs, func(in *ir.Node) bool { return g.source(in) == matmul })
		}
		if mayFollow(op, matmul.Op, matmul.Shape) && reads(n) && !slices.ContainsFunc(recent[i+1:], reads) {
			return i
		}
	}
	return -1
}

// mayFollow reports whether op, which reads the result of head, can be its epilogue.
func mayFollow(op *Fused, head ir.Op, result ir.Shape) bool {
	switch head.(type) {
	case ir.MatMul, ir.Conv, ir.ConvInputGrad:
		return op.Shape.Size() == result.Size() && (op.Cols == 0 || op.Cols == result.Last())
	}
	return false
}
