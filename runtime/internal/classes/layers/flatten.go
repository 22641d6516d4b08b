package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Flatten makes each sample a vector.
type Flatten struct {
	layer.Base `doc:"Makes each sample a vector."`
}

func init() { registry.Register(Flatten{}) }

// Forward implements layer.Layer.
func (*Flatten) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	refuseSequence(s, x, "SequencePool")
	return x.Reshape(x.Dim(0), x.Size()/x.Dim(0))
}
