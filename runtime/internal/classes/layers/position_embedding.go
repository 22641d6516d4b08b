package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// PositionEmbedding adds a learned vector to each position.
type PositionEmbedding struct {
	layer.Base `doc:"Adds a learned vector to each position of a sequence."`
	MaxLen     int `param:"max_len,required" min:"1" max:"16777216" doc:"The longest sequence."`
}

func init() { registry.Register(PositionEmbedding{}) }

// Forward implements layer.Layer.
func (p *PositionEmbedding) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	positions := sequence(s, x).Positions(x)
	if x.Dim(1) > p.MaxLen {
		s.Fail(p.Errorf("max_len", "got %d, want at least the length of the input's sequences (%d)", p.MaxLen, x.Dim(1)))
	}
	return x.Add(s.Weight("w", p.MaxLen, x.Dim(2)).Gather(positions))
}
