package layers

import (
	"fmt"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/layer"
)

// scoreBias names the optional tensor [B heads Tq Tk] that attention adds to its scores.
const scoreBias = "score_bias"

// Attention holds the params of both attention layers.
type Attention struct {
	layer.MultiBase
	Heads     int          `param:"heads,required" min:"1" doc:"How many heads the queries have."`
	KVHeads   *int         `param:"kv_heads" min:"1" doc:"How many heads the keys and values have, each of which serves a group of the queries'. None means as many."`
	HeadDim   *int         `param:"head_dim" min:"1" doc:"Width of a head. None means the input's width divided by heads."`
	Scale     *float64     `param:"scale" above:"0" doc:"Multiplies the scores. None means one over the square root of a head's width."`
	Dropout   float64      `param:"dropout" min:"0" below:"1" doc:"The chance that training zeroes a weight of the softmax."`
	Bias      bool         `param:"bias" doc:"Whether the projections add a bias."`
	QDomain   quant.Domain `param:"qdomain,inherit" doc:"Quantizes each projection's weights and output. None means as the task."`
	Query     layer.Layer  `param:"query" doc:"Makes the queries."`
	Key       layer.Layer  `param:"key" doc:"Makes the keys."`
	Value     layer.Layer  `param:"value" doc:"Makes the values."`
	Output    layer.Layer  `param:"output" doc:"Mixes what the heads have gathered."`
	QueryNorm layer.Layer  `param:"query_norm" doc:"Applied to the queries, as [batch, time, heads, head_dim]."`
	KeyNorm   layer.Layer  `param:"key_norm" doc:"Applied to the keys, as [batch, time, kv_heads, head_dim]."`
}

// SelfAttention is the multi-head attention of Vaswani et al. (2017).
type SelfAttention struct {
	Attention `doc:"Multi-head attention of a sequence to itself, with projections for the queries, keys, values and output. A tensor named score_bias is added to the scores."`
	Causal    bool        `param:"causal" doc:"Hides later positions from each one, as a language model needs."`
	Window    *int        `param:"window" min:"1" doc:"Each position sees only those that are less than this far away. None means all."`
	Rotary    bool        `param:"rotary" doc:"Turns the queries and keys by their positions. It is short for rope = RoPE()."`
	RoPE      layer.Layer `param:"rope" doc:"Gives the queries and keys their positions, after any norm, as RoPE does."`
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

// Signature implements layer.MultiLayer.
func (*SelfAttention) Signature() layer.Signature {
	return layer.Signature{Required: []string{"x"}, Keywords: []string{scoreBias}}
}

// ForwardAll implements layer.MultiLayer.
func (a *SelfAttention) ForwardAll(s *graph.Scope, in layer.Tensors) layer.Tensors {
	x := in.List[0]
	q, h := sequence(s, x), a.heads(s, x)
	switch {
	case a.Rotary && a.RoPE != nil:
		s.Fail(a.Errorf("rotary", "cannot be True when rope is set, since it is short for rope = RoPE()"))
	case a.Rotary && h.width%2 != 0:
		s.Fail(a.Errorf("rotary", "needs heads of even width, but theirs is %d", h.width))
	case s.Settings().Causal && !a.Causal:
		s.Fail(a.Errorf("causal", "got False, want True: a language model would see its own targets"))
	}
	queries := a.queries(s, h, x)
	keys, values := a.keysAndValues(s, h, x)
	queries, keys = h.each(s, a.RoPE, queries), h.each(s, a.RoPE, keys)
	if a.Rotary {
		positions := q.Positions(x)
		queries, keys = queries.Rotary(h.queries, positions), keys.Rotary(h.keys, positions)
	}
	op := a.options(s, x)
	op.Causal, op.Window, op.Bias = a.Causal, valueOr(a.Window, 0), in.Named[scoreBias]
	return layer.List(a.project(s, a.Output, op.Over(s, queries, keys, values), x.Dim(2)))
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
	h := a.heads(s, x)
	queries := a.queries(s, h, x)
	keys, values := a.keysAndValues(s, h, memory)
	return layer.List(a.project(s, a.Output, a.options(s, x).Over(s, queries, keys, values), x.Dim(2)))
}

// heads are how many heads the queries and the keys have, and their width.
type heads struct{ queries, keys, width int }

func (a *Attention) heads(s *graph.Scope, x graph.Tensor) heads {
	h := heads{a.Heads, valueOr(a.KVHeads, a.Heads), valueOr(a.HeadDim, x.Dim(2)/a.Heads)}
	switch {
	case a.HeadDim == nil && x.Dim(2)%a.Heads != 0:
		s.Fail(a.Errorf("heads", "got %d, want a divisor of the input width (%d)", a.Heads, x.Dim(2)))
	case h.queries%h.keys != 0:
		s.Fail(a.Errorf("kv_heads", "got %d, want a divisor of heads (%d)", h.keys, h.queries))
	}
	return h
}

// each applies l, which may be nil, to x [B T n·width] as [B T n width].
func (h heads) each(s *graph.Scope, l layer.Layer, x graph.Tensor) graph.Tensor {
	if l == nil {
		return x
	}
	shape := ir.Shape{x.Dim(0), x.Dim(1), x.Dim(2) / h.width, h.width}
	y := layer.Call(s, l, x.Reshape(shape...))
	if !shape.Equal(y.Shape()) {
		s.Fail(l.LayerBase().Errorf("", "got an output of shape %v, want %v", y, shape))
	}
	return y.Reshape(x.Shape()...)
}

func (a *Attention) queries(s *graph.Scope, h heads, x graph.Tensor) graph.Tensor {
	return h.each(s, a.QueryNorm, a.project(s, a.Query, x, h.queries*h.width))
}

func (a *Attention) keysAndValues(s *graph.Scope, h heads, x graph.Tensor) (keys, values graph.Tensor) {
	return h.each(s, a.KeyNorm, a.project(s, a.Key, x, h.keys*h.width)), a.project(s, a.Value, x, h.keys*h.width)
}

func (a *Attention) options(s *graph.Scope, x graph.Tensor) graph.Attention {
	return graph.Attention{Heads: a.Heads, Scale: valueOr(a.Scale, 0)}.Dropping(s, a.Dropout, x.Dim(0))
}

func (a *Attention) project(s *graph.Scope, l layer.Layer, x graph.Tensor, width int) graph.Tensor {
	return Project(s, l, x, graph.Projection{Units: width, NoBias: !a.Bias})
}

func valueOr[T any](param *T, otherwise T) T {
	if param == nil {
		return otherwise
	}
	return *param
}
