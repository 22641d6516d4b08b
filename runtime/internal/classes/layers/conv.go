package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
)

// Conv2D is a convolution over channels-last images.
type Conv2D struct {
	layer.Base `doc:"A convolution over images of shape [height, width, channels]."`
	Filters    int              `param:"filters,required" min:"1" doc:"Channels of the output."`
	Kernel     int              `param:"kernel,required" min:"1" max:"65536" doc:"Height and width of the filter."`
	Stride     int              `param:"stride" min:"1" max:"65536" doc:"Pixels between one window and the next."`
	Padding    graph.Padding    `param:"padding" doc:"With \"same\", zeros are added so that the output is ⌈size/stride⌉ across; \"valid\" adds none."`
	Activation layer.Activation `param:"activation" doc:"Applied to the output."`
	Bias       bool             `param:"bias" doc:"Whether to add a bias to each channel."`
	QDomain    quant.Domain     `param:"qdomain,inherit" doc:"Quantizes w and the output. None means as the task."`
}

func init() {
	registry.Register(Conv2D{Stride: 1, Padding: graph.Same, Activation: layer.Linear, Bias: true})
}

// Forward implements layer.Layer.
func (c *Conv2D) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	w := quant.Weight(s, c.QDomain, s.Weight("w", c.Kernel, c.Kernel, x.Dim(-1), c.Filters))
	y := x.Conv2D(w, c.Stride, c.Padding)
	if c.Bias {
		y = y.Add(s.Bias("b", c.Filters))
	}
	return quant.Output(s, c.QDomain, c.Activation.Apply(y))
}
