package learner

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// Accumulator trains on batches larger than memory holds.
type Accumulator struct {
	registry.Node `doc:"Gradient accumulation: runs another optimizer once in accum_steps steps, on the mean of their gradients, weighted by their samples or tokens. Each batch still counts as a step, and is clipped alone."`
	Inner         Optimizer `param:"optimizer_tpl" doc:"The optimizer that makes the updates."`
	Steps         int       `param:"accum_steps" min:"1" doc:"Batches in one update."`
}

func init() { registry.Register(Accumulator{Inner: &Adam{}, Steps: 5}) }

// Validate refuses to accumulate twice.
func (a *Accumulator) Validate() error {
	if _, nested := a.Inner.(*Accumulator); nested {
		return a.Errorf("optimizer_tpl", "cannot be another Accumulator; use one, with the product of their accum_steps")
	}
	return nil
}

// Updater implements Optimizer.
func (a *Accumulator) Updater(s *graph.Scope, oc OptimizerContext) Updater {
	inner, last := oc.every(s, a.Steps)
	update := a.Inner.Updater(s, inner)
	var share, total graph.Tensor
	s.Within(AccumulatorScope, s.Settings(), func(s *graph.Scope) { share, total = a.weigh(s, oc, last) })
	perShare := graph.Where(total.Greater(s.Const(0)), s.Const(1).Div(total), s.Const(0))
	return func(s *graph.Scope, p Param) graph.Tensor {
		pending := s.State("accumulated", 0, p.Value.Shape()...)
		sum := pending.Add(p.Grad.Mul(share))
		// A skipped last step drops the sum too, or the next update would be twice as large.
		s.Update(pending, graph.Where(last, s.Const(0), oc.due.choose(sum, pending)))
		p.Grad = sum.Mul(perShare)
		return inner.due.choose(update(s, p), p.Value)
	}
}

// AccumulatorScope is the name of the scope that holds the weights of an [Accumulator]'s batches.
const AccumulatorScope = "accumulator"

// weigh returns the share of this step's gradient in the update, and at the last step the
// sum of all shares. The first batch with any weight has the share 1. A state of zeros means
// that the batches so far weigh as this one does, as a checkpoint that lacks it has summed them.
func (a *Accumulator) weigh(s *graph.Scope, oc OptimizerContext, last graph.Tensor) (share, total graph.Tensor) {
	zero := s.Const(0)
	unit, excess := s.State("unit_weight", 0), s.State("excess_shares", 0)
	variableOf(node(unit)).Optional, variableOf(node(excess)).Optional = true, true

	nextUnit := graph.Where(unit, unit, oc.weight)
	share = graph.Where(nextUnit, oc.weight.Div(nextUnit), zero)
	nextExcess := excess.Add(share.Plus(-1))
	s.Update(unit, graph.Where(last, zero, oc.due.choose(nextUnit, unit)))
	s.Update(excess, graph.Where(last, zero, oc.due.choose(nextExcess, excess)))
	return share, nextExcess.Plus(float64(a.Steps))
}
