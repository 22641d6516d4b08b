package graph

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// Averaging says which variables have a moving average, which evaluation reads
// in their place.
type Averaging struct {
	Trainable  bool
	Statistics bool // see [Scope.Statistic]
}

// averaged gives the variable of that name its average, if it should have one, and
// returns whichever of the two this graph reads. The learners move the averages.
func (s *Scope) averaged(name string, variable *ir.Node) *ir.Node {
	v, which := variable.Op.(*ir.Variable), s.settings.Averaging
	if wanted := which.Trainable && v.Trainable || which.Statistics && v.Role == ir.RoleStatistic; !wanted || s.settings.Frozen {
		return variable
	}
	average := s.graph.Add(&ir.Variable{Path: ir.AveragePath(v.Path), Shape: v.Shape, Role: ir.RoleAverage, Of: v, Init: v.Init})
	s.claim(ir.AveragePath(name), average)
	if s.training {
		return variable
	}
	return average
}
