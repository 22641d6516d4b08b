package layers

import (
	"fmt"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Pooling holds the params of both pooling layers.
type Pooling struct {
	layer.Base
	Size    int           `param:"size" min:"1" max:"65536" doc:"Height and width of the window, or its length over a sequence."`
	Stride  *int          `param:"stride" min:"1" max:"65536" doc:"Pixels between one window and the next. None means size."`
	Padding graph.Padding `param:"padding,orint" min:"0" max:"65536" doc:"With \"valid\", windows stay inside the image; with \"same\", the output is ⌈size/stride⌉ across. A number, of at most size/2, pads each side."`
}

func (p *Pooling) stride() int {
	if p.Stride == nil {
		return p.Size
	}
	return *p.Stride
}

// poolsTime reports whether x is a sequence.
func poolsTime(s *graph.Scope, x graph.Tensor) bool {
	if x.Rank() == 3 && s.Settings().Causal {
		s.Fail(errNotCausal)
	}
	return x.Rank() == 3
}

// MaxPool keeps the largest value of each window.
type MaxPool struct {
	Pooling `doc:"Keeps the largest value in each window of each channel."`
}

// AvgPool averages each window.
type AvgPool struct {
	Pooling `doc:"Averages each window of each channel. Padding counts as zeros."`
}

// GlobalPool turns an image into one vector.
type GlobalPool struct {
	layer.Base `doc:"Turns each image into one vector, with a value for each channel."`
	Mode       string `param:"mode" choices:"mean,max" doc:"The mean over the pixels, or the largest value."`
}

func init() {
	registry.Register(GlobalPool{Mode: "mean"})
	defaults := Pooling{Size: 2, Padding: graph.Valid}
	registry.Register(MaxPool{defaults})
	registry.Register(AvgPool{defaults})
}

// Forward implements layer.Layer.
func (p *MaxPool) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if poolsTime(s, x) {
		return s.MaxPool1D(x, p.Size, p.stride(), p.Padding)
	}
	return x.MaxPool(p.Size, p.stride(), p.Padding)
}

// Forward implements layer.Layer.
func (p *AvgPool) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if poolsTime(s, x) {
		return s.AvgPool1D(x, p.Size, p.stride(), p.Padding)
	}
	return x.AvgPool(p.Size, p.stride(), p.Padding)
}

// Forward implements layer.Layer.
func (p *GlobalPool) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if x.Rank() != 4 || s.Sequence(x).Padded() {
		s.Fail(fmt.Errorf("got input of shape %v, want images: [batch, height, width, channels]; for a sequence, use SequencePool", x))
	}
	if p.Mode == "max" {
		return x.Max(1, 2)
	}
	return x.Mean(1, 2)
}
