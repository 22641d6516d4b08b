package script

import (
	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
)

var elementwise = table{
	unary("abs", "The magnitude.", graph.Tensor.Abs),
	unary("sign", "-1, 0 or 1.", graph.Tensor.Sign),
	unary("floor", "The largest whole number that is at most x.", graph.Tensor.Floor),
	unary("exp", "e to the power x.", graph.Tensor.Exp),
	unary("log", "The natural logarithm.", graph.Tensor.Log),
	unary("sqrt", "The square root.", graph.Tensor.Sqrt),
	unary("rsqrt", "One over the square root.", func(x graph.Tensor) graph.Tensor { return x.Const(1).Div(x.Sqrt()) }),
	unary("sin", "The sine of x radians.", graph.Tensor.Sin),
	unary("cos", "The cosine of x radians.", graph.Tensor.Cos),
	unary("tanh", "The hyperbolic tangent.", graph.Tensor.Tanh),
	unary("sigmoid", "1 / (1 + exp(-x)).", graph.Tensor.Sigmoid),
	unary("relu", "The larger of x and 0.", graph.Tensor.Relu),
	unary("gelu", "x times the standard normal distribution function of x.", graph.Tensor.Gelu),
	unary("silu", "x times its sigmoid.", graph.Tensor.Silu),
	unary("stop_gradient", "x as a constant, through which no derivative flows.", graph.Tensor.StopGradient),
	binary("pow", "x to the power y.", graph.Tensor.Pow),
	binary("maximum", "The larger of x and y.", graph.Tensor.Maximum),
	binary("minimum", "The smaller of x and y.", graph.Tensor.Minimum),
	binary("greater", "1 where x is above y, and 0 elsewhere.", graph.Tensor.Greater),
	binary("less", "1 where x is below y, and 0 elsewhere.", func(x, y graph.Tensor) graph.Tensor { return y.Greater(x) }),
	binary("equal", "1 where x equals y, and 0 elsewhere.", graph.Tensor.Equal),
	{"where", "condition, yes, no", "yes where the condition is not 0, and no elsewhere.", func(c *call) starlark.Value {
		return c.wrap(graph.Where(c.tensor("condition"), c.tensor("yes"), c.tensor("no")))
	}},
}

func unary(name, doc string, f func(graph.Tensor) graph.Tensor) function {
	return function{name, "x", doc, func(c *call) starlark.Value { return c.wrap(f(c.tensor("x"))) }}
}

func binary(name, doc string, f func(x, y graph.Tensor) graph.Tensor) function {
	return function{name, "x, y", doc, func(c *call) starlark.Value { return c.wrap(f(c.tensor("x"), c.tensor("y"))) }}
}
