package script

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
)

var textMethods = table{
	{"positions", "x", "The position of each time of text x [B T …], as [T].", func(c *call) starlark.Value {
		return c.wrap(c.sequence().Positions(c.text("x")))
	}},
	{"mask", "x", "1 at the real positions of text x [B T …] and 0 at its padding, as [B T].", func(c *call) starlark.Value {
		return c.wrap(c.sequence().Mask(c.text("x")))
	}},
	{"attention", `q, k, v, heads, causal = True, name = "attention"`, "Attention within text [B T D], which never sees padding. During generate it keeps the earlier keys and values under the name.", textAttention},
	{"carry", "name, shape", "State [B …] that update hands to the text's next batch or token. It is 0 where a row starts afresh.", carry},
}

func (c *call) sequence() *graph.Sequence {
	q := c.scope.Settings().Sequence
	if q == nil {
		c.failf("needs an input that is text")
	}
	return q
}

// text returns an argument that has something for each token of the batch.
func (c *call) text(name string) graph.Tensor {
	x, tokens := c.ranked(name, 2), c.sequence().Tokens
	if x.Dim(0) != tokens.Dim(0) || x.Dim(1) != tokens.Dim(1) {
		c.refuse(name, "one that begins with the batch and the time, "+tokens.String())
	}
	return x
}

func textAttention(c *call) starlark.Value {
	q, k, v := c.text("q"), c.text("k"), c.text("v")
	a := graph.Attention{Heads: c.count("heads"), Causal: c.bool("causal")}
	if c.scope.Settings().Causal && !a.Causal {
		c.refuse("causal", "True: a language model would see its own targets")
	}
	var y graph.Tensor
	c.scope.Within(c.identifier(), c.scope.Settings(), func(s *graph.Scope) { y = a.OverText(s, q, k, v) })
	return c.wrap(y)
}

func carry(c *call) starlark.Value {
	q, name, shape := c.sequence(), c.identifier(), c.ints("shape")
	if len(shape) == 0 || shape[0] != q.Tokens.Dim(0) {
		c.refuse("shape", "one that begins with the size of the batch, x.shape[0]")
	}
	c.carries = true
	if q.Continues == nil {
		zeros := c.input.Zeros(shape...)
		c.updaters[zeros] = func(graph.Tensor) {}
		return c.wrap(zeros)
	}
	rows := slices.Repeat([]int{1}, len(shape))
	rows[0] = shape[0]
	carried := c.scope.Carried(name, shape...)
	state := graph.Where(q.Continues.Reshape(rows...), carried, carried.Const(0))
	c.updaters[state] = func(value graph.Tensor) { c.scope.Update(carried, value) }
	return c.wrap(state)
}
