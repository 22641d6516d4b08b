// Package quant has the quantization domains and their schedules. A domain rounds
// tensors to the few values that an integer model could hold, while they stay
// float32, so that training learns to live with the rounding.
package quant

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// A Domain decides how a layer's weights and activations are quantized.
type Domain interface {
	weight(s *graph.Scope, w graph.Tensor) graph.Tensor
	activation(s *graph.Scope, name string) Quantizer
}

// A Quantizer quantizes one activation, at any number of times. The mask
// broadcasts to x. It is 0 at padding, which has no effect on any range.
type Quantizer func(x, mask graph.Tensor) graph.Tensor

func init() {
	registry.Family[Domain]("quantization domain")
	registry.Register(IdentityQDomain{})
}

// Active reports whether d, which may be nil, quantizes anything.
func Active(d Domain) bool {
	_, identity := d.(*IdentityQDomain)
	return d != nil && !identity
}

// Weight returns w as d quantizes it. d may be nil.
func Weight(s *graph.Scope, d Domain, w graph.Tensor) graph.Tensor {
	if d == nil {
		return w
	}
	return d.weight(s, w)
}

// Activation registers an activation of the layer of s, under a name that must be new.
func Activation(s *graph.Scope, d Domain, name string) (q Quantizer) {
	if d == nil {
		d = &IdentityQDomain{}
	}
	s.Within("qdomain", s.Settings(), func(s *graph.Scope) { q = d.activation(s, name) })
	return q
}

// Output returns a layer's result y as d quantizes it. d may be nil.
func Output(s *graph.Scope, d Domain, y graph.Tensor) graph.Tensor {
	if !Active(d) {
		return y
	}
	return Activation(s, d, "output")(y, maskOf(s, y))
}

// maskOf is 0 at the padding of a sequence, and at the empty rows of what was pooled from one.
func maskOf(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if x.Rank() == 3 {
		if q := s.Sequence(x); q.Padded() {
			return q.Mask(x).Reshape(x.Dim(0), x.Dim(1), 1)
		}
	}
	if q := x.Source(); q != nil && q.Padded() && x.Rank() == 2 && x.Dim(0) == q.Lengths.Size() {
		return q.Lengths.Sign().Reshape(x.Dim(0), 1)
	}
	return x.Const(1)
}

// IdentityQDomain exempts a layer from the domain that it would inherit.
type IdentityQDomain struct {
	registry.Node `doc:"Quantizes nothing. It keeps a layer in floating point when its task has a qdomain."`
}

func (*IdentityQDomain) weight(_ *graph.Scope, w graph.Tensor) graph.Tensor { return w }

func (*IdentityQDomain) activation(*graph.Scope, string) Quantizer {
	return func(x, _ graph.Tensor) graph.Tensor { return x }
}
