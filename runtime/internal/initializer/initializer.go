// Package initializer has the classes that draw the first values of weights.
package initializer

import (
	"math"
	"math/rand/v2"

	"github.com/lingo/lingo/registry"
)

func init() {
	registry.Register(ConstantInit{})
	registry.Register(UniformInit{Scale: 1})
	registry.Register(GaussianInit{Scale: 1})
	registry.Register(TruncatedGaussianInit{Scale: 1})
	registry.Register(XavierInit{Scale: 1})
	registry.Register(KaimingInit{Scale: 1})
}

// ConstantInit gives every element one value.
type ConstantInit struct {
	registry.Node `doc:"Gives every element the same value."`
	Value         float64 `param:"value" doc:"The value."`
}

// Init implements graph.Initializer.
func (c *ConstantInit) Init(values []float32, _ []int, _ *rand.Rand) {
	fill(values, func() float64 { return c.Value })
}

// UniformInit draws from [-scale, scale).
type UniformInit struct {
	registry.Node `doc:"Draws uniformly from ±scale."`
	Scale         float64 `param:"scale" min:"0" doc:"Half the width of the range."`
}

// Init implements graph.Initializer.
func (u *UniformInit) Init(values []float32, _ []int, random *rand.Rand) {
	uniform(values, u.Scale, random)
}

// GaussianInit draws from a normal distribution.
type GaussianInit struct {
	registry.Node `doc:"Draws from a normal distribution around zero."`
	Scale         float64 `param:"scale" min:"0" doc:"The standard deviation."`
}

// Init implements graph.Initializer.
func (g *GaussianInit) Init(values []float32, _ []int, random *rand.Rand) {
	fill(values, func() float64 { return g.Scale * random.NormFloat64() })
}

// TruncatedGaussianInit draws from a normal distribution without its tails.
type TruncatedGaussianInit struct {
	registry.Node `doc:"Draws from a normal distribution around zero, and draws again beyond two standard deviations."`
	Scale         float64 `param:"scale" min:"0" doc:"The standard deviation before truncation."`
}

// Init implements graph.Initializer.
func (t *TruncatedGaussianInit) Init(values []float32, _ []int, random *rand.Rand) {
	fill(values, func() float64 {
		for {
			if z := random.NormFloat64(); math.Abs(z) <= 2 {
				return t.Scale * z
			}
		}
	})
}

// XavierInit is the initializer of Glorot and Bengio (2010).
type XavierInit struct {
	registry.Node `doc:"Draws uniformly from ±scale·√(6/(fan_in + fan_out))."`
	Scale         float64 `param:"scale" min:"0" doc:"Multiplies the range."`
}

// Init implements graph.Initializer.
func (x *XavierInit) Init(values []float32, shape []int, random *rand.Rand) {
	in, out := fans(shape)
	uniform(values, x.Scale*math.Sqrt(6/(in+out)), random)
}

// KaimingInit is the initializer of He et al. (2015).
type KaimingInit struct {
	registry.Node `doc:"Draws uniformly from ±scale·√(6/fan_in), which suits ReLU."`
	Scale         float64 `param:"scale" min:"0" doc:"Multiplies the range."`
}

// Init implements graph.Initializer.
func (k *KaimingInit) Init(values []float32, shape []int, random *rand.Rand) {
	in, _ := fans(shape)
	uniform(values, k.Scale*math.Sqrt(6/in), random)
}

// fans reads a shape as [window…, inputs, outputs]. A vector's length is both.
func fans(shape []int) (in, out float64) {
	if len(shape) == 0 {
		return 1, 1
	}
	in, out = float64(shape[max(len(shape)-2, 0)]), float64(shape[len(shape)-1])
	for _, size := range shape[:max(len(shape)-2, 0)] {
		in, out = in*float64(size), out*float64(size)
	}
	return in, out
}

func uniform(values []float32, limit float64, random *rand.Rand) {
	fill(values, func() float64 { return limit * (2*random.Float64() - 1) })
}

func fill(values []float32, draw func() float64) {
	for i := range values {
		values[i] = float32(draw())
	}
}
