// Package history lets training follow its own evaluations.
//
// A history has no state of its own to save: it is a view of the eval records
// that each checkpoint holds. All that follows a history is a function of it.
package history

import (
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func init() { registry.Register(MetricHistory{Split: "dev", Metric: summary.Loss}) }

// MetricHistory names a metric, and gathers its results.
type MetricHistory struct {
	registry.Node `doc:"One metric of one split, over the evaluations of a run."`
	Task          string `param:"task" doc:"The task that the split belongs to, in a MultiTask."`
	Split         string `param:"split" doc:"The split that is evaluated."`
	Metric        string `param:"metric" doc:"The metric, as it is named in metrics.jsonl."`
	Minimize      *bool  `param:"minimize" doc:"Whether less is better. None means so, unless the metric's name ends in \"accuracy\", or it is one of eval.metrics of which more is better."`

	moreIsBetter bool // see SetMoreIsBetter
	interval     int  // see SetInterval
	all, regular []Result
}

// A Result is a metric's value after that many steps of the run.
type Result struct {
	Step  int
	Value float64
}

// Source returns the [summary.Record.Source] of the records that h follows.
func (h *MetricHistory) Source() string {
	return summary.Record{Task: h.Task, Split: h.Split}.Source()
}

// String names the metric, as in "loss on dev".
func (h *MetricHistory) String() string { return h.Metric + " on " + h.Source() }

// SetMoreIsBetter tells h what its metric knows of itself.
func (h *MetricHistory) SetMoreIsBetter(more bool) { h.moreIsBetter = more }

// SetInterval tells h that its metric is due only every so many steps. A result at another step is a closing one.
func (h *MetricHistory) SetInterval(steps int) { h.interval = steps }

func (h *MetricHistory) dueAt(step int) bool { return step%max(h.interval, 1) == 0 }

// Add takes the metric from r, if r has it. Records must come in order of step.
func (h *MetricHistory) Add(r summary.Record) {
	value, ok := r.Metric(h.Metric)
	if h.Metric == summary.Loss {
		value, ok = r.Loss, true
	}
	if !ok || r.Mode != summary.Eval || r.Task != h.Task || r.Split != h.Split {
		return
	}
	if math.IsInf(value, 0) {
		value = math.NaN() // as the log will give it back
	}
	h.all = append(h.all, Result{r.Step, value})
	if !r.Closing && h.dueAt(r.Step) {
		h.regular = append(h.regular, Result{r.Step, value})
	}
}

// Reset forgets all results.
func (h *MetricHistory) Reset() { h.all, h.regular = nil, nil }

// Results returns what may steer training. That leaves out closing evaluations,
// so that it does not matter whether a run once had a lower limit.
func (h *MetricHistory) Results() []Result { return h.regular }

// Last returns the newest of the Results that is a number, if there is one.
func (h *MetricHistory) Last() (value float64, ok bool) {
	for _, r := range slices.Backward(h.regular) {
		if !math.IsNaN(r.Value) {
			return r.Value, true
		}
	}
	return 0, false
}

// Improves reports whether r is better than best by more than tolerance. Any
// result displaces the zero one.
func (h *MetricHistory) Improves(r, best Result, tolerance float64) bool {
	return best.Step == 0 || h.cost(r)+tolerance < h.cost(best)
}

// cost returns r's value in a form of which less is better.
func (h *MetricHistory) cost(r Result) float64 {
	minimize := !h.moreIsBetter && !strings.HasSuffix(h.Metric, "accuracy")
	if h.Minimize != nil {
		minimize = *h.Minimize
	}
	switch {
	case math.IsNaN(r.Value):
		return math.Inf(1)
	case minimize:
		return r.Value
	}
	return -r.Value
}

// Best returns the first of the best results, closing ones included, or the zero one.
func (h *MetricHistory) Best() Result { return h.best(func(int) bool { return true }) }

// BestAmong is [MetricHistory.Best] for the results at those steps.
func (h *MetricHistory) BestAmong(steps []int) Result {
	return h.best(func(step int) bool { return slices.Contains(steps, step) })
}

func (h *MetricHistory) best(counts func(step int) bool) (best Result) {
	for _, r := range h.all {
		if h.Improves(r, best, 0) && counts(r.Step) {
			best = r
		}
	}
	return best
}
