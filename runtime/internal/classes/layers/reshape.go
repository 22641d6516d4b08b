package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/layer"
)

// Flatten makes each sample a vector.
type Flatten struct {
	layer.Base `doc:"Makes each sample a vector."`
}

func init() {
	registry.Register(Flatten{})
	registry.Register(Patches{})
}

// Forward implements layer.Layer.
func (*Flatten) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	refusePadding(s, x)
	return x.Reshape(x.Dim(0), x.Size()/x.Dim(0))
}

// Patches is the first step of the vision Transformer of Dosovitskiy et al. (2021).
type Patches struct {
	layer.Base `doc:"Cuts images of shape [height, width, channels] into a sequence of square patches, row by row. Each patch becomes a vector of size·size·channels."`
	Size       int `param:"size,required" min:"1" max:"65536" doc:"Height and width of a patch."`
}

// Forward implements layer.Layer.
func (p *Patches) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	ir.Shape(x.Shape()).CheckImages()
	if x.Dim(1)%p.Size != 0 || x.Dim(2)%p.Size != 0 {
		s.Fail(p.Errorf("size", "got %d, want a divisor of the images' height (%d) and width (%d)", p.Size, x.Dim(1), x.Dim(2)))
	}
	batch, down, across, line := x.Dim(0), x.Dim(1)/p.Size, x.Dim(2)/p.Size, p.Size*x.Dim(3)
	return x.Reshape(batch*down, p.Size, across, line).Transpose(0, 2, 1, 3).Reshape(batch, down*across, p.Size*line)
}
