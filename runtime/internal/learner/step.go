package learner

import (
	"cmp"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Step is what a task's learners make of one forward pass.
type Step struct {
	Learners []Learner // at least one
	Losses   []Loss
	Sources  Sources
	EMADecay float64
	Ranks    Ranks // nil in one process
}

// An Outcome is the scalars that describe a step.
type Outcome struct {
	// Finite is 0 if the run must stop, and Taken if the step is skipped. Either
	// way, no variable changes.
	Finite, Taken graph.Tensor
	// GradNorms has each learner's, before clipping.
	GradNorms []graph.Tensor
}

// Minimize adds the updates to the graph, whose forward pass must be complete.
// Every gradient is taken at the old values. Learners that share a variable
// then move it one after another.
func (st Step) Minimize(s *graph.Scope) (out Outcome) {
	g := node(st.Losses[0].Value).Graph()
	all, ranks := trainable(g), cmp.Or[Ranks](st.Ranks, alone{})
	forward := len(g.Nodes)
	descents := differentiate(s, st.Learners, st.Losses, all, ranks)
	s.Within(Scope, s.Settings(), func(s *graph.Scope) {
		masks := st.Sources.masks(s, all)
		for _, d := range descents {
			d.measure(s, masks, ranks)
			out.GradNorms = append(out.GradNorms, d.norm)
		}
		var taken condition
		out.Finite, taken = guard(s, descents)
		if out.Taken = out.Finite; taken.holds != nil {
			out.Taken = *taken.holds
		}

		averages := newAverager(s, g, st.EMADecay, taken, ranks)
		for i, u := range g.Updates { // So far, those of the layers' own state.
			g.Updates[i].Value = node(taken.choose(tensor(u.Value), tensor(u.Variable)))
			averages.follow(s, u.Variable, tensor(u.Value))
		}
		movers := make([]mover, len(descents))
		for i, d := range descents {
			movers[i] = d.mover(s, taken)
		}
		for _, variable := range all {
			if !slices.ContainsFunc(descents, func(d *descent) bool { return d.index(variable) >= 0 }) {
				continue
			}
			part := tensor(ranks.Part(variable))
			next := part
			for _, move := range movers {
				next = move(variable, next)
			}
			ranks.Publish(variable, node(next), func(next *ir.Node) {
				taken.update(s, part, tensor(next))
				averages.follow(s, variable, tensor(next))
			})
		}
		ranks.Flush()
	})
	for _, v := range variablesIn(g.Nodes[forward:]) {
		v.Role = ir.RoleOptimizer
	}
	return out
}

func variablesIn(nodes []*ir.Node) (found []*ir.Variable) {
	for _, n := range nodes {
		if v, ok := n.Op.(*ir.Variable); ok {
			found = append(found, v)
		}
	}
	return found
}

// guard returns whether the run may go on, which the learners that skip nothing
// decide, and whether the step is taken, which the others do.
func guard(s *graph.Scope, descents []*descent) (finite graph.Tensor, taken condition) {
	var losses, norms []graph.Tensor
	for _, d := range descents {
		if d.SkipNonFinite {
			taken = taken.and(isFinite(d.loss.Reshape())).and(isFinite(d.norm))
		} else {
			losses, norms = append(losses, d.loss), append(norms, d.norm)
		}
	}
	if len(losses) == 0 {
		return s.Const(1), taken
	}
	return tensor(ir.Apply(ir.RequireFinite{}, node(sum(losses)), node(sum(norms)))), taken
}

func isFinite(x graph.Tensor) graph.Tensor { return x.Const(math.MaxFloat32).Greater(x.Abs()) }

func sum(terms []graph.Tensor) graph.Tensor {
	total := terms[0]
	for _, term := range terms[1:] {
		total = total.Add(term)
	}
	return total
}

// A mover applies a learner's update of a variable, if it has one, to value.
type mover func(variable *ir.Node, value graph.Tensor) graph.Tensor

// index returns the place of a variable among d's params, or -1.
func (d *descent) index(variable *ir.Node) int {
	if i, ok := d.places[variable]; ok {
		return i
	}
	return -1
}

func (d *descent) mover(s *graph.Scope, taken condition) (move mover) {
	s.Within(d.scope, s.Settings(), func(s *graph.Scope) {
		clipped := d.clipper(s, taken)
		update := d.Optimizer.Updater(s, Pace{rate: s.Scheduled(d.Rate), period: 1, due: taken})
		move = func(variable *ir.Node, value graph.Tensor) graph.Tensor {
			i := d.index(variable)
			if i < 0 || d.params[i].foreign {
				return value
			}
			p := d.params[i]
			p.Value, p.Grad = value, clipped(i)
			g := variable.Graph()
			first := len(g.Nodes)
			s.Within(p.Path, s.Settings(), func(s *graph.Scope) { value = update(s, p) })
			for _, slot := range variablesIn(g.Nodes[first:]) {
				slot.Of = variableOf(variable)
			}
			return value
		}
	})
	return move
}
