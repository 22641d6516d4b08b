package graph

import (
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Report is a mean that a layer has asked its task to log.
type Report struct {
	Name        string // prefixed by the layer's path
	Sum, Weight Tensor // scalars
	Minimized   bool   // the mean is added to the task's objective
}

// Metric has evaluation log the mean of values, by weights that broadcast with
// them. Sums and weights are added up over batches, so the mean does not depend
// on the batching. Values that are reported under one name share one mean.
func (s *Scope) Metric(name string, values, weights Tensor) { s.report(name, values, weights, false) }

// AddLoss is like Metric, and also adds the mean to what training minimises,
// unless the scope is frozen. The task's logged loss leaves it out.
func (s *Scope) AddLoss(name string, values, weights Tensor) {
	s.report(name, values, weights, !s.settings.Frozen)
}

func (s *Scope) report(name string, values, weights Tensor, minimized bool) {
	if s.reported {
		ir.Failf("%q comes too late: the task's loss and metrics are complete", name)
	}
	// What has no weight, such as padding, need not be finite.
	weighted := Where(weights, values, s.Const(0)).Mul(weights)
	r := Report{s.join(name), weighted.Sum(), weights.Sum().Times(float64(weighted.Size() / weights.Size())), minimized}
	i := slices.IndexFunc(s.reports, func(old Report) bool { return old.Name == r.Name })
	if i < 0 {
		s.reports = append(s.reports, r)
		return
	}
	old := &s.reports[i]
	if old.Minimized != minimized {
		ir.Failf("%q is both a metric and a loss; give one of them another name", name)
	}
	old.Sum, old.Weight = old.Sum.Add(r.Sum), old.Weight.Add(r.Weight)
}

// Reports returns what was given to Metric and AddLoss, with names that start
// within s. Nothing can be reported afterwards. It is for the runtime.
func (s *Scope) Reports() []Report {
	s.reported = true
	reports := slices.Clone(s.reports)
	for i, r := range reports {
		reports[i].Name = strings.TrimPrefix(r.Name, s.path+"/")
	}
	return reports
}
