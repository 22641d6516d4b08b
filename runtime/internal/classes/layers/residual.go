package layers

import (
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Residual is the block of He et al. (2016).
type Residual struct {
	layer.Base `doc:"Adds its input to its layers' output: activation(shortcut(x) + layers(x))."`
	Layers     []layer.Layer    `param:"layers,required" minlen:"1" doc:"The layers of the branch."`
	Shortcut   []layer.Layer    `param:"shortcut" doc:"Layers that bring the input to the branch's shape. Their variables are under shortcut/."`
	Activation layer.Activation `param:"activation" doc:"Applied to the sum."`
}

func init() { registry.Register(Residual{Activation: layer.Linear}) }

// Forward implements layer.Layer.
func (r *Residual) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	branch := layer.Chain(s, r.Layers, x)
	s.Within("shortcut", s.Settings(), func(s *graph.Scope) { x = layer.Chain(s, r.Shortcut, x) })
	if !slices.Equal(branch.Shape(), x.Shape()) {
		s.Fail(r.Errorf("layers", "got an output of shape %v, want %v to add to the input; change the layers, or set shortcut", branch, x))
	}
	return r.Activation.Apply(x.Add(branch))
}
