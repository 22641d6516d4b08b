package learner

import "github.com/lingo/lingo/runtime/graph"

// A Pace tells an optimizer how far it moves, and on which steps.
type Pace struct {
	rate   graph.Tensor
	period int       // steps to one update
	due    condition // this step updates
}

// every returns the pace of an optimizer that updates on the last of each period
// of steps, and whether this step is such a last one.
func (p Pace) every(s *graph.Scope, period int) (Pace, graph.Tensor) {
	last := s.Counted(func(step int) float64 {
		if (step+1)%period == 0 {
			return 1
		}
		return 0
	})
	return Pace{p.rate, period, p.due.and(last)}, last
}

// updateAt returns the number, counted from 1, of the update that a step belongs to.
func (p Pace) updateAt(step int) int { return step/p.period + 1 }

// slot keeps state that starts at zero and that each update advances, and returns its new value.
func (p Pace) slot(s *graph.Scope, name string, shape []int, advance func(graph.Tensor) graph.Tensor) graph.Tensor {
	state := s.State(name, 0, shape...)
	next := advance(state)
	p.due.update(s, state, next)
	return next
}

// meanSquare is a slot for the moving mean of x².
func (p Pace) meanSquare(s *graph.Scope, name string, decay float64, x graph.Tensor) graph.Tensor {
	return p.slot(s, name, x.Shape(), func(mean graph.Tensor) graph.Tensor { return mean.Lerp(x.Mul(x), 1-decay) })
}
