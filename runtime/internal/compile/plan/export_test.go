package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// The passes, for the tests that run them on a device, which imports this package.
var (
	AbsorbTransposes, MergeEpilogues, GateBeforeUnpooling pass = absorbTransposes, mergeEpilogues, gateBeforeUnpooling
	JoinCrossEntropy, Fuse, AdjoinEpilogues               pass = joinCrossEntropy, fuse, adjoinEpilogues
)

type Pass = pass

// CompileWith runs the given passes and no others, but for what a device cannot do without.
func CompileWith(g *ir.Graph, outputs []*ir.Node, passes ...Pass) *Plan {
	return compile(g, outputs, nil, slices.Concat([]pass{expandNorms}, passes, []pass{oneByOne}))
}

// oneByOne makes a Fused op of each node that could be a step in one, and is not yet.
func oneByOne(g graph) graph {
	e := g.edit()
	for _, n := range g.nodes {
		step, op := Step{Kind: Compute, DType: n.DType, Shape: n.Shape}, &Fused{Shape: n.Shape, Results: []int{len(n.Inputs)}}
		step.Func, _ = n.Op.(ir.Func)
		if kind, cols := foldOf(n); cols > 0 {
			step.Kind, step.Func, step.PerRow = kind, n.Op.(ir.Reduce).With, kind == RowFold
			op.Shape, op.Cols = n.Inputs[0].Shape, cols
		} else if !isElementwise(n) {
			continue
		}
		for i := range n.Inputs {
			op.Steps, step.Args = append(op.Steps, Step{Kind: Load, Input: i}), append(step.Args, i)
		}
		op.Steps = append(op.Steps, step)
		alone := *n
		alone.Op = op
		e.replace(alone)
	}
	return e.graph()
}

// Compact does to a plan of any size what Compile does to a large one.
func (p *Plan) Compact() { p.compact(p.blocks()) }
