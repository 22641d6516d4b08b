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

func (st Step) newAverager(s *graph.Scope, g *ir.Graph, taken condition, ranks Ranks) averager {
	var fraction graph.Tensor
	switch {
	case st.EMASchedule != nil:
		fraction = s.Scheduled(func(step, epoch int) float64 { return 1 - min(st.EMASchedule.At(step, epoch), 1) })
	case st.EMADecay > 0:
		// The decay starts low, so that the first values are soon forgotten.
		fraction = s.Counted(func(step int) float64 { return 1 - min(st.EMADecay, float64(1+step)/float64(10+step)) })
	default:
		return averager{}
	}
	return averager{g.Averages(), fraction, taken, ranks}
}

// follow moves a variable's average, if it has one, toward its next value.
func (a averager) follow(s *graph.Scope, variable *ir.Node, next graph.Tensor) {
	if n, ok := a.averages[variableOf(variable)]; ok {
		average := tensor(a.ranks.Part(n))
		a.taken.update(s, average, average.Add(next.Sub(average).Mul(a.fraction)))
	}
}
