package task

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
)

// Forward calls t's Forward, and adds to its result the metrics and the losses
// that its layers have reported. With several ranks, all of the result but the
// prediction is that of their total batch.
func Forward(s *graph.Scope, t Task, batch Batch) Result {
	result, reports := t.Forward(s, batch), s.Reports()
	result.Metrics = slices.Clone(result.Metrics)
	own := len(result.Metrics)
	for _, r := range reports {
		result.Metrics = append(result.Metrics, Metric{Name: r.Name, Sum: r.Sum, Weight: r.Weight})
	}
	if replica := s.Replica(); replica != nil {
		result.merge(replica)
	}
	for i, m := range result.Metrics[own:] {
		if reports[i].Minimized {
			result.Objective = result.Objective.Add(m.Mean())
		}
	}
	return result
}

// merge adds up the sums and the weights of all ranks, in one exchange.
func (r *Result) merge(replica *graph.Replica) {
	weight := cmp.Or(r.ObjectiveWeight, r.Loss.Weight).StopGradient()
	objective := Metric{Sum: graph.Where(weight, r.Objective.Mul(weight), weight), Weight: weight}
	metrics := []*Metric{&objective, &r.Loss}
	for i := range r.Metrics {
		metrics = append(metrics, &r.Metrics[i])
	}
	var scalars []graph.Tensor
	for _, m := range metrics {
		scalars = append(scalars, m.Sum.Reshape(), m.Weight.Reshape())
	}
	scalars = replica.Merge(scalars)
	for i, m := range metrics {
		m.Sum, m.Weight = scalars[2*i], scalars[2*i+1]
	}
	r.Objective, r.ObjectiveWeight = objective.Mean(), objective.Weight
}
