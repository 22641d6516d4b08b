package engine

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/narrow"
	"github.com/lingo/lingo/runtime/task"
)

// stored returns g and its outputs with the storage types that t asks for.
func stored(t *task.Base, g *ir.Graph, outputs []*ir.Node) (*ir.Graph, []*ir.Node) {
	if !t.StoresBfloat16() {
		return g, outputs
	}
	g, copies := narrow.Activations(g, narrow.Roots{Outputs: outputs}, residualsOf(t))
	return g, copies.Of(outputs)
}

func residualsOf(t *task.Base) ir.DType {
	if t.ResidualDtype != nil && *t.ResidualDtype == "bfloat16" {
		return ir.BF16
	}
	return ir.F32
}

// checkStorage refuses bfloat16 storage if none of the steps has anything to store so.
func checkStorage(t *task.Base, steps []*step) error {
	rounds := func(s *step) bool { return slices.ContainsFunc(s.graph.Nodes, narrow.Starts) }
	if t.StoresBfloat16() && !slices.ContainsFunc(steps, rounds) {
		return t.Errorf("storage_dtype", "has no effect: it applies between matmuls or convolutions whose fprop_dtype is \"bfloat16\", and there are none")
	}
	return nil
}
