package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Activation is an activation as a layer of its own.
type Activation struct {
	layer.Base `doc:"Applies an activation to each element."`
	Activation layer.Activation `param:"activation,required" doc:"The function."`
}

func init() { registry.Register(Activation{}) }

// Forward implements layer.Layer.
func (a *Activation) Forward(_ *graph.Scope, x graph.Tensor) graph.Tensor {
	return a.Activation.Apply(x)
}
