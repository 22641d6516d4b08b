package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Dropout is the regulariser of Srivastava et al. (2014).
type Dropout struct {
	layer.Base `doc:"In training, zeroes elements at random and scales up the rest. In evaluation, does nothing."`
	Rate       float64 `param:"rate" min:"0" below:"1" doc:"The chance that an element is zeroed."`
}

func init() { registry.Register(Dropout{Rate: 0.5}) }

// Forward implements layer.Layer.
func (d *Dropout) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return s.Dropout("mask", x, d.Rate)
}
