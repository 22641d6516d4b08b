package graph

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Uniform returns noise in [0, 1), which depends only on the seed, the name,
// the step and the position. The first axis is the sample. Each call of a layer gets new noise.
// Outside training it depends on the sample itself, in the place of the step and of its row.
func (s *Scope) Uniform(name string, shape ...int) Tensor {
	return s.uniform(s.sampleNoise, name, shape)
}

// Dropout zeroes each element of x with that chance, and scales up the rest. Outside training it returns x.
func (s *Scope) Dropout(name string, x Tensor, rate float64) Tensor {
	if !s.Training() || rate == 0 {
		return x
	}
	dropped := s.Const(rate).Greater(s.Uniform(name, x.Shape()...))
	return x.Mul(Where(dropped, s.Const(0), s.Const(1/(1-rate))))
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

// Permutation returns the numbers from 0 to n-1 in a random order, which is the same on all ranks.
func (s *Scope) Permutation(name string, n int) Tensor {
	return s.uniform(s.noise, name, []int{n}).ArgSort(0, false, n)
}

// Beta returns noise with the distribution Beta(a, b), which depends on what that of [Scope.Uniform] does.
func (s *Scope) Beta(name string, a, b float64, shape ...int) Tensor {
	draw := s.sampleNoise
	if len(shape) == 0 {
		draw = s.noise // The axis that logGamma adds is not the sample.
	}
	// G(a) / (G(a) + G(b)), from logarithms, since both underflow for a small a and b.
	return s.logGamma(draw, name+"/a", a, shape).Sub(s.logGamma(draw, name+"/b", b, shape)).Sigmoid()
}

// logGamma returns the logarithm of Gamma(alpha) noise, by the method of Marsaglia and Tsang (2000).
// A graph cannot loop, so it makes a fixed number of tries, of which each succeeds 19 times in 20.
func (s *Scope) logGamma(draw source, name string, alpha float64, shape []int) Tensor {
	const tries = 6
	each, d := append(slices.Clone(shape), tries), alpha+1-1.0/3
	logUniform := func(name string, shape []int) Tensor { return s.Const(1).Sub(s.uniform(draw, name, shape)).Log() }

	x := s.normal(draw, name+"/try", each)
	root := x.Times(1 / math.Sqrt(9*d)).Plus(1).Maximum(s.Const(1e-10))
	logV := root.Log().Times(3)
	bound := x.Mul(x).Times(0.5).Add(logV.Sub(logV.Exp()).Plus(1).Times(d))
	first := bound.Greater(logUniform(name+"/test", each)).ArgMax()
	boosted := logV.TakeAlong(-1, first.Reshape(append(slices.Clone(shape), 1)...)).Reshape(shape...).Plus(math.Log(d))
	// That is a draw for alpha + 1, since the method needs at least 1.
	return boosted.Add(logUniform(name+"/boost", shape).Times(1 / alpha))
}

// noise returns uniform noise that is the same on all ranks.
func (s *Scope) noise(key uint64, shape []int) *ir.Node {
	return s.graph.Uniform(key, slices.Clone(shape))
}

// sampleNoise returns this rank's rows of the total batch's noise. The first
// axis may have several entries for each row.
func (s *Scope) sampleNoise(key uint64, shape []int) *ir.Node {
	if keys := s.batch.NoiseKeys; keys != nil && len(shape) > 0 && shape[0]%keys[0].Size() == 0 {
		return s.graph.Add(ir.Uniform{Key: key, Shape: slices.Clone(shape)}, keys[0].node(), keys[1].node())
	}
	first := 0
	// What is drawn once the task has reported belongs to its learners, and to no sample.
	if r := s.replica; r != nil && !s.reported && len(shape) > 0 && shape[0]%r.Rows == 0 {
		first = r.First * (shape[0] / r.Rows)
	}
	return s.graph.UniformFrom(key, slices.Clone(shape), first)
}
