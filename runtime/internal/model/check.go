package model

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/warmstart"
	"github.com/lingo/lingo/runtime/task"
)

// Check finds every mistake that shows without the data, such as shapes that do
// not fit. It allocates no tensors.
func (m *Model) Check() (engine.Footprint, error) {
	footprint, err := m.footprint()
	if err != nil {
		return engine.Footprint{}, err
	}
	for _, split := range m.Splits() {
		if _, err := m.input(m.Params, split, m.Tasks.Root.Cluster.Size()); err != nil {
			return engine.Footprint{}, err
		}
	}
	return footprint, m.CheckRun()
}

// footprint plans the model. In one process, the survey that later checks need has the same plans.
func (m *Model) footprint() (engine.Footprint, error) {
	if m.Tasks.Root.Cluster.Size() > 1 {
		return engine.Check(m.Root)
	}
	survey, err := m.survey()
	if err != nil {
		return engine.Footprint{}, err
	}
	return survey.Footprint, nil
}

// CheckRun finds the mistakes that concern decoding, warm starts, published weights and following evaluations.
// It opens no run.
func (m *Model) CheckRun() error {
	const misplaced = "concerns the whole run; set it in the experiment's own train, and name the task in its metric"
	for _, train := range registry.Find[*task.Train](m.Root) {
		switch {
		case train == m.Tasks.Root.Train:
		case train.EarlyStop != nil:
			return train.Errorf("early_stop", misplaced)
		case train.KeepBest != nil:
			return train.Errorf("keep_best", misplaced)
		}
	}
	for _, t := range m.Tasks.Members {
		if err := cmp.Or(m.checkFinalSplits(t), m.checkDecoding(t)); err != nil {
			return err
		}
	}
	for _, h := range m.Watch().Histories {
		if err := m.checkHistory(h); err != nil {
			return err
		}
	}
	loads := m.loads()
	if len(loads)+len(m.Published) == 0 {
		return nil
	}
	survey, err := m.survey()
	if err != nil {
		return err
	}
	return cmp.Or(warmstart.Check(loads, survey.Variables), m.checkPretrained(survey.Variables))
}

func (m *Model) checkFinalSplits(t multitask.Member) error {
	eval, evaluated := &t.TaskBase().Eval, m.evaluatedIn(t.Name)
	for _, name := range eval.Final() {
		if !slices.Contains(evaluated, name) {
			return eval.Errorf("final_splits", "no split %q is evaluated%s", name, params.Hint(name, evaluated))
		}
	}
	return nil
}

// evaluatedIn returns the names of a task's evaluated splits.
func (m *Model) evaluatedIn(task string) (names []string) {
	for _, split := range m.EvaluatedSplits() {
		if split.Task == task {
			names = append(names, split.Name)
		}
	}
	return names
}

func (m *Model) checkHistory(h *history.MetricHistory) error {
	if m.IsFinal(Split{h.Task, h.Split}) {
		return h.Errorf("split", "%s is one of eval.final_splits, which are evaluated only when training ends; follow another split", h.Source())
	}
	sources := Names(m.EvaluatedSplits())
	if len(sources) == 0 {
		return h.Errorf("split", "no split is evaluated; add one to input")
	}
	if !slices.Contains(sources, h.Source()) {
		if tasks := m.Config.Tasks(); len(tasks) > 0 && !slices.Contains(tasks, h.Task) {
			return h.Errorf("task", "there is no task %q%s", h.Task, params.Hint(h.Task, tasks))
		} else if len(tasks) == 0 && h.Task != "" {
			return h.Errorf("task", "is only for a MultiTask; leave it out")
		}
		return h.Errorf("split", "no split %q is evaluated%s", h.Source(), params.Hint(h.Source(), sources))
	}
	survey, err := m.survey()
	if err != nil {
		return err
	}
	if metrics := slices.Concat(survey.Metrics[h.Task], m.Tasks.Member(h.Task).TaskBase().Eval.DecodedNames()); !slices.Contains(metrics, h.Metric) {
		return h.Errorf("metric", "%s has no metric %q%s", h.Source(), h.Metric, params.Hint(h.Metric, metrics))
	}
	if d := m.decoderOf(h); d != nil {
		return m.checkDecodedHistory(h, d)
	}
	return nil
}

// checkSharedEmbeddings refuses an embedding that tasks share although their
// vocabularies give its rows other meanings.
func (m *Model) checkSharedEmbeddings() error {
	if len(m.Assets) < 2 || len(m.Tasks.Members) < 2 {
		return nil
	}
	survey, err := m.survey()
	if err != nil {
		return err
	}
	for _, variable := range slices.Sorted(maps.Keys(survey.Embeddings)) {
		first := survey.Embeddings[variable][0]
		for _, other := range survey.Embeddings[variable][1:] {
			if a, b := Vocabulary(m.Tasks.Member(first)), Vocabulary(m.Tasks.Member(other)); a != nil && b != nil && !a.Equal(b) {
				return m.Tasks.SharingErrorf(variable, "the tasks %q and %q share %s, but their vocabularies differ; "+
					"give their tokenizers the same vocab_from, so that an id means the same in each, or do not share it", first, other, variable)
			}
		}
	}
	return nil
}
