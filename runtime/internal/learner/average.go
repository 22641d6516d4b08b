package learner

import (
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// An averager moves the averages that [graph.Averaging] gave to variables.
type averager struct {
	averages map[*ir.Variable]*ir.Node
	fraction graph.Tensor
	taken    condition
	ranks    Ranks
}

func newAverager(s *graph.Scope, g *ir.Graph, decay float64, taken condition, ranks Ranks) averager {
	if decay == 0 {
		return averager{}
	}
	// The decay starts low, so that the first values are soon forgotten.
	fraction := s.Counted(func(step int) float64 { return 1 - min(decay, float64(1+step)/float64(10+step)) })
	return averager{g.Averages(), fraction, taken, ranks}
}

// follow moves a variable's average, if it has one, toward its next value.
func (a averager) follow(s *graph.Scope, variable *ir.Node, next graph.Tensor) {
	if n, ok := a.averages[variableOf(variable)]; ok {
		average := tensor(a.ranks.Part(n))
		a.taken.update(s, average, average.Add(next.Sub(average).Mul(a.fraction)))
	}
}
