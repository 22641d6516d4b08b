package script

import (
	"math"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
)

// composed are the elementwise functions that are formulas of others. The planner fuses each into one pass.
var composed = table{
	unary("square", "x * x.", func(x graph.Tensor) graph.Tensor { return x.Pow(x.Const(2)) }),
	unary("ceil", "The smallest whole number that is at least x.", func(x graph.Tensor) graph.Tensor { return x.Neg().Floor().Neg() }),
	unary("round", "The nearest whole number, and of two the even one.", round),
	unary("log1p", "log(1 + x), which stays accurate near 0.", log1p),
	unary("expm1", "exp(x) - 1, which stays accurate near 0.", expm1),
	unary("softplus", "log(1 + exp(x)), without its overflow.", softplus),
	unary("log_sigmoid", "log(sigmoid(x)), without its underflow.", func(x graph.Tensor) graph.Tensor { return softplus(x.Neg()).Neg() }),
	{"leaky_relu", "x, slope = 0.01", "x where it is above 0, and slope * x elsewhere.", func(c *call) starlark.Value {
		x := c.tensor("x")
		return c.wrap(graph.Where(positive(x), x, x.Mul(c.tensor("slope"))))
	}},
	{"clip", "x, min = None, max = None", "x, brought within the bounds that are given.", clip},
	binary("greater_equal", "1 where x is at least y, and 0 elsewhere.", atLeast),
	binary("less_equal", "1 where x is at most y, and 0 elsewhere.", func(x, y graph.Tensor) graph.Tensor { return atLeast(y, x) }),
	binary("not_equal", "1 where x differs from y, and 0 elsewhere.", func(x, y graph.Tensor) graph.Tensor { return x.Equal(y).Equal(x.Const(0)) }),
	{"binary_cross_entropy", "logits, labels", "The cross-entropy of sigmoid(logits) and labels between 0 and 1, for each element.", func(c *call) starlark.Value {
		logits, labels := c.tensor("logits"), c.tensor("labels")
		if labels.Rank() > 0 && !node(labels).Shape.Equal(logits.Shape()) {
			c.refuse("labels", "a number, or the shape of the logits, "+logits.String())
		}
		return c.wrap(labels.Mul(softplus(logits.Neg())).Add(labels.Neg().Plus(1).Mul(softplus(logits))))
	}},
}

func positive(x graph.Tensor) graph.Tensor { return x.Greater(x.Const(0)) }

func atLeast(x, y graph.Tensor) graph.Tensor { return x.Greater(y).Greater(x.Equal(y).Neg()) }

// near is 1 where |x| is below the bound.
func near(x graph.Tensor, bound float64) graph.Tensor { return x.Const(bound).Greater(x.Abs()) }

func floorDiv(x, y graph.Tensor) graph.Tensor { return x.Div(y).Floor() }

func remainder(x, y graph.Tensor) graph.Tensor { return x.Sub(floorDiv(x, y).Mul(y)) }

func round(x graph.Tensor) graph.Tensor {
	below := x.Floor()
	fraction, half := x.Sub(below), x.Const(0.5)
	return below.Add(graph.Where(fraction.Equal(half), remainder(below, x.Const(2)), fraction.Greater(half)))
}

// log1p takes back the error of rounding 1 + x, which has no bearing on derivatives.
func log1p(x graph.Tensor) graph.Tensor {
	u := x.Plus(1)
	return u.Log().Sub(graph.Where(near(x, 1), u.Plus(-1).Sub(x).Div(u), x.Const(0)).StopGradient())
}

func expm1(x graph.Tensor) graph.Tensor {
	e := x.Exp()
	return graph.Where(near(x, 1), x.Times(0.5).Tanh().Mul(e.Plus(1)), e.Plus(-1))
}

// softplus is max(x, 0) + log1p(exp(-|x|)), spelled so that its derivatives of every order hold at 0.
func softplus(x graph.Tensor) graph.Tensor {
	above := positive(x)
	return graph.Where(above, x, x.Const(0)).Add(log1p(graph.Where(above, x.Neg(), x).Exp()))
}

// clip passes the whole gradient to an x that is on a bound, as PyTorch's clamp does.
func clip(c *call) starlark.Value {
	x := c.tensor("x")
	if c.given("min") {
		x = graph.Where(c.tensor("min").Greater(x), c.tensor("min"), x)
	}
	if c.given("max") {
		x = graph.Where(x.Greater(c.tensor("max")), c.tensor("max"), x)
	}
	return c.wrap(x)
}

var statistics = table{
	reduction("logsumexp", "log(sum(exp(x))), without its overflow, along axes as for sum.", logSumExp),
	reduction("norm", "The Euclidean length, along axes as for sum.", func(x graph.Tensor, axes ...int) graph.Tensor { return root(x.Mul(x).Sum(axes...)) }),
	spread("var", "The variance, along axes as for sum. It divides by the count less the correction.", func(v graph.Tensor) graph.Tensor { return v }),
	spread("std", "The square root of var.", root),
	{"normalize", "x, axis = -1, epsilon = 1e-12", "x divided by its Euclidean length along an axis, or by epsilon if that is larger.", func(c *call) starlark.Value {
		return c.wrap(c.unit(c.tensor("x")))
	}},
	{"cosine_similarity", "x, y, axis = -1, epsilon = 1e-8", "The cosine of the angle between x and y along an axis.", func(c *call) starlark.Value {
		x, y := c.tensor("x"), c.tensor("y")
		shape := x.Mul(y).Shape()
		return c.wrap(c.unit(x.BroadcastTo(shape...)).Mul(c.unit(y.BroadcastTo(shape...))).Sum(c.int("axis")))
	}},
	alongAxis("cumsum", "The running sums along an axis.", graph.Tensor.CumSum),
	alongAxis("cumprod", "The running products along an axis.", cumProd),
}

// keeping gives y, which is x reduced along the axes, those axes back with size 1.
func keeping(y, x graph.Tensor, axes ...int) graph.Tensor {
	shape := x.Shape()
	for _, axis := range axes {
		shape[node(x).Shape.Axis(axis)] = 1
	}
	return y.Reshape(shape...)
}

func logSumExp(x graph.Tensor, axes ...int) graph.Tensor {
	largest := x.Max(axes...).StopGradient()
	shift := graph.Where(near(largest, math.Inf(1)), largest, x.Const(0))
	return x.Sub(keeping(shift, x, axes...)).Exp().Sum(axes...).Log().Add(shift)
}

// root is the square root, with a slope of 0 at 0, as a norm has in PyTorch.
func root(x graph.Tensor) graph.Tensor {
	zero := x.Const(0)
	return graph.Where(x.Equal(zero), zero, graph.Where(x.Equal(zero), x.Const(1), x).Sqrt())
}

func spread(name, doc string, ofVariance func(graph.Tensor) graph.Tensor) function {
	return function{name, "x, axis = None, keepdims = False, correction = 1", doc, func(c *call) starlark.Value {
		return c.reduce(func(x graph.Tensor, axes ...int) graph.Tensor {
			mean := x.Mean(axes...)
			count, centred := x.Size()/mean.Size(), x.Sub(keeping(mean, x, axes...))
			free := float64(count) - c.number("correction")
			if free <= 0 {
				c.failf("got a correction of %s for a count of %d, want less than the count", spell(c.args["correction"]), count)
			}
			return ofVariance(centred.Mul(centred).Sum(axes...).Times(1 / free))
		})
	}}
}

// unit normalizes x by the arguments axis and epsilon.
func (c *call) unit(x graph.Tensor) graph.Tensor {
	axis := c.int("axis")
	x = c.along(x, axis)
	return x.Div(keeping(root(x.Mul(x).Sum(axis)), x, axis).Maximum(x.Const(c.number("epsilon"))))
}

// cumProd doubles the span of each product in turn. Unlike a sum of logarithms, that is right at 0 and below.
func cumProd(x graph.Tensor, axis int) graph.Tensor {
	for n, span := x.Dim(axis), 1; span < n; span *= 2 {
		x = graph.Concat(axis, x.Slice(axis, 0, span), x.Slice(axis, span, n).Mul(x.Slice(axis, 0, n-span)))
	}
	return x
}
