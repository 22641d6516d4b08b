// Package layers has the built-in layers. Importing it registers them.
package layers

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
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

func init() {
	registry.Register(Dense{Activation: layer.Linear, Bias: true})
	registry.Register(Projection{})
}

// Forward implements layer.Layer.
func (d *Dense) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	y := x.MatMul(quant.Weight(s, d.QDomain, s.Weight("w", x.Dim(-1), d.Units)))
	if d.Bias {
		y = y.Add(s.Bias("b", d.Units))
	}
	return quant.Output(s, d.QDomain, d.Activation.Apply(y))
}

// Projection is a dense layer whose owner decides its size. It is a class apart from
// Dense so that select(Dense) finds only the layers that an experiment lists itself.
type Projection struct {
	layer.Base `doc:"A linear map over the last axis, x·w + b, whose width is chosen by the attention layer or the task that holds it."`
	Units      *int         `param:"units" min:"1" doc:"Width of the output. None means what the holder needs, or elsewhere the input's width."`
	Bias       *bool        `param:"bias" doc:"Whether to add the bias b. None means as the holder says, or elsewhere True."`
	QDomain    quant.Domain `param:"qdomain,inherit" doc:"Quantizes w and the output. None means as the parent."`
}

// Forward implements layer.Layer.
func (p *Projection) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	asked := s.Settings().Projection
	if p.Units != nil {
		asked.Units, asked.Table = *p.Units, graph.Tensor{}
	}
	if p.Bias != nil {
		asked.NoBias = !*p.Bias
	}
	if asked.Table == (graph.Tensor{}) {
		dense := Dense{Units: cmp.Or(asked.Units, x.Dim(-1)), Activation: layer.Linear, Bias: !asked.NoBias, QDomain: p.QDomain}
		return dense.Forward(s, x)
	}
	y := x.MatMulT(quant.Weight(s, p.QDomain, asked.Table))
	if !asked.NoBias {
		y = y.Add(s.Bias("b", asked.Units))
	}
	return quant.Output(s, p.QDomain, y)
}

// Project calls l, which is a Projection or whatever has replaced one, and checks the shape of its output.
func Project(s *graph.Scope, l layer.Layer, x graph.Tensor, asked graph.Projection) (y graph.Tensor) {
	settings := s.Settings()
	settings.Projection = asked
	s.Within("", settings, func(s *graph.Scope) { y = layer.Call(s, l, x) })
	want := x.Shape()
	if want[len(want)-1] = asked.Units; !slices.Equal(y.Shape(), want) {
		s.Fail(l.LayerBase().Errorf("", "got an output of shape %v, want %v", y, ir.Shape(want)))
	}
	return y
}
