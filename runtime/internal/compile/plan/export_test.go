package plan

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// The passes, for the tests that run them on a device, which imports this package.
var AbsorbTransposes, MergeEpilogues, GateBeforeUnpooling pass = absorbTransposes, mergeEpilogues, gateBeforeUnpooling

type Pass = pass

func CompileWith(g *ir.Graph, outputs []*ir.Node, passes ...Pass) *Plan {
	return compile(g, outputs, passes)
}
