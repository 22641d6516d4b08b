package layers

import (
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Sequential groups layers.
type Sequential struct {
	layer.MultiBase `doc:"Applies its layers in order. A named tensor, such as memory, goes to each layer that takes it."`
	Layers          []layer.Layer `param:"layers,required" doc:"The layers."`
}

// Residual is the block of He et al. (2016).
type Residual struct {
	layer.MultiBase `doc:"Adds its input to its layers' output: activation(shortcut(x) + layers(x)). A named tensor goes to each of the branch's layers that takes it."`
	Layers          []layer.Layer    `param:"layers,required" minlen:"1" doc:"The layers of the branch."`
	Shortcut        []layer.Layer    `param:"shortcut" doc:"Layers that bring the input to the branch's shape. Their variables are under shortcut/."`
	Activation      layer.Activation `param:"activation" doc:"Applied to the sum."`
}

// ConcatSkip is the skip connection of Ronneberger et al. (2015).
type ConcatSkip struct {
	layer.MultiBase `doc:"Joins its input and its layers' output along the channels, the input first, as a U-Net or a DenseNet does. A named tensor goes to each of its layers that takes it."`
	Layers          []layer.Layer `param:"layers,required" minlen:"1" doc:"The layers of the branch."`
}

func init() {
	registry.Register(ConcatSkip{})
	registry.Register(Sequential{})
	registry.Register(Residual{Activation: layer.Linear})
}

// Forward implements layer.Layer.
func (q *Sequential) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return layer.Chain(s, q.Layers, x)
}

// Signature implements layer.MultiLayer. The first layer checks the tensors that come by position.
func (q *Sequential) Signature() layer.Signature {
	sig := layer.ChainSignature(q.Layers)
	sig.MoreByPosition = true
	return sig
}

// ForwardAll implements layer.MultiLayer.
func (q *Sequential) ForwardAll(s *graph.Scope, in layer.Tensors) layer.Tensors {
	return layer.ApplyChain(s, q.Layers, in)
}

// Forward implements layer.Layer.
func (r *Residual) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return r.ForwardAll(s, layer.List(x)).List[0]
}

// Signature implements layer.MultiLayer.
func (r *Residual) Signature() layer.Signature { return layer.ChainSignature(r.Layers) }

// ForwardAll implements layer.MultiLayer.
func (r *Residual) ForwardAll(s *graph.Scope, in layer.Tensors) layer.Tensors {
	x, branch := in.List[0], layer.Only(s, r.Layers, layer.ApplyChain(s, r.Layers, in))
	s.Within("shortcut", s.Settings(), func(s *graph.Scope) { x = layer.Chain(s, r.Shortcut, x) })
	if !slices.Equal(branch.Shape(), x.Shape()) {
		s.Fail(r.Errorf("layers", "got an output of shape %v, want %v to add to the input; change the layers, or set shortcut", branch, x))
	}
	return layer.List(r.Activation.Apply(x.Add(branch)))
}

// Forward implements layer.Layer.
func (c *ConcatSkip) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return c.ForwardAll(s, layer.List(x)).List[0]
}

// Signature implements layer.MultiLayer.
func (c *ConcatSkip) Signature() layer.Signature { return layer.ChainSignature(c.Layers) }

// ForwardAll implements layer.MultiLayer.
func (c *ConcatSkip) ForwardAll(s *graph.Scope, in layer.Tensors) layer.Tensors {
	x, branch := in.List[0], layer.Only(s, c.Layers, layer.ApplyChain(s, c.Layers, in))
	if !slices.Equal(branch.Shape()[:branch.Rank()-1], x.Shape()[:x.Rank()-1]) {
		s.Fail(c.Errorf("layers", "got an output of shape %v, which must differ from the input's %v only in its channels; "+
			"if they halve and double an image, its height and width must be even at every level, so resize or crop the input", branch, x))
	}
	return layer.List(graph.Concat(-1, x, branch))
}
