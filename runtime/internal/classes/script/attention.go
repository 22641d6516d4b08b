package script

import (
	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// attentionParams are the options that nn.attention and scope.attention share.
const attentionParams = "scale = None, window = None, bias = None, dropout = 0"

// attention reads the options, apart from dropout.
func (c *call) attention() graph.Attention {
	a := graph.Attention{Heads: c.count("heads"), Causal: c.bool("causal")}
	if c.given("scale") {
		if a.Scale = c.number("scale"); a.Scale <= 0 {
			c.refuse("scale", "a number above 0")
		}
	}
	if c.given("window") {
		a.Window = c.count("window")
	}
	if c.given("bias") {
		a.Bias = c.tensor("bias")
	}
	return a
}

func (c *call) dropout() float64 {
	rate := c.number("dropout")
	if rate < 0 || rate >= 1 {
		c.refuse("dropout", "a number that is at least 0 and below 1")
	}
	return rate
}

func attention(c *call) starlark.Value {
	q, k, v := c.ranked("q", 3), c.ranked("k", 3), c.ranked("v", 3)
	a := c.attention()
	switch {
	case q.Dim(1) == k.Dim(1):
	case a.Causal:
		c.failf("got %d queries and %d keys, but causal needs as many of each", q.Dim(1), k.Dim(1))
	case a.Window > 0:
		c.failf("got %d queries and %d keys, but a window needs as many of each", q.Dim(1), k.Dim(1))
	}
	lengths := k.Const(float64(k.Dim(1)))
	if c.given("lengths") {
		lengths = c.tensor("lengths").Minimum(lengths)
	}
	c.scope.Within(c.identifier(), c.scope.Settings(), func(s *graph.Scope) { a = a.Dropping(s, c.dropout(), q.Dim(0)) })
	return c.wrap(a.Apply(q, c.along(k, 1), v, lengths.BroadcastTo(k.Dim(0))))
}

func sequenceAttention(c *call) starlark.Value {
	q, k, v := c.ranked("q", 3), c.ranked("k", 3), c.ranked("v", 3)
	a := c.attention()
	if a.Causal && q.Dim(1) != k.Dim(1) {
		c.failf("got queries of shape %v and keys of shape %v, but causal needs sequences of equal length; to attend to another sequence, write causal = False", q, k)
	}
	if a.Window > 0 && q.Dim(1) != k.Dim(1) {
		c.failf("got queries of shape %v and keys of shape %v, but a window needs sequences of equal length", q, k)
	}
	if c.scope.Settings().Causal && !a.Causal && (k.SharesOrigin(c.input) || v.SharesOrigin(c.input)) {
		c.refuse("causal", "True: a language model would see its own targets")
	}
	if a.Causal && q.Role(1) == graph.TimeAxis && k.Role(1) == graph.TimeAxis && c.sequence(q).Padded() && c.sequence(k).Padded() && !q.SharesOrigin(k) {
		c.failf("got queries %v and keys %v from two sequences, which causal cannot align; write causal = False", q, k)
	}
	if a.Causal && k.Source() == nil {
		k = k.AsSequence(c.sequence(v))
	}
	if a.Causal && q.Source() == nil {
		q = q.AsSequence(c.sequence(k))
	}
	var y graph.Tensor
	c.scope.Within(c.identifier(), c.scope.Settings(), func(s *graph.Scope) { y = a.Dropping(s, c.dropout(), q.Dim(0)).Over(s, q, k, v) })
	return c.wrap(y)
}

func rotary(c *call) starlark.Value {
	x, base := c.ranked("x", 1), c.number("base")
	r := graph.Rotary{Heads: c.count("heads"), Interleaved: c.bool("interleaved")}
	if base <= 1 {
		c.refuse("base", "a number above 1")
	}
	dims := x.Dim(-1) / r.Heads
	if c.given("dims") {
		width := dims
		if dims = c.count("dims"); dims%2 != 0 || dims > width {
			c.refuse("dims", "an even number that is at most the width of a head")
		}
	}
	if dims%2 == 0 { // The op refuses to turn no pairs.
		r.Frequencies = ir.RotaryFrequencies(base, dims/2)
	}
	return c.wrap(r.Apply(x, c.tensor("positions")))
}
