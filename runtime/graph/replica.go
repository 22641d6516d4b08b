package graph

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Replica is one rank's part in a batch that several ranks share. Only the runtime makes one.
type Replica struct {
	First, Rows int // the run of the total batch's rows that the rank has
	// Merge returns the sum over all ranks of each scalar.
	Merge func(scalars []Tensor) []Tensor
}

// Replicate makes the graph that of one rank among several. It is for the runtime.
func (s *Scope) Replicate(r Replica) { s.replica = &r }

// Replica returns what was given to Replicate, or nil in one process.
func (s *Scope) Replica() *Replica { return s.replica }

// noise returns uniform noise that is the same on all ranks.
func (s *Scope) noise(key uint64, shape []int) *ir.Node {
	return s.graph.Uniform(key, slices.Clone(shape))
}

// sampleNoise returns this rank's rows of the total batch's noise. The first
// axis may have several entries for each row.
func (s *Scope) sampleNoise(key uint64, shape []int) *ir.Node {
	first := 0
	if r := s.replica; r != nil && len(shape) > 0 && shape[0]%r.Rows == 0 {
		first = r.First * (shape[0] / r.Rows)
	}
	return s.graph.UniformFrom(key, slices.Clone(shape), first)
}
