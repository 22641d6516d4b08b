package shard

import (
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Step is one rank's version of a graph. Layers and differentiation see whole
// variables, and [Step.Finish] then puts slices in their place. It implements learner.Ranks.
type Step struct {
	*Placement
	graph *ir.Graph
	all   ir.Group
	share input.Share
	rows  int

	slices map[*ir.Node]*ir.Node   // by whole variable
	passes []int                   // the ID at which each pass after the forward one begins
	early  map[*ir.Node][]*ir.Node // the nodes to launch as soon as one is done

	outbox buckets
	next   map[*ir.Node]*ir.Node       // the next value of each variable that this rank owns
	stores map[*ir.Node]func(*ir.Node) // what stores the next value of each that another rank owns
}

// NewStep returns a rank's version of g, for a batch of which it has that many rows.
func (p *Placement) NewStep(g *ir.Graph, rank int, share input.Share, rows int) *Step {
	s := &Step{
		Placement: p, graph: g, all: ir.Group{Self: rank}, share: share, rows: rows,
		slices: map[*ir.Node]*ir.Node{}, early: map[*ir.Node][]*ir.Node{},
		next: map[*ir.Node]*ir.Node{}, stores: map[*ir.Node]func(*ir.Node){},
	}
	for other := range p.cluster.Size() {
		s.all.Ranks = append(s.all.Ranks, other)
	}
	s.outbox = buckets{full: p.Buckets.weights, start: s.broadcast}
	return s
}

// Replica describes the rank to the task and its layers.
func (s *Step) Replica() graph.Replica {
	return graph.Replica{First: s.share.First, Rows: s.rows, Merge: s.merge}
}

// merge is Sum, but each total has the gradient of this rank's term. So the
// ranks' gradients add up to that of any function of the totals.
func (s *Step) merge(scalars []graph.Tensor) []graph.Tensor {
	terms := make([]graph.Tensor, len(scalars))
	for i, x := range scalars {
		terms[i] = s.unlessPadding(x).StopGradient()
	}
	totals := s.Sum(terms...)
	for i, x := range scalars {
		totals[i] = totals[i].Add(s.unlessPadding(x.Sub(x.StopGradient())))
	}
	return totals
}

// unlessPadding returns x, or zeros if this rank has only a padding row. The zeros
// still depend on x, so that all ranks do the same work.
func (s *Step) unlessPadding(x graph.Tensor) graph.Tensor {
	if !s.share.StandIn {
		return x
	}
	return graph.Where(x.Const(0), x, x.Const(0))
}

// Sum adds up each tensor over all ranks, in one exchange.
func (s *Step) Sum(tensors ...graph.Tensor) []graph.Tensor {
	terms, totals := make([]*ir.Node, len(tensors)), make([]graph.Tensor, len(tensors))
	for i, x := range tensors {
		terms[i] = node(x)
	}
	for i, total := range unpack(s.all.AllReduce(pack(terms)).Wait(), terms) {
		totals[i] = tensor(total)
	}
	return totals
}

// EndForward must be called once the forward pass is complete, and its variables have their final names.
func (s *Step) EndForward() {
	for _, n := range s.graph.Nodes {
		if v, ok := n.Op.(*ir.Variable); ok && s.placementOf(n).Sharding != nil {
			s.slices[n] = s.graph.Add(sliceOf(v, s.placementOf(n).Sharding, s.all.Self))
			s.slices[n].Owner = n.Owner
		}
	}
	s.mergeState()
	s.endPass()
}

func (s *Step) endPass() { s.passes = append(s.passes, len(s.graph.Nodes)) }

// mergeState changes the layers' state, such as batch statistics, by the mean of
// the ranks' changes, weighted by their rows. Carried state is each rank's own.
func (s *Step) mergeState() {
	var shared []*ir.Update
	var moves []graph.Tensor
	for i, u := range s.graph.Updates {
		v := u.Variable.Op.(*ir.Variable)
		if s.slices[u.Variable] != nil {
			ir.Failf("a layer updates %s itself, so cluster.layout cannot shard it; give its dimensions other names", v.Path)
		}
		if v.Role != ir.RoleCarried {
			shared = append(shared, &s.graph.Updates[i])
			moves = append(moves, s.unlessPadding(tensor(u.Value).Sub(tensor(u.Variable)).Times(float64(s.rows))))
		}
	}
	if shared == nil {
		return
	}
	totals := s.Sum(append(moves, s.unlessPadding(moves[0].Const(float64(s.rows))))...)
	for i, u := range shared {
		u.Value = node(tensor(u.Variable).Add(totals[i].Div(totals[len(shared)])))
	}
}

// Part implements learner.Ranks.
func (s *Step) Part(variable *ir.Node) *ir.Node {
	if slice, ok := s.slices[variable]; ok {
		return slice
	}
	return variable
}

// Once implements learner.Ranks.
func (s *Step) Once(variable, scalar *ir.Node) *ir.Node {
	if sharding := s.placementOf(variable).Sharding; sharding != nil && slices.Min(sharding.Copies(s.all.Self)) != s.all.Self {
		return s.graph.Const(0)
	}
	return scalar
}

// Publish implements learner.Ranks. A slice is updated by each rank that has it.
func (s *Step) Publish(variable, next *ir.Node, store func(*ir.Node)) {
	owner := s.placementOf(variable).Owner
	if owner == NoOwner || owner == s.all.Self {
		s.next[variable] = next
		store(next)
	} else {
		s.stores[variable] = store
	}
	if owner != NoOwner {
		s.outbox.add(owner, variable)
	}
}

func (s *Step) broadcast(b *bucket) ir.Pending {
	var packed *ir.Node
	if b.owner == s.all.Self {
		packed = b.pack(s.next)
	}
	return s.all.Broadcast(s.graph, ir.Shape{b.size}, packed, b.owner)
}

// Flush implements learner.Ranks.
func (s *Step) Flush() {
	s.outbox.close()
	s.outbox.wait(func(owner int, variable, next *ir.Node) {
		if owner != s.all.Self {
			s.stores[variable](next)
		}
	})
}

func (s *Step) placementOf(variable *ir.Node) VariablePlacement {
	return s.Variables[variable.Op.(*ir.Variable).Path]
}

func node(t graph.Tensor) *ir.Node   { return ir.Value(t).Node() }
func tensor(n *ir.Node) graph.Tensor { return graph.Tensor(ir.ValueOf(n)) }
