package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
)

// Dense is a fully connected layer: activation(x·w + b).
type Dense struct {
	layer.Base `doc:"A fully connected layer over the last axis: activation(x·w + b)."`
	Units      int              `param:"units,required" min:"1" doc:"Width of the output."`
	Activation layer.Activation `param:"activation" doc:"Applied to the output."`
	Bias       bool             `param:"bias" doc:"Whether to add the bias b."`
	QDomain    quant.Domain     `param:"qdomain,inherit" doc:"Quantizes w and the output. None means as the task."`
}

func init() { registry.Register(Dense{Activation: layer.Linear, Bias: true}) }

// Forward implements layer.Layer.
func (d *Dense) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	y := x.MatMul(quant.Weight(s, d.QDomain, s.Weight("w", x.Dim(-1), d.Units)))
	if d.Bias {
		y = y.Add(s.Bias("b", d.Units))
	}
	return quant.Output(s, d.QDomain, d.Activation.Apply(y))
}
