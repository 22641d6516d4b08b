package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// LayerNorm is the normalisation of Ba et al. (2016).
type LayerNorm struct {
	layer.Base `doc:"Gives each vector along the last axis mean 0 and variance 1, then a learned scale and bias."`
	Epsilon    float64 `param:"epsilon" above:"0" doc:"Added to the variance."`
}

// RMSNorm is the normalisation of Zhang and Sennrich (2019).
type RMSNorm struct {
	layer.Base `doc:"Divides each vector along the last axis by its root mean square, then applies a learned scale."`
	Epsilon    float64 `param:"epsilon" above:"0" doc:"Added to the mean square. The default is float32's machine epsilon."`
}

func init() {
	registry.Register(LayerNorm{Epsilon: 1e-5})
	registry.Register(RMSNorm{Epsilon: 0x1p-23})
}

// Forward implements layer.Layer.
func (n *LayerNorm) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return x.Standardize(n.Epsilon).Mul(s.Scale("scale", x.Dim(-1))).Add(s.Bias("b", x.Dim(-1)))
}

// Forward implements layer.Layer.
func (n *RMSNorm) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return x.NormalizeRMS(n.Epsilon).Mul(s.Scale("scale", x.Dim(-1)))
}
