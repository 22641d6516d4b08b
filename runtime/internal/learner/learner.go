// Package learner turns a loss into updates: gradients, regularisation,
// clipping, a schedule and an optimizer, all as part of the graph.
package learner

import (
	"errors"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Scope is the name of the scope that holds the learners' work and state. If
// there are several, each has a scope of its own name within it.
const Scope = "optimizer"

// MainLoss names the loss that a task minimises by default.
const MainLoss = "loss"

// Learner minimises one of a task's losses.
type Learner struct {
	registry.Node       `doc:"Minimises a loss: adds the penalties to the gradients, clips them, and hands them to the optimizer."`
	Name                string           `param:"name" doc:"Tells several learners apart in logs and checkpoints. The default is learner_0, learner_1 and so on."`
	LossName            string           `param:"loss_name" doc:"The task's metric to minimise."`
	Filter              *string          `param:"bprop_variable_filter" doc:"Trains only the variables whose names contain a match of this regular expression. None trains all."`
	Exclusion           *string          `param:"bprop_variable_exclusion" doc:"Leaves out the variables whose names contain a match of this regular expression."`
	LearningRate        float64          `param:"learning_rate,required" affects:"updates" min:"0" doc:"The step size, before the schedule."`
	Schedule            Schedule         `param:"lr_schedule" affects:"updates" doc:"Multiplies the learning rate at each step."`
	Optimizer           Optimizer        `param:"optimizer" doc:"Turns gradients into updates."`
	L1                  float64          `param:"l1_regularizer_weight" affects:"updates" min:"0" doc:"Adds this times sign(w) to each gradient. The logged loss leaves the penalty out."`
	L2                  float64          `param:"l2_regularizer_weight" affects:"updates" min:"0" doc:"Adds this times w to each gradient. The logged loss leaves the penalty out."`
	DecayNormsAndBiases bool             `param:"decay_norms_and_biases" affects:"updates" doc:"False exempts biases and the scales of norms from weight decay, L1 and L2."`
	Groups              *[]ParamGroup    `param:"groups" affects:"updates" doc:"Variables with a learning rate or a weight decay of their own. All groups are clipped together."` // a pointer, so that a Learner stays comparable
	LayerDecay          *LayerDecay      `param:"layer_decay" affects:"updates" doc:"Lowers the learning rate from each layer to the one before."`
	ClipNorm            float64          `param:"clip_gradient_norm_to_value" affects:"updates" min:"0" doc:"Scales the gradients down so that their joint norm is at most this. 0 is off."`
	ClipSingleNorm      float64          `param:"clip_gradient_single_norm_to_value" affects:"updates" min:"0" doc:"Scales each variable's gradient down so that its norm is at most this. 0 is off."`
	ClipToZero          float64          `param:"grad_norm_to_clip_to_zero" affects:"updates" min:"0" doc:"Zeroes the gradients of a step whose joint norm is at least this. 0 is off."`
	Tracker             *GradNormTracker `param:"grad_norm_tracker" doc:"Zeroes the gradients of a step whose joint norm is far above the recent ones."`
	SkipNonFinite       bool             `param:"skip_non_finite_steps" affects:"updates" doc:"Skips a step whose loss or gradient is not finite, instead of stopping the run."`
}

func init() {
	registry.Register(Learner{LossName: MainLoss, Schedule: &ConstantSchedule{}, Optimizer: &Adam{}, DecayNormsAndBiases: true, Groups: new([]ParamGroup)})
}

// Validate refuses settings that contradict each other.
func (l *Learner) Validate() error {
	if l.ClipNorm > 0 && l.ClipSingleNorm > 0 {
		return l.Errorf("clip_gradient_single_norm_to_value", "cannot be used with clip_gradient_norm_to_value; set one of them to 0")
	}
	if l.ClipToZero > 0 && l.ClipToZero <= l.ClipNorm {
		return l.Errorf("grad_norm_to_clip_to_zero", "got %g, want more than clip_gradient_norm_to_value (%g), which would otherwise never apply", l.ClipToZero, l.ClipNorm)
	}
	return errors.Join(l.filter().check(), l.exclusion().check())
}

// Rate returns the learning rate after that many steps and whole epochs.
func (l *Learner) Rate(step, epoch int) float64 { return l.LearningRate * l.Schedule.At(step, epoch) }

// Regularizes reports whether L1, L2 or weight decay may be on.
func (l *Learner) Regularizes() bool {
	return l.L1 > 0 || l.L2 > 0 || slices.ContainsFunc(registry.Find[Decayer](l.Optimizer), Decayer.Decays) ||
		slices.ContainsFunc(l.groups(), func(g ParamGroup) bool { return g.decays() })
}

// A Param is a trainable variable and its gradient.
type Param struct {
	Value, Grad graph.Tensor
	Path        string
	Regularized bool

	variable *ir.Node // the whole, of which Value may be a slice
	foreign  bool     // another rank updates it, and there is no Grad
	sharded  bool
	tuning
}

// Sharded reports whether Value is only this rank's slice of the variable.
func (p Param) Sharded() bool { return p.sharded }

// WholeShape returns the shape of the variable.
func (p Param) WholeShape() []int { return slices.Clone(p.variable.Shape) }

func (l *Learner) penalized(p Param) graph.Tensor {
	grad, l2 := p.Grad, l.L2
	if p.group != nil && p.group.L2 != nil {
		l2 = *p.group.L2
	}
	if p.Regularized && l2 > 0 {
		grad = grad.Add(p.Value.Times(l2))
	}
	if p.Regularized && l.L1 > 0 {
		grad = grad.Add(p.Value.Sign().Times(l.L1))
	}
	return grad
}

func node(t graph.Tensor) *ir.Node   { return ir.Value(t).Node() }
func tensor(n *ir.Node) graph.Tensor { return graph.Tensor(ir.ValueOf(n)) }
