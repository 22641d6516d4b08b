package layers

import (
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Bidirectional is the recurrence of Schuster and Paliwal (1997).
type Bidirectional struct {
	layer.Base `doc:"Runs a recurrent layer from the start of each sequence, and a copy with weights of its own from the last real position back, and concatenates their outputs."`
	Layer      layer.Layer `param:"layer,required" doc:"Such as an LSTM or a GRU. Its variables are under forward/ and backward/."`
	Final      bool        `param:"final" doc:"Gives one vector for each sequence: the output of each direction once it has read all of it. Otherwise there is one for each position."`
}

func init() { registry.Register(Bidirectional{}) }

// Forward implements layer.Layer.
func (b *Bidirectional) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if q := sequence(s, x); s.Settings().Causal || q.Decoding != nil {
		s.Fail(errNotCausal)
	}
	direction := func(name string, x graph.Tensor) (y graph.Tensor) {
		s.Within(name, s.Settings(), func(s *graph.Scope) { y = layer.Call(s, b.Layer, x) })
		if y.Rank() != 3 || !slices.Equal(y.Shape()[:2], x.Shape()[:2]) {
			s.Fail(b.Errorf("layer", "got an output of shape %v, want a vector for each position of its input %v", y, x))
		}
		return y
	}
	forward, backward := direction("forward", x), direction("backward", s.Reverse(x))
	if b.Final {
		return (&SequencePool{Mode: "last"}).Forward(s, graph.Concat(2, forward, backward))
	}
	return graph.Concat(2, forward, s.Reverse(backward))
}
