package engine

import (
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/task"
)

// A Survey is what a task's graphs show about it.
type Survey struct {
	// Footprint is that of one process.
	Footprint Footprint
	// Variables are those that a checkpoint holds, sorted by path.
	Variables []*ir.Variable
	// Metrics has the names of those that evaluate each task. The loss is the first.
	Metrics map[string][]string
	// Embeddings has, for each variable with a row for each token, the tasks that read it, in order.
	Embeddings map[string][]string
}

// NewSurvey builds the graphs of t, as [Check] does.
func NewSurvey(t task.Task) (*Survey, error) {
	steps, footprint, err := compileAll(multitask.Of(t), anyVocabulary)
	if err != nil {
		return nil, err
	}
	survey := &Survey{Footprint: footprint, Metrics: map[string][]string{}, Embeddings: map[string][]string{}}
	byPath := map[string]*ir.Variable{}
	for _, s := range steps {
		name := s.member.Name
		for _, v := range s.plan.Variables {
			if !v.Transient {
				byPath[v.Path] = v
			}
			if slices.Contains(v.Dims, cluster.Vocab) && !slices.Contains(survey.Embeddings[v.Path], name) {
				survey.Embeddings[v.Path] = append(survey.Embeddings[v.Path], name)
			}
		}
		if survey.Metrics[name] == nil && s.mode == evaluating {
			for _, m := range s.metrics {
				survey.Metrics[name] = append(survey.Metrics[name], m.Name)
			}
			for _, t := range s.tables {
				survey.Metrics[name] = append(survey.Metrics[name], t.metric.Name)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		survey.Variables = append(survey.Variables, byPath[path])
	}
	return survey, nil
}
