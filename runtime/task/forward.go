package task

import "github.com/lingo/lingo/runtime/graph"

// Forward calls t's Forward, and adds to its result the metrics and the losses
// that its layers have reported.
func Forward(s *graph.Scope, t Task, batch Batch) Result {
	result := t.Forward(s, batch)
	for _, r := range s.Reports() {
		result.Metrics = append(result.Metrics, Metric{Name: r.Name, Sum: r.Sum, Weight: r.Weight})
		if r.Minimized {
			// A batch in which nothing has weight adds nothing.
			result.Objective = result.Objective.Add(r.Sum.Div(graph.Where(r.Weight, r.Weight, s.Const(1))))
		}
	}
	return result
}
