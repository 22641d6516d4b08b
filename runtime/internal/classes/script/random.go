package script

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

var randomMethods = table{
	named("uniform", "Noise in [0, 1), drawn anew at each step. The first axis is the sample.", (*graph.Scope).Uniform),
	named("normal", "Standard normal noise, likewise.", (*graph.Scope).Normal),
	{"bernoulli", "name, shape, p", "1 with probability p, and otherwise 0, likewise.", func(c *call) starlark.Value {
		return c.wrap(c.tensor("p").BroadcastTo(c.ints("shape")...).Greater(c.uniform()))
	}},
	{"integers", "name, shape, low, high", "Whole numbers from low up to, and not including, high, likewise.", integers},
	{"beta", "name, shape, a, b", "Noise with the distribution Beta(a, b), likewise.", func(c *call) starlark.Value {
		return c.wrap(c.scope.Beta(c.identifier(), c.concentration("a"), c.concentration("b"), c.ints("shape")...))
	}},
	{"categorical", "name, logits", "A class id [...] drawn from each softmax of logits [… C], likewise.", func(c *call) starlark.Value {
		logits := c.along(c.ranked("logits", 1), -1)
		// Gumbel's noise. The offset keeps a draw of 0 finite, and is lost in rounding near 1.
		exponential := c.scope.Uniform(c.identifier(), logits.Shape()...).Plus(0x1p-26).Log().Neg()
		return c.wrap(logits.Sub(exponential.Log()).ArgMax())
	}},
	{"permutation", "name, n", "The numbers from 0 to n - 1, in an order that is drawn anew at each step.", func(c *call) starlark.Value {
		return c.wrap(c.scope.Permutation(c.identifier(), c.count("n")))
	}},
}

func (c *call) uniform() graph.Tensor { return c.scope.Uniform(c.identifier(), c.ints("shape")...) }

func integers(c *call) starlark.Value {
	low, high := c.int("low"), c.int("high")
	if high <= low || high-low > ir.MaxID || max(high, -low) > ir.MaxID {
		c.failf("got the range from %d to %d, want low below high, and neither they nor their distance above %d", low, high, ir.MaxID)
	}
	return c.wrap(c.uniform().Times(float64(high - low)).Floor().Plus(float64(low)))
}

// concentration reads a parameter of a Beta distribution, within the range that float32 can draw from.
func (c *call) concentration(name string) float64 {
	const least, most = 1e-6, 1e4
	v := c.number(name)
	if v < least || v > most {
		c.refuse(name, fmt.Sprintf("a number from %g to %g", least, most))
	}
	return v
}
