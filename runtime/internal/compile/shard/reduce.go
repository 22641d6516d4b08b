package shard

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Reduce implements learner.Ranks. It takes the variables in reverse order of
// creation, which is the same on every rank, and roughly the order in which the
// backward pass reaches them. Each exchange starts within that pass.
func (s *Step) Reduce(variables, grads []*ir.Node) []*ir.Node {
	r := reduction{Step: s, local: map[*ir.Node]*ir.Node{}, reduced: map[*ir.Node]*ir.Node{}}
	r.owned.full = s.Buckets.gradients
	r.owned.start = func(b *bucket) ir.Pending { return s.all.Reduce(b.pack(r.local), b.owner) }
	gradOf := map[*ir.Node]*ir.Node{}
	for i, variable := range variables {
		if grads[i] != nil {
			gradOf[variable] = grads[i]
		}
	}
	defer func(owner string) { s.graph.Owner = owner }(s.graph.Owner)
	r.hoisted = len(s.graph.Nodes)
	for _, variable := range slices.SortedFunc(maps.Keys(gradOf), func(a, b *ir.Node) int { return cmp.Compare(b.ID, a.ID) }) {
		s.graph.Owner = variable.Owner
		r.add(variable, gradOf[variable])
	}
	r.finish()
	s.endPass()

	reduced := make([]*ir.Node, len(variables))
	for i, variable := range variables {
		reduced[i] = r.reduced[variable]
	}
	return reduced
}

// A reduction sums the gradients of one backward pass over the ranks.
type reduction struct {
	*Step
	local, reduced map[*ir.Node]*ir.Node // by variable
	owned          buckets

	latest  *ir.Node // the newest of the gradients so far
	hoisted int      // the nodes from this ID on have yet to be given a place in the pass

	// A whole gradient lives until its scatter ends, so only one is under way.
	scattered *ir.Node // its variable
	scatter   ir.Pending
	copies    []func() // wait for the sums over ranks that have the same slice
}

func (r *reduction) add(variable, grad *ir.Node) {
	placement := r.placementOf(variable)
	r.local[variable] = node(r.unlessPadding(tensor(grad)))
	if placement.Sharding == nil {
		r.owned.add(placement.Owner, variable)
	} else {
		r.endScatter()
		r.scattered, r.scatter = variable, newStacking(placement.Sharding, r.all.Self).scatter(r.local[variable])
	}
	// With sharded variables, the pass also has gathers. A bucket then starts with
	// the next scatter, so that all ranks start their collectives in one order.
	if placement.Sharding == nil && r.sharded {
		return
	}
	if r.latest == nil || grad.ID > r.latest.ID {
		r.latest = grad
	}
	r.early[r.latest] = append(r.early[r.latest], r.graph.Nodes[r.hoisted:]...)
	r.hoisted = len(r.graph.Nodes)
}

func (r *reduction) endScatter() {
	variable := r.scattered
	if variable == nil {
		return
	}
	r.reduced[variable] = r.scatter.Wait()
	if ranks := r.placementOf(variable).Sharding.Copies(r.all.Self); len(ranks) > 1 {
		sum := ir.Group{Ranks: ranks, Self: r.all.Self}.AllReduce(r.reduced[variable])
		r.copies = append(r.copies, func() { r.reduced[variable] = sum.Wait() })
	}
}

func (r *reduction) finish() {
	r.owned.close()
	r.endScatter()
	for _, wait := range r.copies {
		wait()
	}
	r.owned.wait(func(owner int, variable, sum *ir.Node) {
		if owner == r.all.Self {
			r.reduced[variable] = sum
		}
	})
}
