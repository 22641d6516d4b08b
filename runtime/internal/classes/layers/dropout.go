package layers

import (
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Dropout is the regulariser of Srivastava et al. (2014).
type Dropout struct {
	layer.Base `doc:"In training, zeroes elements at random and scales up the rest. In evaluation, does nothing."`
	Rate       float64 `param:"rate" min:"0" below:"1" doc:"The chance that an element is zeroed."`
}

// StochasticDepth is the regulariser of Huang et al. (2016), as torchvision does it.
type StochasticDepth struct {
	layer.Base `doc:"In training, zeroes whole samples at random and scales up the rest. As the last layer of a Residual, it skips that branch. In evaluation, does nothing."`
	Rate       float64 `param:"rate,required" min:"0" below:"1" doc:"The chance that a sample is zeroed."`
	Mode       string  `param:"mode" choices:"row,batch" doc:"Whether each sample has a draw of its own, or the batch has one."`
}

func init() {
	registry.Register(Dropout{Rate: 0.5})
	registry.Register(StochasticDepth{Mode: "row"})
}

// Forward implements layer.Layer.
func (d *Dropout) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return s.Dropout("mask", x, d.Rate)
}

// Forward implements layer.Layer.
func (d *StochasticDepth) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if !s.Training() || d.Rate == 0 {
		return x
	}
	ones := s.Const(1)
	if d.Mode == "row" {
		ones = ones.BroadcastTo(append([]int{x.Dim(0)}, slices.Repeat([]int{1}, x.Rank()-1)...)...)
	}
	return x.Mul(s.Dropout("mask", ones, d.Rate))
}
