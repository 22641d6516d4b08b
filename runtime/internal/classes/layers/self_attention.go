package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
)

// SelfAttention is the multi-head attention of Vaswani et al. (2017).
type SelfAttention struct {
	layer.Base `doc:"Multi-head attention of a sequence to itself, with projections for the queries, keys, values and output."`
	Heads      int          `param:"heads,required" min:"1" doc:"How many heads share the input's width."`
	Causal     bool         `param:"causal" doc:"Hides later positions from each one, as a language model needs."`
	Rotary     bool         `param:"rotary" doc:"Turns the queries and keys by their positions (RoPE, base 10000)."`
	Bias       bool         `param:"bias" doc:"Whether the projections add a bias."`
	QDomain    quant.Domain `param:"qdomain,inherit" doc:"Quantizes each projection's weights and output. None means as the task."`
}

func init() { registry.Register(SelfAttention{Bias: true}) }

// Forward implements layer.Layer.
func (a *SelfAttention) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	q, width := sequence(s, x), x.Dim(2)
	switch {
	case width%a.Heads != 0:
		s.Fail(a.Errorf("heads", "got %d, want a divisor of the input width (%d)", a.Heads, width))
	case a.Rotary && width/a.Heads%2 != 0:
		s.Fail(a.Errorf("rotary", "needs heads of even width, but theirs is %d", width/a.Heads))
	case s.Settings().Causal && !a.Causal:
		s.Fail(a.Errorf("causal", "got False, want True: a language model would see its own targets"))
	}
	project := func(name string, x graph.Tensor) graph.Tensor {
		dense := Dense{Units: width, Activation: layer.Linear, Bias: a.Bias, QDomain: a.QDomain}
		s.Within(name, s.Settings(), func(s *graph.Scope) { x = dense.Forward(s, x) })
		return x
	}
	queries, keys, values := project("query", x), project("key", x), project("value", x)
	if a.Rotary {
		positions := q.Positions(x)
		queries, keys = queries.Rotary(a.Heads, positions), keys.Rotary(a.Heads, positions)
	}
	return project("output", graph.Attention{Heads: a.Heads, Causal: a.Causal}.OverText(s, queries, keys, values))
}
