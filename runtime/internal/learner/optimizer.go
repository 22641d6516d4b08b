package learner

import (
	"math"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// An Optimizer is an update rule. The formulas and defaults are PyTorch's.
type Optimizer interface {
	// Updater works out what all variables share in a step.
	Updater(s *graph.Scope, oc OptimizerContext) Updater
}

// An Updater returns a variable's next value, and keeps its state in the scope.
// The planner fuses its elementwise steps into one pass over memory.
type Updater func(s *graph.Scope, p Param) graph.Tensor

// A Decayer is an optimizer that reads [Param.Regularized].
type Decayer interface {
	// Decays reports whether that can make a difference.
	Decays() bool
}

func init() {
	registry.Family[Optimizer]("optimizer")
	registry.Register(SGD{})
	registry.Register(Momentum{Alpha: 0.9})
	adam := Adam{Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8}
	registry.Register(adam)
	registry.Register(AdamW{Adam: adam, WeightDecay: 0.01})
}

// SGD is plain gradient descent.
type SGD struct {
	registry.Node `doc:"Gradient descent: w -= rate·g."`
}

// Updater implements Optimizer.
func (*SGD) Updater(_ *graph.Scope, oc OptimizerContext) Updater {
	return func(_ *graph.Scope, p Param) graph.Tensor { return p.Value.Sub(p.Grad.Mul(oc.rate)) }
}

// Momentum is gradient descent with a velocity.
type Momentum struct {
	registry.Node `doc:"Gradient descent with momentum: a = alpha·a + g; w -= rate·a."`
	Alpha         float64 `param:"alpha" affects:"updates" min:"0" below:"1" doc:"How much of the velocity is kept at each step."`
	UseNesterov   bool    `param:"use_nesterov" affects:"updates" doc:"Looks ahead: w -= rate·(g + alpha·a)."`
}

// Updater implements Optimizer.
func (m *Momentum) Updater(_ *graph.Scope, oc OptimizerContext) Updater {
	return func(s *graph.Scope, p Param) graph.Tensor {
		step := oc.slot(s, "velocity", p.Value.Shape(), func(a graph.Tensor) graph.Tensor { return a.Times(m.Alpha).Add(p.Grad) })
		if m.UseNesterov {
			step = step.Times(m.Alpha).Add(p.Grad)
		}
		return p.Value.Sub(step.Mul(oc.rate))
	}
}

// Adam is the optimizer of Kingma and Ba (2015).
type Adam struct {
	registry.Node `doc:"Adam: steps by the gradient's moving mean over its moving root mean square, both corrected for bias."`
	Beta1         float64 `param:"beta1" affects:"updates" min:"0" below:"1" doc:"Decay of the mean."`
	Beta2         float64 `param:"beta2" affects:"updates" min:"0" below:"1" doc:"Decay of the mean square."`
	Epsilon       float64 `param:"epsilon" affects:"updates" above:"0" doc:"Added to the root mean square."`
}

// Updater implements Optimizer.
func (a *Adam) Updater(s *graph.Scope, oc OptimizerContext) Updater {
	correction := func(beta float64) graph.Tensor {
		return s.Counted(func(step int) float64 { return 1 / (1 - math.Pow(beta, float64(oc.updateAt(step)))) })
	}
	stepSize, rootCorrection := oc.rate.Mul(correction(a.Beta1)), correction(a.Beta2).Sqrt()
	return func(s *graph.Scope, p Param) graph.Tensor {
		mean := oc.slot(s, "m", p.Value.Shape(), func(m graph.Tensor) graph.Tensor { return m.Lerp(p.Grad, 1-a.Beta1) })
		square := oc.meanSquare(s, "v", a.Beta2, p.Grad)
		return p.Value.Sub(mean.Div(square.Sqrt().Mul(rootCorrection).Plus(a.Epsilon)).Mul(stepSize))
	}
}

// AdamW is Adam with the weight decay of Loshchilov and Hutter (2019).
type AdamW struct {
	Adam        `doc:"Adam with decoupled weight decay: first w -= rate·weight_decay·w."`
	WeightDecay float64 `param:"weight_decay" affects:"updates" min:"0" doc:"How fast weights shrink. skip_lp_regularization exempts a layer."`
}

// Decays implements Decayer.
func (a *AdamW) Decays() bool { return a.WeightDecay > 0 }

// Updater implements Optimizer.
func (a *AdamW) Updater(s *graph.Scope, oc OptimizerContext) Updater {
	adam, kept := a.Adam.Updater(s, oc), oc.rate.Times(-a.WeightDecay).Plus(1)
	return func(s *graph.Scope, p Param) graph.Tensor {
		if p.Regularized {
			p.Value = p.Value.Mul(kept)
		}
		return adam(s, p)
	}
}

// An OptimizerContext gives an optimizer its learning rate, and tells it which steps update.
type OptimizerContext struct {
	rate   graph.Tensor
	weight graph.Tensor // of the batch: what its loss is a mean over
	period int          // the number of steps in one update
	due    condition    // whether this step updates
}

// every returns the context of an optimizer that updates once in period steps,
// and whether this step is the last of its period.
func (oc OptimizerContext) every(s *graph.Scope, period int) (OptimizerContext, graph.Tensor) {
	last := s.Counted(func(step int) float64 {
		if (step+1)%period == 0 {
			return 1
		}
		return 0
	})
	oc.period, oc.due = period, oc.due.and(last)
	return oc, last
}

// Rate returns the learning rate of the step.
func (oc OptimizerContext) Rate() graph.Tensor { return oc.rate }

// WithRate returns the context of an optimizer that another one calls.
func (oc OptimizerContext) WithRate(rate graph.Tensor) OptimizerContext {
	oc.rate = rate
	return oc
}

// Update gives state its next value, unless the step accumulates or is skipped.
func (oc OptimizerContext) Update(s *graph.Scope, state, next graph.Tensor) {
	oc.due.update(s, state, next)
}

// UpdatesDone returns the number of updates before the one that a step belongs to.
func (oc OptimizerContext) UpdatesDone(step int) int { return step / oc.period }

// updateAt returns the number, counted from 1, of the update that a step belongs to.
func (oc OptimizerContext) updateAt(step int) int { return oc.UpdatesDone(step) + 1 }

// slot keeps state that starts at zero and that each update advances, and returns its new value.
func (oc OptimizerContext) slot(s *graph.Scope, name string, shape []int, advance func(graph.Tensor) graph.Tensor) graph.Tensor {
	state := s.State(name, 0, shape...)
	next := advance(state)
	oc.Update(s, state, next)
	return next
}

// meanSquare is a slot for the moving mean of x².
func (oc OptimizerContext) meanSquare(s *graph.Scope, name string, decay float64, x graph.Tensor) graph.Tensor {
	return oc.slot(s, name, x.Shape(), func(mean graph.Tensor) graph.Tensor { return mean.Lerp(x.Mul(x), 1-decay) })
}
