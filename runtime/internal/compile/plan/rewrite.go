package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// absorbTransposes has a product read a transposed right operand where that is stored.
func (s *scheduler) absorbTransposes() {
	for _, n := range s.nodes {
		flipped, ok := transposingRight(n.Op)
		if s.reads[n.ID] == 0 || !ok {
			continue
		}
		right := n.Inputs[1]
		if op, ok := right.Op.(*ir.Transpose); !ok || !op.OfMatrices() {
			continue
		}
		product, stored := *n, right.Inputs[0]
		product.Op, product.Inputs = flipped, []*ir.Node{n.Inputs[0], stored}
		s.nodes[n.ID] = &product
		if s.reads[right.ID]--; s.reads[right.ID] > 0 {
			s.reads[stored.ID]++ // Otherwise the product takes over the Transpose's read.
		}
	}
}

// transposingRight returns the product that is op but for transposing its right operand, if there is one.
func transposingRight(op ir.Op) (_ ir.Op, ok bool) {
	flip := map[ir.Form]ir.Form{ir.AB: ir.ABt, ir.ABt: ir.AB}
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

// mergeEpilogues folds a bias and a Relu into the product that feeds them,
// where nothing else reads the values in between.
func (s *scheduler) mergeEpilogues() {
	for _, n := range s.nodes {
		if s.reads[n.ID] == 0 || n.Op != ir.Add && n.Op != ir.Relu {
			continue
		}
		product := s.nodes[n.Inputs[0].ID]
		if s.reads[product.ID] != 1 {
			continue
		}
		merged := *n
		merged.Inputs, merged.Owner = slices.Concat(product.Inputs, n.Inputs[1:]), product.Owner
		var fits bool
		switch op := product.Op.(type) {
		case ir.MatMul:
			op.Epilogue, fits = extend(op.Epilogue, n)
			merged.Op = op
		case ir.Conv:
			op.Epilogue, fits = extend(op.Epilogue, n)
			merged.Op = op
		}
		if fits {
			s.nodes[n.ID], s.reads[product.ID] = &merged, 0
		}
	}
}

// extend returns e followed by n, an Add or a Relu, if an epilogue can do that.
func extend(e ir.Epilogue, n *ir.Node) (ir.Epilogue, bool) {
	if n.Op == ir.Relu {
		return ir.Epilogue{Bias: e.Bias, Relu: true}, true
	}
	isBias := n.Inputs[1].Shape.Equal(ir.Shape{n.Inputs[0].Shape.Last()})
	return ir.Epilogue{Bias: true}, isBias && e == ir.Epilogue{}
}

// gateBeforeUnpooling moves a Relu's gate ahead of a max pool's gradient, where
// there are fewer elements. A gradient only reaches elements that equal the pool's result.
func (s *scheduler) gateBeforeUnpooling() {
	for _, n := range s.nodes {
		if s.reads[n.ID] == 0 || n.Op != ir.Gate {
			continue
		}
		x, unpool := n.Inputs[0], s.nodes[n.Inputs[1].ID]
		op, ok := unpool.Op.(ir.PoolGrad)
		if !ok || op.With != ir.Max || unpool.Inputs[1] != x || s.reads[unpool.ID] != 1 {
			continue
		}
		// The two nodes trade places.
		dy, y := unpool.Inputs[0], unpool.Inputs[2]
		gate, later := *n, *unpool
		gate.ID, gate.Shape, gate.Inputs = unpool.ID, y.Shape, []*ir.Node{y, dy}
		later.ID, later.Inputs = n.ID, []*ir.Node{&gate, x, y}
		s.nodes[gate.ID], s.nodes[later.ID] = &gate, &later
		s.reads[x.ID]--
		s.reads[y.ID]++
	}
}
