package engine

import (
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/task"
)

// Task returns the task that e runs.
func (e *Engine) Task() task.Task { return e.task }

// Variables returns those of t that a checkpoint holds, sorted by path. It
// allocates no tensors.
func Variables(t task.Task) ([]*ir.Variable, error) {
	steps, _, err := compileAll(multitask.Of(t), anyVocabulary)
	byPath := map[string]*ir.Variable{}
	for _, s := range steps {
		for _, v := range s.plan.Variables {
			if !v.Transient {
				byPath[v.Path] = v
			}
		}
	}
	var variables []*ir.Variable
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		variables = append(variables, byPath[path])
	}
	return variables, err
}

// MetricNames returns the names of the metrics that evaluate the named task
// within t, or t itself for "". The loss is the first.
func MetricNames(t task.Task, name string) ([]string, error) {
	steps, _, err := compileAll(multitask.Of(t), anyVocabulary)
	var names []string
	if i := slices.IndexFunc(steps, func(s *step) bool { return s.member.Name == name && s.mode == evaluating }); i >= 0 {
		for _, m := range steps[i].metrics {
			names = append(names, m.Name)
		}
	}
	return names, err
}
