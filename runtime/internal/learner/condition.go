package learner

import "github.com/lingo/lingo/runtime/graph"

// A condition is a scalar that is 0 or 1 at each step. The zero value always
// holds, and adds no work to a graph.
type condition struct{ holds *graph.Tensor }

func (c condition) and(x graph.Tensor) condition {
	if c.holds != nil {
		x = x.Mul(*c.holds)
	}
	return condition{&x}
}

// choose returns yes on the steps where c holds, and no on the others.
func (c condition) choose(yes, no graph.Tensor) graph.Tensor {
	if c.holds == nil {
		return yes
	}
	return graph.Where(*c.holds, yes, no)
}

// update gives a variable its next value on the steps where c holds.
func (c condition) update(s *graph.Scope, variable, value graph.Tensor) {
	s.Update(variable, c.choose(value, variable))
}
