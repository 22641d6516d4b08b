package learner

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// Accumulator trains on batches larger than memory holds.
type Accumulator struct {
	registry.Node `doc:"Gradient accumulation: runs another optimizer once in accum_steps steps, on the mean of their gradients. Each batch still counts as a step, and is clipped alone."`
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
	return func(s *graph.Scope, p Param) graph.Tensor {
		pending := s.State("accumulated", 0, p.Value.Shape()...)
		sum := pending.Add(p.Grad)
		// A skipped last step drops the sum too, or the next update would be twice as large.
		s.Update(pending, graph.Where(last, s.Const(0), oc.due.choose(sum, pending)))
		p.Grad = sum.Times(1 / float64(a.Steps))
		return inner.due.choose(update(s, p), p.Value)
	}
}
