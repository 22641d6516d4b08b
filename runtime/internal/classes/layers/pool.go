package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Pooling holds the params of both pooling layers.
type Pooling struct {
	layer.Base
	Size    int           `param:"size" min:"1" max:"65536" doc:"Height and width of the window."`
	Stride  *int          `param:"stride" min:"1" max:"65536" doc:"Pixels between one window and the next. None means size."`
	Padding graph.Padding `param:"padding" doc:"With \"valid\", windows stay inside the image; with \"same\", the output is ⌈size/stride⌉ across."`
}

func (p *Pooling) stride() int {
	if p.Stride == nil {
		return p.Size
	}
	return *p.Stride
}

// MaxPool keeps the largest value of each window.
type MaxPool struct {
	Pooling `doc:"Keeps the largest value in each window of each channel."`
}

// AvgPool averages each window.
type AvgPool struct {
	Pooling `doc:"Averages each window of each channel. Padding counts as zeros."`
}

func init() {
	defaults := Pooling{Size: 2, Padding: graph.Valid}
	registry.Register(MaxPool{defaults})
	registry.Register(AvgPool{defaults})
}

// Forward implements layer.Layer.
func (p *MaxPool) Forward(_ *graph.Scope, x graph.Tensor) graph.Tensor {
	return x.MaxPool(p.Size, p.stride(), p.Padding)
}

// Forward implements layer.Layer.
func (p *AvgPool) Forward(_ *graph.Scope, x graph.Tensor) graph.Tensor {
	return x.AvgPool(p.Size, p.stride(), p.Padding)
}
