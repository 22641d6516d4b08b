package graph

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Noise is what training adds to each weight as it is read. The zero value adds none.
type Noise struct {
	Off       bool // whatever the other fields say
	Scale     float64
	StartStep int
	Uniform   bool // on ±Scale/2, instead of normal
	Norm      Norm // of the weight, which multiplies Scale
}

// A Norm measures the size of a weight.
type Norm string

// The kinds of Norm. The empty one measures every weight as 1.
const (
	NormRMS Norm = "L2"
	NormMax Norm = "Linf"
)

// noisy returns the weight of that name as this step reads it.
func (s *Scope) noisy(name string, w Tensor) Tensor {
	noise := s.settings.Noise
	if !s.Training() || noise.Off || noise.Scale == 0 {
		return w
	}
	w.node().Op.(*ir.Variable).Noisy = true
	scale := s.Scheduled(func(step, _ int) float64 {
		if step < noise.StartStep {
			return 0
		}
		return noise.Scale
	})
	switch noise.Norm {
	case NormRMS:
		scale = scale.Mul(w.StopGradient().SumSquares().Times(1 / float64(w.Size())).Sqrt())
	case NormMax:
		scale = scale.Mul(w.StopGradient().Abs().Max())
	}
	if noise.Uniform {
		return w.Add(s.uniform(s.noise, name+"/noise", w.Shape()).Plus(-0.5).Mul(scale))
	}
	return w.Add(s.normal(s.noise, name+"/noise", w.Shape()).Mul(scale))
}

// Normal returns standard normal noise, which depends on what that of
// [Scope.Uniform] does. It uses the transform of Box and Muller (1958).
func (s *Scope) Normal(name string, shape ...int) Tensor {
	return s.normal(s.sampleNoise, name, shape)
}

func (s *Scope) normal(draw source, name string, shape []int) Tensor {
	u, turn := s.uniform(draw, name, shape), wrap(draw(s.key(s.timed(name)+"/angle"), shape))
	radius := s.Const(1).Sub(u).Log().Times(-2).Sqrt()
	return radius.Mul(turn.Times(2 * math.Pi).Cos())
}
