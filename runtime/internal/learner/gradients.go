package learner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Loss is a scalar that a learner can be asked to minimise.
type Loss struct {
	Name  string
	Value graph.Tensor
	// Weight is what Value is a mean over, such as the batch's tokens. Without one, batches weigh alike.
	Weight graph.Tensor
}

// gradients holds what one learner gets from a backward pass.
type gradients struct {
	*Learner
	scope    string // within Scope
	loss     graph.Tensor
	weight   graph.Tensor
	selected variables

	params  []Param          // the selected variables that the loss depends on
	places  map[*ir.Node]int // the index in params of each variable
	squares []graph.Tensor   // the sum of squares of each one's gradient
	norm    graph.Tensor     // of all their gradients
}

// differentiate gives each learner its gradients. Learners of one loss share a
// backward pass, which goes no further back than their variables.
func differentiate(s *graph.Scope, learners []Learner, losses []Loss, all variables, ranks Ranks) []*gradients {
	perLearner, wanted := make([]*gradients, len(learners)), map[string]variables{}
	for i := range learners {
		l := &learners[i]
		loss := l.lossAmong(s, losses, all)
		perLearner[i] = &gradients{Learner: l, loss: loss.Value, weight: cmp.Or(loss.Weight, s.Const(1)), selected: l.selection(s, all), places: map[*ir.Node]int{}}
		if len(learners) > 1 {
			perLearner[i].scope = l.DefaultedName()
		}
		wanted[l.LossName] = append(wanted[l.LossName], perLearner[i].selected...)
	}
	passes := map[string]map[*ir.Node]*ir.Node{} // by loss
	for _, gs := range perLearner {
		if passes[gs.LossName] == nil {
			passes[gs.LossName] = backward(gs.loss, wanted[gs.LossName], ranks)
		}
		for _, n := range gs.selected {
			if grad, reached := passes[gs.LossName][n]; reached {
				v := variableOf(n)
				v.Learners = append(v.Learners, gs.DefaultedName())
				gs.places[n] = len(gs.params)
				gs.params = append(gs.params, Param{tensor(ranks.Part(n)), tensor(grad), v.Path, v.Regularized, n, grad == nil, ranks.Part(n) != n, tuning{}})
			}
		}
		if len(gs.params) == 0 {
			s.Fail(gs.unreached(losses, all))
		}
		gs.assignGroups(s, all)
	}
	return perLearner
}

// backward returns the gradient, summed over the ranks, of each variable that
// the loss depends on. The gradient is nil if another rank updates the variable.
func backward(loss graph.Tensor, wrt variables, ranks Ranks) map[*ir.Node]*ir.Node {
	local := ir.Gradients(node(loss), wrt)
	grads := make(map[*ir.Node]*ir.Node, len(wrt))
	for i, sum := range ranks.Reduce(wrt, local) {
		if local[i] != nil {
			grads[wrt[i]] = sum
		}
	}
	return grads
}

func (l *Learner) lossAmong(s *graph.Scope, losses []Loss, all variables) Loss {
	i := slices.IndexFunc(losses, func(loss Loss) bool { return loss.Name == l.LossName })
	if i < 0 {
		s.Fail(l.Errorf("loss_name", "the task has no metric %q; it can minimise %s", l.LossName, minimisable(losses, all)))
	}
	return losses[i]
}

// unreached says why a learner has no gradient at all.
func (gs *gradients) unreached(losses []Loss, all variables) error {
	if reached := reachedBy(gs.loss, all); len(reached) > 0 {
		return gs.Errorf("", "%s depends on none of the selected variables (%v), but on %v", gs.LossName, gs.selected, reached)
	}
	if names := minimisable(losses, all); names != "" {
		return gs.Errorf("loss_name", "%s has no gradient; the task can minimise %s", gs.LossName, names)
	}
	return gs.Errorf("", "the loss depends on no trainable variable; give the model a layer with weights, and see that trainable is True for it")
}

func reachedBy(loss graph.Tensor, all variables) (reached variables) {
	for i, grad := range ir.Gradients(node(loss), all) {
		if grad != nil {
			reached = append(reached, all[i])
		}
	}
	return reached
}

func minimisable(losses []Loss, all variables) string {
	var names []string
	for _, loss := range losses {
		if len(reachedBy(loss.Value, all)) > 0 {
			names = append(names, loss.Name)
		}
	}
	return strings.Join(names, ", ")
}

// measure penalises and masks the gradients, and takes their norms.
func (gs *gradients) measure(s *graph.Scope, masks map[*ir.Node]graph.Tensor, ranks Ranks) {
	total := s.Const(0)
	for i := range gs.params {
		p := &gs.params[i]
		if p.foreign {
			gs.squares = append(gs.squares, s.Const(0))
			continue
		}
		p.Grad = gs.penalized(*p)
		if mask, ok := masks[p.variable]; ok {
			p.Grad = graph.Where(mask, p.Grad, s.Const(0))
		}
		gs.squares = append(gs.squares, tensor(ranks.Once(p.variable, node(p.Grad.SumSquares()))))
	}
	for _, square := range gs.squares {
		total = total.Add(square)
	}
	if gs.ClipSingleNorm > 0 {
		gs.squares = ranks.Sum(gs.squares...)
	}
	gs.norm = ranks.Sum(total)[0].Sqrt()
}
