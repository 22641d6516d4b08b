package learner

import (
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// An averager moves the averages that [graph.Averaging] gave to variables.
type averager struct {
	byPath   map[string]*ir.Node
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
	a := averager{map[string]*ir.Node{}, fraction, taken, ranks}
	for _, n := range g.Nodes {
		if v, ok := n.Op.(*ir.Variable); ok {
			a.byPath[v.Path] = n
		}
	}
	return a
}

// follow moves a variable's average, if it has one, toward its next value.
func (a averager) follow(s *graph.Scope, variable *ir.Node, next graph.Tensor) {
	if n, ok := a.byPath[ir.AveragePath(variableOf(variable).Path)]; ok {
		average := tensor(a.ranks.Part(n))
		a.taken.update(s, average, average.Add(next.Sub(average).Mul(a.fraction)))
	}
}
