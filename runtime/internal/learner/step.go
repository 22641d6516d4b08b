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
	Learners    []Learner // at least one
	Losses      []Loss
	Sources     Sources
	EMADecay    float64
	EMASchedule Schedule // if set, it replaces EMADecay
	Ranks       Ranks    // nil in one process
	// Required are scalars that stop the run unless they are finite, even if learners skip such steps.
	Required []graph.Tensor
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
// then update it one after another.
func (st Step) Minimize(s *graph.Scope) (out Outcome) {
	g := node(st.Losses[0].Value).Graph()
	all, ranks := trainable(g), cmp.Or[Ranks](st.Ranks, alone{})
	forward := len(g.Nodes)
	perLearner := differentiate(s, st.Learners, st.Losses, all, ranks)
	s.Within(Scope, s.Settings(), func(s *graph.Scope) {
		masks := st.Sources.masks(s, all)
		for _, gs := range perLearner {
			gs.measure(s, masks, ranks)
			out.GradNorms = append(out.GradNorms, gs.norm)
		}
		var taken condition
		out.Finite, taken = guard(s, perLearner, st.Required)
		if out.Taken = out.Finite; taken.holds != nil {
			out.Taken = *taken.holds
		}

		averages := st.newAverager(s, g, taken, ranks)
		for i, u := range g.Updates { // So far, those of the layers' own state.
			g.Updates[i].Value = node(taken.choose(tensor(u.Value), tensor(u.Variable)))
			averages.follow(s, u.Variable, tensor(u.Value))
		}
		updates := make([]update, len(perLearner))
		for i, gs := range perLearner {
			updates[i] = gs.newUpdate(s, taken)
		}
		for _, variable := range all {
			if !slices.ContainsFunc(perLearner, func(gs *gradients) bool { return gs.index(variable) >= 0 }) {
				continue
			}
			part := tensor(ranks.Part(variable))
			next := part
			for _, apply := range updates {
				next = apply(variable, next)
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

// guard checks that losses and gradients are finite. For a learner with
// SkipNonFinite a failure clears taken, and for any other it clears finite, which stops the run.
func guard(s *graph.Scope, perLearner []*gradients, required []graph.Tensor) (finite graph.Tensor, taken condition) {
	losses, norms := slices.Clone(required), slices.Clone(required)
	for _, gs := range perLearner {
		if gs.SkipNonFinite {
			taken = taken.and(isFinite(gs.loss.Reshape())).and(isFinite(gs.norm))
		} else {
			losses, norms = append(losses, gs.loss), append(norms, gs.norm)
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

// An update returns value after one learner's optimizer step, or unchanged if the learner does not train the variable.
type update func(variable *ir.Node, value graph.Tensor) graph.Tensor

// index returns the place of a variable among the params, or -1.
func (gs *gradients) index(variable *ir.Node) int {
	if i, ok := gs.places[variable]; ok {
		return i
	}
	return -1
}

func (gs *gradients) newUpdate(s *graph.Scope, taken condition) (apply update) {
	s.Within(gs.scope, s.Settings(), func(s *graph.Scope) {
		clipped := gs.clipper(s, taken)
		optimizer, err := gs.optimizer()
		if err != nil {
			s.Fail(err)
		}
		updater := optimizer.Updater(s, OptimizerContext{rate: s.Scheduled(gs.Rate), weight: gs.weight, period: 1, due: taken})
		apply = func(variable *ir.Node, value graph.Tensor) graph.Tensor {
			i := gs.index(variable)
			if i < 0 || gs.params[i].foreign {
				return value
			}
			p := gs.params[i]
			p.Value, p.Grad = value, clipped(i)
			g := variable.Graph()
			first := len(g.Nodes)
			s.Within(p.Path, s.Settings(), func(s *graph.Scope) { value = updater(s, p) })
			for _, slot := range variablesIn(g.Nodes[first:]) {
				slot.Of = variableOf(variable)
			}
			return value
		}
	})
	return apply
}

// A condition is a scalar that is 0 or 1 at each step. The zero value always
// holds, and adds no work to a graph.
type condition struct{ holds *graph.Tensor }

func (c condition) and(x graph.Tensor) condition {
	if c.holds != nil {
		x = x.Mul(*c.holds)
	}
	return condition{&x}
}

// choose returns yes on the steps where c holds, and no on the others.
func (c condition) choose(yes, no graph.Tensor) graph.Tensor {
	if c.holds == nil {
		return yes
	}
	return graph.Where(*c.holds, yes, no)
}

// update gives a variable its next value on the steps where c holds.
func (c condition) update(s *graph.Scope, variable, value graph.Tensor) {
	s.Update(variable, c.choose(value, variable))
}
