package layer

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// VariationalNoise is the weight noise of Graves (2011).
type VariationalNoise struct {
	registry.Node   `doc:"Noise on weights: each training step reads w + scale·ε, with a new ε. Biases, norm scales and the stored w get none."`
	GlobalVN        bool     `param:"global_vn" doc:"Whether there is noise that lasts for a whole training step. False exempts a layer from it."`
	PerStepVN       bool     `param:"per_step_vn" doc:"Adds noise that is drawn anew at each use of a weight, such as each time step of an LSTM."`
	Scale           *float64 `param:"scale" min:"0" doc:"Multiplies ε. None means as the parent, and train.vn_std at the root."`
	StartStep       *int     `param:"start_step" min:"0" doc:"How many steps go without noise first. None means as the parent, and train.vn_start_step at the root."`
	UseUniformNoise bool     `param:"use_uniform_noise" doc:"Draws ε uniformly from ±0.5, instead of from the standard normal."`
	WeightNormType  *string  `param:"weight_norm_type" choices:"L2,Linf" doc:"Multiplies the scale by each weight's root mean square (L2) or largest magnitude (Linf)."`
}

func init() { registry.Register(VariationalNoise{GlobalVN: true}) }

// within returns the noise of a layer whose parent has outer.
func (v *VariationalNoise) within(outer graph.Noise) graph.Noise {
	noise := graph.Noise{Off: !v.GlobalVN && !v.PerStepVN, PerUse: v.PerStepVN, NoGlobal: !v.GlobalVN, Scale: outer.Scale, StartStep: outer.StartStep, Uniform: v.UseUniformNoise}
	if v.Scale != nil {
		noise.Scale = *v.Scale
	}
	if v.StartStep != nil {
		noise.StartStep = *v.StartStep
	}
	if v.WeightNormType != nil {
		noise.Norm = graph.Norm(*v.WeightNormType)
	}
	return noise
}
