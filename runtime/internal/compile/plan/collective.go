package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// obligatory reports whether n is launched even if nothing reads it, because other ranks wait for it.
func obligatory(n *ir.Node) bool {
	switch n.Op.(type) {
	case *ir.Collective, ir.Wait:
		return true
	}
	return false
}

// start launches a collective.
func (s *scheduler) start(n *ir.Node, op *ir.Collective) {
	s.launch(n)
	s.inFlight = append(s.inFlight, s.plan.Launches[len(s.plan.Launches)-1])
	s.plan.SentBytes += op.SentBytes()
}

// wait launches the Wait of a collective that is still in flight. The collective's
// buffers are inputs of that launch, so the arena does not reuse them before it.
func (s *scheduler) wait(op *ir.Collective) {
	i := slices.IndexFunc(s.inFlight, func(l Launch) bool { return l.Op == op })
	if i < 0 {
		return
	}
	start := s.inFlight[i]
	l := Launch{Op: ir.Wait{For: op}, In: start.Out, Out: start.Out, Owner: start.Owner}
	if !op.Exchange.InPlace() {
		l.In = slices.Concat(start.Out, start.In)
	}
	for _, in := range l.In {
		in.read(moment{launch: len(s.plan.Launches)})
	}
	s.plan.Launches, s.inFlight = append(s.plan.Launches, l), slices.Delete(s.inFlight, i, i+1)
}
