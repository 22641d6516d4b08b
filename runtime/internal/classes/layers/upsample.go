package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// Upsample enlarges images.
type Upsample struct {
	layer.Base `doc:"Multiplies the height and the width of images by a whole number."`
	Scale      int                 `param:"scale" min:"1" max:"64" doc:"That number."`
	Mode       graph.Interpolation `param:"mode" doc:"Whether to repeat each pixel, or to interpolate between their centres, as PyTorch does without align_corners."`
}

func init() { registry.Register(Upsample{Scale: 2, Mode: graph.Nearest}) }

// Forward implements layer.Layer.
func (u *Upsample) Forward(_ *graph.Scope, x graph.Tensor) graph.Tensor {
	return x.Upsample(u.Scale, u.Mode)
}
