package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A pass returns a graph whose roots have the same values, and that costs less
// to run. It does not change the graph that it is given.
type pass func(graph) graph

// The passes run in this order. A plan's FLOPs are counted between the two lists.
var (
	simplifications = []pass{absorbTransposes, mergeEpilogues, gateBeforeUnpooling}
	fusions         = []pass{joinCrossEntropy, expandNorms, fuse, adjoinEpilogues}
)

func (g graph) after(passes []pass) graph {
	for _, pass := range passes {
		g = pass(g)
	}
	return g
}

// absorbTransposes drops the Transpose before a matmul's right operand, and has the matmul read it transposed.
func absorbTransposes(g graph) graph {
	e := g.edit()
	for _, n := range g.nodes {
		flipped, ok := transposingRight(n.Op)
		if !ok {
			continue
		}
		right := n.Inputs[1]
		if op, ok := right.Op.(*ir.Transpose); ok && op.OfMatrices() && right.DType == right.Inputs[0].DType {
			matmul := *n
			matmul.Op, matmul.Inputs = flipped, []*ir.Node{n.Inputs[0], right.Inputs[0]}
			e.replace(matmul)
		}
	}
	return e.graph()
}

var flip = map[ir.Form]ir.Form{ir.AB: ir.ABt, ir.ABt: ir.AB}

// transposingRight returns the matmul that differs from op only in whether it transposes its right operand.
func transposingRight(op ir.Op) (_ ir.Op, ok bool) {
	switch op := op.(type) {
	case ir.MatMul:
		op.Form, ok = flip[op.Form]
		return op, ok
	case ir.BatchMatMul:
		op.Form, ok = flip[op.Form]
		return op, ok
	}
	return nil, false
}

// mergeEpilogues folds a bias and a Relu into the matmul or convolution that feeds them,
// where nothing else reads the values in between.
func mergeEpilogues(g graph) graph {
	e := g.edit()
	for _, n := range g.nodes {
		if g.reads[n.ID] == 0 || n.Op != ir.Add && n.Op != ir.Relu {
			continue
		}
		matmul := e.nodes[n.Inputs[0].ID]
		if g.reads[matmul.ID] != 1 || matmul.DType != ir.F32 {
			continue
		}
		merged := *n
		var fits bool
		switch op := matmul.Op.(type) {
		case ir.MatMul:
			op.Epilogue, fits = extend(op.Epilogue, n)
			merged.Op = op
		case ir.PackedMatMul:
			op.Epilogue, fits = extend(op.Epilogue, n)
			merged.Op = op
		case ir.Conv:
			op.Epilogue, fits = extend(op.Epilogue, n)
			merged.Op = op
		}
		if fits {
			merged.Inputs, merged.Owner = slices.Concat(matmul.Inputs, n.Inputs[1:]), matmul.Owner
			e.replace(merged)
		}
	}
	return e.graph()
}

// extend returns e followed by n, an Add or a Relu, if an epilogue can do that.
func extend(e ir.Epilogue, n *ir.Node) (ir.Epilogue, bool) {
	if n.Op == ir.Relu {
		return ir.Epilogue{Bias: e.Bias, Relu: true}, true
	}
	return ir.Epilogue{Bias: true}, n.AddsBias() && e == ir.Epilogue{}
}

// gateBeforeUnpooling moves a Relu's gate ahead of a max pool's gradient, where
// there are fewer elements. A gradient only reaches elements that equal the pool's result.
func gateBeforeUnpooling(g graph) graph {
	e := g.edit()
	for _, n := range g.nodes {
		if g.reads[n.ID] == 0 || n.Op != ir.Gate {
			continue
		}
		x, unpool := n.Inputs[0], e.nodes[n.Inputs[1].ID]
		op, ok := unpool.Op.(ir.PoolGrad)
		if !ok || op.With != ir.Max || unpool.Inputs[1] != x || g.reads[unpool.ID] != 1 || n.DType != unpool.DType {
			continue
		}
		// The two nodes trade places.
		dy, y := unpool.Inputs[0], unpool.Inputs[2]
		gate, later := *n, *unpool
		gate.ID, gate.Shape, gate.Inputs = unpool.ID, y.Shape, []*ir.Node{y, dy}
		later.ID, later.Inputs = n.ID, []*ir.Node{e.replace(gate), x, y}
		e.replace(later)
	}
	return e.graph()
}
