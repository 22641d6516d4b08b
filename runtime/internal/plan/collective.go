package plan

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/runtime/internal/ir"
)

// obligatory reports whether n is launched even if nothing reads it, since other ranks count on it.
func obligatory(n *ir.Node) bool {
	switch n.Op.(type) {
	case *ir.Collective, ir.Wait:
		return n.Timing != ir.OnDemand
	}
	return false
}

// inLaunchOrder returns the nodes as their timings order them, without those that are on demand.
func (s *scheduler) inLaunchOrder() []*ir.Node {
	follows := make([]int, len(s.nodes)) // the ID of the node in whose turn each is launched
	lastCollective := -1
	for _, n := range s.nodes {
		turn := n.ID
		if n.Timing == ir.Early {
			turn = -1
			for _, in := range n.Inputs {
				turn = max(turn, follows[in.ID])
			}
		}
		if _, ok := n.Op.(*ir.Collective); ok && obligatory(n) {
			turn = max(turn, lastCollective)
			lastCollective = turn
		}
		follows[n.ID] = turn
	}
	order := slices.DeleteFunc(slices.Clone(s.nodes), func(n *ir.Node) bool { return n.Timing == ir.OnDemand })
	slices.SortStableFunc(order, func(a, b *ir.Node) int { return cmp.Compare(follows[a.ID], follows[b.ID]) })
	return order
}

// start launches a collective.
func (s *scheduler) start(n *ir.Node, op *ir.Collective) {
	s.launch(n)
	s.inFlight = append(s.inFlight, s.plan.Launches[len(s.plan.Launches)-1])
	s.plan.SentBytes += op.SentBytes()
}

// wait ends a collective, unless it has ended. Its launch has the memory in
// flight as inputs, which keeps that from being reused until then.
func (s *scheduler) wait(op *ir.Collective) {
	i := slices.IndexFunc(s.inFlight, func(l Launch) bool { return l.Op == op })
	if i < 0 {
		return
	}
	start := s.inFlight[i]
	l := Launch{Op: ir.Wait{For: op}, In: start.Out, Owner: start.Owner}
	if !op.Exchange.InPlace() {
		l.In = slices.Concat(start.Out, start.In)
	}
	for _, in := range l.In {
		in.read(moment{launch: len(s.plan.Launches)})
	}
	s.plan.Launches, s.inFlight = append(s.plan.Launches, l), slices.Delete(s.inFlight, i, i+1)
}
