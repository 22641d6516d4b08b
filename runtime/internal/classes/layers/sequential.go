package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Sequential groups layers.
type Sequential struct {
	layer.Base `doc:"Applies its layers in order."`
	Layers     []layer.Layer `param:"layers,required" doc:"The layers."`
}

func init() { registry.Register(Sequential{}) }

// Forward implements layer.Layer.
func (q *Sequential) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return layer.Chain(s, q.Layers, x)
}
