package runtime

import (
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

// checkWatch finds the mistakes that concern warm starts and following
// evaluations. It opens no run.
func (e *Experiment) checkWatch() error {
	t, err := e.task()
	if err != nil {
		return err
	}
	const misplaced = "concerns the whole run; set it in the experiment's own train, and name the task in its metric"
	for _, train := range registry.Find[*task.Train](t) {
		switch {
		case train == t.TaskBase().Train:
		case train.EarlyStop != nil:
			return train.Errorf("early_stop", misplaced)
		case train.KeepBest != nil:
			return train.Errorf("keep_best", misplaced)
		}
	}
	for _, h := range watchOf(t).Histories {
		if err := e.checkHistory(t, h); err != nil {
			return err
		}
	}
	return checkWarmStarts(t)
}

func (e *Experiment) checkHistory(t task.Task, h *history.MetricHistory) error {
	var sources []string
	for _, split := range e.evaluatedSplits() {
		sources = append(sources, split.String())
	}
	if len(sources) == 0 {
		return h.Errorf("split", "no split is evaluated; add one to input")
	}
	if !slices.Contains(sources, h.Source()) {
		if tasks := e.Tasks(); len(tasks) > 0 && !slices.Contains(tasks, h.Task) {
			return h.Errorf("task", "there is no task %q%s", h.Task, params.Hint(h.Task, tasks))
		} else if len(tasks) == 0 && h.Task != "" {
			return h.Errorf("task", "is only for a MultiTask; leave it out")
		}
		return h.Errorf("split", "no split %q is evaluated%s", h.Source(), params.Hint(h.Source(), sources))
	}
	metrics, err := engine.MetricNames(t, h.Task)
	if err == nil && !slices.Contains(metrics, h.Metric) {
		return h.Errorf("metric", "%s has no metric %q%s", h.Source(), h.Metric, params.Hint(h.Metric, metrics))
	}
	return err
}
