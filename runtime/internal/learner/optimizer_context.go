package learner

import "github.com/lingo/lingo/runtime/graph"

// An OptimizerContext gives an optimizer its learning rate, and tells it which steps update.
type OptimizerContext struct {
	rate   graph.Tensor
	period int       // the number of steps in one update
	due    condition // whether this step updates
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
	return OptimizerContext{oc.rate, period, oc.due.and(last)}, last
}

// updateAt returns the number, counted from 1, of the update that a step belongs to.
func (oc OptimizerContext) updateAt(step int) int { return step/oc.period + 1 }

// slot keeps state that starts at zero and that each update advances, and returns its new value.
func (oc OptimizerContext) slot(s *graph.Scope, name string, shape []int, advance func(graph.Tensor) graph.Tensor) graph.Tensor {
	state := s.State(name, 0, shape...)
	next := advance(state)
	oc.due.update(s, state, next)
	return next
}

// meanSquare is a slot for the moving mean of x².
func (oc OptimizerContext) meanSquare(s *graph.Scope, name string, decay float64, x graph.Tensor) graph.Tensor {
	return oc.slot(s, name, x.Shape(), func(mean graph.Tensor) graph.Tensor { return mean.Lerp(x.Mul(x), 1-decay) })
}
