package learner

import (
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Ranks is how one rank's learners work with those of the others. Every rank
// makes the same calls in the same order, except those of Part and Once.
type Ranks interface {
	// Part returns what this rank holds of a variable: all of it, or a slice.
	Part(variable *ir.Node) *ir.Node
	// Reduce returns, for each variable, the sum of all ranks' gradients of its
	// part. That is nil if it has no gradient, or if another rank updates it.
	Reduce(variables, grads []*ir.Node) []*ir.Node
	// Once returns a scalar about a variable's part on one of the ranks that
	// update that part, and 0 on the others.
	Once(variable, scalar *ir.Node) *ir.Node
	// Sum adds up each scalar over all ranks.
	Sum(scalars ...graph.Tensor) []graph.Tensor
	// Publish calls store with the next value of a variable's part, as the rank
	// that updates it gave it. It may put that off until Flush.
	Publish(variable, next *ir.Node, store func(next *ir.Node))
	Flush()
}

// alone is the Ranks of one process. It adds nothing to a graph.
type alone struct{}

func (alone) Part(variable *ir.Node) *ir.Node                { return variable }
func (alone) Reduce(_, grads []*ir.Node) []*ir.Node          { return grads }
func (alone) Once(_, scalar *ir.Node) *ir.Node               { return scalar }
func (alone) Sum(scalars ...graph.Tensor) []graph.Tensor     { return scalars }
func (alone) Publish(_, next *ir.Node, store func(*ir.Node)) { store(next) }
func (alone) Flush()                                         {}
