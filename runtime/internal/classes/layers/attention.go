package layers

import (
	"fmt"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
)

// Attention holds the params of both attention layers.
type Attention struct {
	layer.MultiBase
	Heads   int          `param:"heads,required" min:"1" doc:"How many heads share the input's width."`
	Bias    bool         `param:"bias" doc:"Whether the projections add a bias."`
	QDomain quant.Domain `param:"qdomain,inherit" doc:"Quantizes each projection's weights and output. None means as the task."`
	Query   layer.Layer  `param:"query" doc:"Makes the queries."`
	Key     layer.Layer  `param:"key" doc:"Makes the keys."`
	Value   layer.Layer  `param:"value" doc:"Makes the values."`
	Output  layer.Layer  `param:"output" doc:"Mixes what the heads have gathered."`
}

// SelfAttention is the multi-head attention of Vaswani et al. (2017).
type SelfAttention struct {
	Attention `doc:"Multi-head attention of a sequence to itself, with projections for the queries, keys, values and output."`
	Causal    bool `param:"causal" doc:"Hides later positions from each one, as a language model needs."`
	Rotary    bool `param:"rotary" doc:"Turns the queries and keys by their positions (RoPE, base 10000)."`
}

// CrossAttention is the attention of a Transformer's decoder to its encoder.
type CrossAttention struct {
	Attention `doc:"Multi-head attention of a sequence x to a second one, memory, which may have another length and width."`
}

func init() {
	defaults := Attention{Bias: true, Query: &Projection{}, Key: &Projection{}, Value: &Projection{}, Output: &Projection{}}
	registry.Register(SelfAttention{Attention: defaults})
	registry.Register(CrossAttention{defaults})
}

// Forward implements layer.Layer.
func (a *SelfAttention) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	q, width := sequence(s, x), a.width(s, x)
	switch {
	case a.Rotary && width/a.Heads%2 != 0:
		s.Fail(a.Errorf("rotary", "needs heads of even width, but theirs is %d", width/a.Heads))
	case s.Settings().Causal && !a.Causal:
		s.Fail(a.Errorf("causal", "got False, want True: a language model would see its own targets"))
	}
	queries, keys, values := a.project(s, a.Query, x, width), a.project(s, a.Key, x, width), a.project(s, a.Value, x, width)
	if a.Rotary {
		positions := q.Positions(x)
		queries, keys = queries.Rotary(a.Heads, positions), keys.Rotary(a.Heads, positions)
	}
	return a.project(s, a.Output, graph.Attention{Heads: a.Heads, Causal: a.Causal}.Over(s, queries, keys, values), width)
}

// Signature implements layer.MultiLayer.
func (*CrossAttention) Signature() layer.Signature {
	return layer.Signature{Required: []string{"x", "memory"}}
}

// ForwardAll implements layer.MultiLayer.
func (a *CrossAttention) ForwardAll(s *graph.Scope, in layer.Tensors) layer.Tensors {
	x, memory := in.List[0], in.List[1]
	sequence(s, x)
	if memory.Rank() != 3 || memory.Dim(0) != x.Dim(0) {
		s.Fail(fmt.Errorf("got a memory of shape %v for an input of shape %v, want [%d, time, width]", memory, x, x.Dim(0)))
	}
	if s.Settings().Causal && x.SharesOrigin(memory) {
		s.Fail(errNotCausal)
	}
	width := a.width(s, x)
	queries, keys, values := a.project(s, a.Query, x, width), a.project(s, a.Key, memory, width), a.project(s, a.Value, memory, width)
	return layer.List(a.project(s, a.Output, graph.Attention{Heads: a.Heads}.Over(s, queries, keys, values), width))
}

func (a *Attention) width(s *graph.Scope, x graph.Tensor) int {
	if x.Dim(2)%a.Heads != 0 {
		s.Fail(a.Errorf("heads", "got %d, want a divisor of the input width (%d)", a.Heads, x.Dim(2)))
	}
	return x.Dim(2)
}

func (a *Attention) project(s *graph.Scope, l layer.Layer, x graph.Tensor, width int) graph.Tensor {
	return Project(s, l, x, graph.Projection{Units: width, NoBias: !a.Bias})
}
