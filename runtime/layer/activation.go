package layer

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
)

// Activation is the type of a param that names an elementwise function.
type Activation string

// Linear is the activation that changes nothing.
const Linear Activation = "linear"

// The formulas and constants are PyTorch's.
var activations = map[Activation]func(graph.Tensor) graph.Tensor{
	Linear:      func(x graph.Tensor) graph.Tensor { return x },
	"relu":      graph.Tensor.Relu,
	"gelu":      graph.Tensor.Gelu,
	"gelu_tanh": graph.Tensor.GeluTanh,
	"tanh":      graph.Tensor.Tanh,
	"sigmoid":   graph.Tensor.Sigmoid,
	"silu":      func(x graph.Tensor) graph.Tensor { return x.Mul(x.Sigmoid()) },
	"relu6": func(x graph.Tensor) graph.Tensor {
		return graph.Where(x.Const(6).Greater(x), x.Relu(), x.StopGradient().Minimum(x.Const(6)))
	},
	"leaky_relu": func(x graph.Tensor) graph.Tensor { return graph.Where(x.Greater(x.Const(0)), x, x.Times(0.01)) },
	"elu": func(x graph.Tensor) graph.Tensor {
		return x.Maximum(x.Const(0)).Add(x.Minimum(x.Const(0)).Exp().Plus(-1))
	},
	"softplus": func(x graph.Tensor) graph.Tensor {
		return x.Maximum(x.Const(0)).Add(x.Abs().Neg().Exp().Plus(1).Log())
	},
}

// Choices lists the activations by name.
func (Activation) Choices() []string {
	var names []string
	for _, a := range slices.Sorted(maps.Keys(activations)) {
		names = append(names, string(a))
	}
	return names
}

// Apply returns the activation of x.
func (a Activation) Apply(x graph.Tensor) graph.Tensor {
	f, ok := activations[a]
	if !ok {
		panic(fmt.Sprintf("layer: unknown activation %q", a))
	}
	return f(x)
}
