package graph

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Uniform returns noise in [0, 1), which depends only on the seed, the name,
// the step and the position. The first axis is the sample. Each call of a layer gets new noise.
func (s *Scope) Uniform(name string, shape ...int) Tensor {
	return s.uniform(s.sampleNoise, name, shape)
}

// A source draws uniform noise from the stream that key names.
type source func(key uint64, shape []int) *ir.Node

func (s *Scope) uniform(draw source, name string, shape []int) Tensor {
	name = s.timed(name) + s.callSuffix()
	return s.claim(name, draw(s.key(name), shape))
}

// Normal returns standard normal noise, which depends on what that of
// [Scope.Uniform] does. It uses the transform of Box and Muller (1958).
func (s *Scope) Normal(name string, shape ...int) Tensor {
	return s.normal(s.sampleNoise, name, shape)
}

func (s *Scope) normal(draw source, name string, shape []int) Tensor {
	u, turn := s.uniform(draw, name, shape), wrap(draw(s.key(s.timed(name)+s.callSuffix()+"/angle"), shape))
	radius := s.Const(1).Sub(u).Log().Times(-2).Sqrt()
	return radius.Mul(turn.Times(2 * math.Pi).Cos())
}

// noise returns uniform noise that is the same on all ranks.
func (s *Scope) noise(key uint64, shape []int) *ir.Node {
	return s.graph.Uniform(key, slices.Clone(shape))
}

// sampleNoise returns this rank's rows of the total batch's noise. The first
// axis may have several entries for each row.
func (s *Scope) sampleNoise(key uint64, shape []int) *ir.Node {
	first := 0
	// What is drawn once the task has reported belongs to its learners, and to no sample.
	if r := s.replica; r != nil && !s.reported && len(shape) > 0 && shape[0]%r.Rows == 0 {
		first = r.First * (shape[0] / r.Rows)
	}
	return s.graph.UniformFrom(key, slices.Clone(shape), first)
}
