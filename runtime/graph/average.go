package graph

import (
	"path"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Averaging says which variables have a moving average, which evaluation reads
// in their place.
type Averaging struct {
	Trainable  bool
	Statistics bool // the state whose name begins with "moving_"
}

// averaged gives a variable its average, if it should have one, and returns
// whichever of the two this graph reads. The learners move the averages.
func (s *Scope) averaged(variable *ir.Node) *ir.Node {
	v, which := variable.Op.(*ir.Variable), s.settings.Averaging
	statistic := !v.Trainable && !v.Carried && strings.HasPrefix(path.Base(v.Path), "moving_")
	if wanted := which.Trainable && v.Trainable || which.Statistics && statistic; !wanted || s.settings.Frozen {
		return variable
	}
	average := s.graph.Add(&ir.Variable{Path: ir.AveragePath(v.Path), Shape: v.Shape, Init: v.Init})
	if s.training {
		return variable
	}
	return average
}
