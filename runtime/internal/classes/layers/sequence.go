package layers

import (
	"errors"
	"fmt"
	"math"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

var errNotCausal = errors.New("is not causal: it mixes positions, so a language model would see its own targets")

// sequence describes x, which must hold a vector at each position.
func sequence(s *graph.Scope, x graph.Tensor) *graph.Sequence {
	switch {
	case s.Vocabulary(x) > 0:
		s.Fail(fmt.Errorf("got token ids of shape %v, want [batch, time, width]; put an Embedding first", x))
	case x.Rank() == 4:
		s.Fail(fmt.Errorf("got input of shape %v, want [batch, time, width]; Patches makes a sequence of an image", x))
	case x.Rank() != 3:
		s.Fail(fmt.Errorf("got input of shape %v, want [batch, time, width]", x))
	}
	return s.Sequence(x)
}

// refusePadding is for layers that would mix padding, or the future, into a position.
func refusePadding(s *graph.Scope, x graph.Tensor) {
	switch {
	case x.Rank() != 3:
	case s.Settings().Causal:
		s.Fail(errNotCausal)
	case s.Sequence(x).Padded():
		s.Fail(errors.New("cannot take a sequence, since padding would change its result; use SequencePool"))
	}
}

// PositionEmbedding adds a learned vector to each position.
type PositionEmbedding struct {
	layer.Base `doc:"Adds a learned vector to each position of a sequence."`
	MaxLen     int `param:"max_len,required" min:"1" max:"16777216" doc:"The longest sequence."`
}

func init() {
	registry.Register(PositionEmbedding{})
	registry.Register(SequencePool{Mode: "mean"})
}

// Forward implements layer.Layer.
func (p *PositionEmbedding) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	positions := sequence(s, x).Positions(x).ByRow()
	if x.Dim(1) > p.MaxLen {
		s.Fail(p.Errorf("max_len", "got %d, want at least the length of the input's sequences (%d)", p.MaxLen, x.Dim(1)))
	}
	return x.Add(s.Weight("w", p.MaxLen, x.Dim(2)).Gather(positions))
}

// SequencePool turns a sequence into one vector.
type SequencePool struct {
	layer.Base `doc:"Turns each sequence into one vector. Padding takes no part, and an empty sequence gives zeros."`
	Mode       string `param:"mode" choices:"mean,max,last" doc:"The mean over the positions, the largest value of each element, or the last position."`
}

// Forward implements layer.Layer.
func (p *SequencePool) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	q := sequence(s, x)
	if s.Settings().Causal {
		s.Fail(errNotCausal)
	}
	lengths := q.Lengths.Reshape(x.Dim(0), 1)
	only := func(positions graph.Tensor, elsewhere float64) graph.Tensor {
		return graph.Where(positions.Reshape(x.Dim(0), x.Dim(1), 1), x, s.Const(elsewhere))
	}
	switch p.Mode {
	case "max":
		return graph.Where(lengths, only(q.Mask(x), math.Inf(-1)).Max(1), s.Const(0))
	case "last":
		return only(lengths.Plus(-1).Equal(x.Iota(x.Dim(1))), 0).Sum(1)
	default:
		return only(q.Mask(x), 0).Sum(1).Div(lengths.Maximum(s.Const(1)))
	}
}
