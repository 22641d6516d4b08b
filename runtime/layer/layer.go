// Package layer is what a layer implements.
//
// A layer is a registered struct that embeds [Base], declares its params as
// tagged fields, and has a Forward method. It has no backward code and knows of
// no device.
package layer

import (
	"errors"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/initializer"
)

// A Layer maps one tensor to another. The first axis of both is the batch.
// For several tensors, see [MultiLayer].
type Layer interface {
	// LayerBase is provided by embedding [Base].
	LayerBase() *Base
	// Forward adds the layer to a graph. It is called anew for each graph that
	// the runtime builds, and must not change the layer.
	Forward(s *graph.Scope, x graph.Tensor) graph.Tensor
}

func init() {
	registry.Family[Layer]("layer")
	registry.Family[graph.Initializer]("initializer")
}

// Base holds the params that every layer and task has.
type Base struct {
	registry.Node
	Name                 string            `param:"name" doc:"A layer's name prefixes its variables, and defaults to its class and ordinal, such as dense_0. A task's names its run folder."`
	ParamsInit           graph.Initializer `param:"params_init,inherit" doc:"Draws the first values of weights. None means as the parent, and XavierInit() at the root."`
	RandomSeed           *int              `param:"random_seed,inherit" affects:"data" doc:"Seeds weights and noise. None means as the parent, and 0 at the root."`
	VN                   *VariationalNoise `param:"vn,inherit" affects:"updates" doc:"Noise that training adds to weights. None means as the parent, and as train.vn_std says at the root."`
	FpropDtype           *string           `param:"fprop_dtype,inherit" affects:"precision" choices:"float32,bfloat16" doc:"What the operands of matmuls and convolutions are rounded to, forward and backward. Weights and sums stay float32. None means as the parent, and as storage_dtype at the root."`
	SkipLpRegularization *bool             `param:"skip_lp_regularization,inherit" doc:"Exempts variables from L1, L2 and weight decay. None means as the parent, and False at the root."`
	Trainable            *bool             `param:"trainable,inherit" affects:"optimizer" doc:"Whether training changes the weights and the statistics. None means as the parent, and True at the root."`
	LoRA                 *LoRA             `param:"lora" doc:"Gives this layer's own matrices low-rank adapters, which train whatever trainable says. The layers within it have a lora of their own."`
}

// LayerBase returns b, so that embedding a Base provides the method.
func (b *Base) LayerBase() *Base { return b }

// RootDefaults returns what the root inherits, for params.Inherit.
func RootDefaults() map[string]params.Value {
	xavier, _ := registry.Lookup("XavierInit")
	return map[string]params.Value{
		"params_init":            params.New(xavier, params.RuleOrigin("the root's default")),
		"random_seed":            params.Int(0),
		"fprop_dtype":            params.String("float32"),
		"skip_lp_regularization": params.Bool(false),
		"trainable":              params.Bool(true),
	}
}

// Within calls f in a scope of the given name that has b's settings. A failure
// in f is reported at b's place in the experiment, unless it has a place already.
func (b *Base) Within(s *graph.Scope, name string, f func(*graph.Scope)) {
	settings := s.Settings()
	if b.ParamsInit != nil {
		settings.Init = b.ParamsInit
	} else if settings.Init == nil {
		settings.Init = &initializer.XavierInit{Scale: 1}
	}
	if b.RandomSeed != nil {
		settings.Seed = uint64(*b.RandomSeed)
	}
	if b.VN != nil {
		settings.Noise = b.VN.within(settings.Noise)
	}
	if b.FpropDtype != nil {
		settings.Bfloat16 = *b.FpropDtype == "bfloat16"
	}
	if b.SkipLpRegularization != nil {
		settings.SkipRegularization = *b.SkipLpRegularization
	}
	if b.Trainable != nil {
		settings.Untrainable = !*b.Trainable
	}
	settings.LoRA = b.LoRA.settings()
	err := ir.Catch(func() {
		s.Within(name, settings, func(s *graph.Scope) {
			f(s)
			b.LoRA.checkEffect(s)
		})
	})
	if err == nil {
		return
	}
	if _, placed := errors.AsType[*params.Error](err); !placed && b.Params() != nil {
		err = b.Errorf("", "%v", err)
	}
	s.Fail(err)
}
