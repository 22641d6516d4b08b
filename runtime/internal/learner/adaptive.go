package learner

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

func init() {
	registry.Register(RMSProp{Decay: 0.99, Epsilon: 1e-8})
	registry.Register(Adagrad{Epsilon: 1e-10})
	registry.Register(AdaDelta{Decay: 0.9, Epsilon: 1e-6})
}

// RMSProp is the optimizer of Tieleman and Hinton (2012).
type RMSProp struct {
	registry.Node `doc:"RMSProp: v = decay·v + (1 - decay)·g²; a = momentum·a + g/(√v + epsilon); w -= rate·a."`
	Decay         float64 `param:"decay" affects:"updates" min:"0" below:"1" doc:"Decay of the mean square. PyTorch calls it alpha."`
	Momentum      float64 `param:"momentum" affects:"updates" min:"0" below:"1" doc:"How much of the velocity is kept at each step."`
	Epsilon       float64 `param:"epsilon" affects:"updates" above:"0" doc:"Added to the root mean square."`
}

// Updater implements Optimizer. It keeps a velocity even without momentum, so
// that a run can be resumed with some.
func (r *RMSProp) Updater(_ *graph.Scope, oc OptimizerContext) Updater {
	return func(s *graph.Scope, p Param) graph.Tensor {
		scaled := p.Grad.Div(oc.meanSquare(s, "v", r.Decay, p.Grad).Sqrt().Plus(r.Epsilon))
		step := oc.slot(s, "velocity", p.Value.Shape(), func(a graph.Tensor) graph.Tensor { return a.Times(r.Momentum).Add(scaled) })
		return p.Value.Sub(step.Mul(oc.rate))
	}
}

// Adagrad is the optimizer of Duchi, Hazan and Singer (2011).
type Adagrad struct {
	registry.Node `doc:"Adagrad: v += g²; w -= rate·g/(√v + epsilon)."`
	Initial       float64 `param:"initial_accumulator_value" affects:"updates" min:"0" doc:"What the sum of squares starts at."`
	Epsilon       float64 `param:"epsilon" affects:"updates" above:"0" doc:"Added to the root of the sum."`
}

// Updater implements Optimizer. The state leaves the initial value out, so that
// changing it has its effect on a resumed run too.
func (a *Adagrad) Updater(_ *graph.Scope, oc OptimizerContext) Updater {
	return func(s *graph.Scope, p Param) graph.Tensor {
		sum := oc.slot(s, "v", p.Value.Shape(), func(v graph.Tensor) graph.Tensor { return v.Add(p.Grad.Mul(p.Grad)) })
		return p.Value.Sub(p.Grad.Div(sum.Plus(a.Initial).Sqrt().Plus(a.Epsilon)).Mul(oc.rate))
	}
}

// AdaDelta is the optimizer of Zeiler (2012).
type AdaDelta struct {
	registry.Node `doc:"AdaDelta: w -= rate·u, where u = g·√(d + epsilon)/√(v + epsilon), and v and d are the moving mean squares of g and of earlier u."`
	Decay         float64 `param:"decay" affects:"updates" min:"0" below:"1" doc:"Decay of both mean squares. PyTorch calls it rho."`
	Epsilon       float64 `param:"epsilon" affects:"updates" above:"0" doc:"Added to both mean squares."`
}

// Updater implements Optimizer.
func (a *AdaDelta) Updater(_ *graph.Scope, oc OptimizerContext) Updater {
	return func(s *graph.Scope, p Param) graph.Tensor {
		square := oc.meanSquare(s, "v", a.Decay, p.Grad)
		var step graph.Tensor
		oc.slot(s, "d", p.Value.Shape(), func(d graph.Tensor) graph.Tensor {
			step = d.Plus(a.Epsilon).Div(square.Plus(a.Epsilon)).Sqrt().Mul(p.Grad)
			return d.Lerp(step.Mul(step), 1-a.Decay)
		})
		return p.Value.Sub(step.Mul(oc.rate))
	}
}
