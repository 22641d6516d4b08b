package script

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
)

var fused = table{
	{"matmul", "x, w, transpose = False", "NumPy's matrix product, as of x [… K] and w [K N]. transpose first swaps the last two axes of w.", matmul},
	{"conv2d", `x, filter, stride = 1, padding = "same"`, `Correlates images [B H W C] with a filter [KH KW C F]. The padding is "same" or "valid".`, func(c *call) starlark.Value {
		return c.wrap(c.whole(c.tensor("x")).Conv2D(c.ranked("filter", 4), c.count("stride"), c.padding()))
	}},
	pool("max_pool", "The largest value in each window of images [B H W C]. The stride defaults to the size.", graph.Tensor.MaxPool),
	pool("avg_pool", "The mean of each window, as for max_pool. Padding counts as zeros.", graph.Tensor.AvgPool),
	norm("layer_norm", "(x - mean) / sqrt(variance + epsilon) along the last axis, with no scale or bias.", graph.Tensor.Standardize),
	norm("rms_norm", "x / sqrt(mean(x * x) + epsilon) along the last axis, with no scale.", graph.Tensor.NormalizeRMS),
	{"cross_entropy", "logits, labels", "-log(softmax(logits)[label]) for logits [… C] and class ids [...].", func(c *call) starlark.Value {
		return c.wrap(c.tensor("logits").CrossEntropy(c.tensor("labels")))
	}},
	{"attention", "q, k, v, heads, causal = False, lengths = None", "Scaled dot-product attention of queries [B Tq D] to the first lengths [B] of keys and values [B Tk D]. For text, see scope.attention.", attention},
	{"rotary", "x, heads, positions", "Turns each head of x [B T D] by positions [T] (RoPE, base 10000).", func(c *call) starlark.Value {
		return c.wrap(c.tensor("x").Rotary(c.count("heads"), c.tensor("positions")))
	}},
	{"lstm", "x, w, h, c", "An LSTM on the input's part [B T 4H] of the gates i, f, g, o, with weights [H 4H], from states [B H]. Returns y [B T H] and the last states, as (y, h, c).", func(c *call) starlark.Value {
		y, h, cell := c.recurring(c.tensor("x")).LSTM(c.tensor("w"), c.tensor("h"), c.tensor("c"))
		return starlark.Tuple{c.wrap(y), c.wrap(h), c.wrap(cell)}
	}},
}

func matmul(c *call) starlark.Value {
	x, w := c.along(c.ranked("x", 1), -1), c.ranked("w", 1)
	if w.Rank() > 1 {
		w = c.along(w, -2, -1)
	}
	switch {
	case !c.bool("transpose"):
		return c.wrap(x.MatMul(w))
	case w.Rank() <= 2:
		return c.wrap(x.MatMulT(w))
	}
	var order []int
	for axis := range w.Rank() - 2 {
		order = append(order, axis)
	}
	return c.wrap(x.MatMul(w.Transpose(append(order, -1, -2)...)))
}

func (c *call) padding() graph.Padding {
	name, _ := starlark.AsString(c.args["padding"])
	if !slices.Contains(graph.Same.Choices(), name) {
		c.refuse("padding", `"same" or "valid"`)
	}
	return graph.Padding(name)
}

func pool(name, doc string, f func(x graph.Tensor, size, stride int, padding graph.Padding) graph.Tensor) function {
	return function{name, `x, size, stride = None, padding = "valid"`, doc, func(c *call) starlark.Value {
		size := c.count("size")
		stride := size
		if c.given("stride") {
			stride = c.count("stride")
		}
		return c.wrap(f(c.whole(c.tensor("x")), size, stride, c.padding()))
	}}
}

func norm(name, doc string, f func(x graph.Tensor, epsilon float64) graph.Tensor) function {
	return function{name, "x, epsilon = 1e-5", doc, func(c *call) starlark.Value {
		epsilon := c.number("epsilon")
		if epsilon <= 0 {
			c.refuse("epsilon", "a number above 0")
		}
		return c.wrap(f(c.along(c.ranked("x", 1), -1), epsilon))
	}}
}

func attention(c *call) starlark.Value {
	q, k, v := c.ranked("q", 3), c.ranked("k", 3), c.ranked("v", 3)
	a := graph.Attention{Heads: c.count("heads"), Causal: c.bool("causal")}
	if a.Causal && q.Dim(1) != k.Dim(1) {
		c.failf("got %d queries and %d keys, but causal needs as many of each", q.Dim(1), k.Dim(1))
	}
	lengths := k.Const(float64(k.Dim(1)))
	if c.given("lengths") {
		lengths = c.tensor("lengths").Minimum(lengths)
	}
	return c.wrap(a.Apply(q, c.along(k, 1), v, lengths.BroadcastTo(k.Dim(0))))
}
