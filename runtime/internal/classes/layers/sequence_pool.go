package layers

import (
	"math"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// SequencePool turns a sequence into one vector.
type SequencePool struct {
	layer.Base `doc:"Turns each sequence into one vector. Padding takes no part."`
	Mode       string `param:"mode" choices:"mean,max,last" doc:"The mean over the positions, the largest value of each element, or the last position."`
}

func init() { registry.Register(SequencePool{Mode: "mean"}) }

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
		return only(q.Mask(x), math.Inf(-1)).Max(1)
	case "last":
		return only(lengths.Plus(-1).Equal(q.Positions(x)), 0).Sum(1)
	default:
		return only(q.Mask(x), 0).Sum(1).Div(lengths)
	}
}
