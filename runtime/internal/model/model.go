package model

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/learner/metric"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/published"
	"github.com/lingo/lingo/runtime/task"

	// Each of these registers its classes.
	_ "github.com/lingo/lingo/runtime/internal/classes/inputs"
	_ "github.com/lingo/lingo/runtime/internal/classes/layers"
	_ "github.com/lingo/lingo/runtime/internal/classes/script"
	_ "github.com/lingo/lingo/runtime/internal/classes/tasks"
)

// A Model is a config built into its classes, whose inputs have the config's assets.
// Without those, sizes that come from the data are unknown.
//
// Nothing changes a model: an [engine.Engine] holds the values of its variables, and
// other assets or Params make another model. Only its [Model.Watch] gathers results,
// and its schedules await [Model.SetRunLength].
type Model struct {
	Config
	Root  task.Task
	Tasks *multitask.Set
	// Published has the rules of each task that names published weights.
	Published []published.Mapping

	survey func() (*engine.Survey, error)
}

// Build makes the model. It builds no graph and reads no data.
func (c Config) Build() (*Model, error) {
	root, err := registry.Build[task.Task](c.Resolved())
	if err != nil {
		return nil, err
	}
	m := &Model{Config: c, Root: root, Tasks: multitask.Of(root)}
	if m.Published, err = mapPretrained(m.Tasks); err != nil {
		return nil, err
	}
	if err := engine.CheckFrozenDtype(m.Tasks); err != nil {
		return nil, err
	}
	m.survey = sync.OnceValues(func() (*engine.Survey, error) { return engine.NewSurvey(root) })
	for _, t := range m.Tasks.Members {
		if err := c.Assets.bind(t.Name, t.TaskBase().Input); err != nil {
			return nil, err
		}
		m.nameClasses(t.Task)
		if err := cmp.Or(checkClassNames(t.Task), checkNormalization(t.Task)); err != nil {
			return nil, err
		}
	}
	for _, h := range m.Watch().Histories {
		h.SetMoreIsBetter(m.MoreIsBetter(h.Task, h.Metric))
		if d := m.decoderOf(h); d != nil && d.IntervalSteps != nil {
			h.SetInterval(*d.IntervalSteps)
		}
	}
	if err := m.checkRunFollowers(); err != nil {
		return nil, err
	}
	return m, nil
}

// MoreIsBetter reports whether the named task's eval.metrics has a metric of that name, of which more is better.
func (m *Model) MoreIsBetter(task, name string) bool {
	return slices.ContainsFunc(m.Tasks.Members, func(t multitask.Member) bool {
		return t.Name == task && slices.ContainsFunc(t.TaskBase().Eval.SplitMetrics(), func(own metric.Metric) bool {
			return own.MetricBase().Name == name && own.MoreIsBetter()
		})
	})
}

// Watch returns all in the model that follows the evaluations of a run.
func (m *Model) Watch() history.Watch {
	w := history.Watch{Histories: registry.Find[*history.MetricHistory](m.Root)}
	if train := m.Tasks.Root.Train; train != nil {
		w.EarlyStop, w.Best = train.EarlyStop, train.KeepBest
	}
	return w
}

// Hosts returns the target of each worker, which is "" for this machine.
func (m *Model) Hosts() []string {
	workers := &m.Tasks.Root.Cluster.Worker
	hosts := make([]string, workers.Replicas)
	for i := range hosts {
		hosts[i] = workers.Host(i)
	}
	return hosts
}

// InputsOf returns those of a task's inputs that are a T, with the training split's first.
func InputsOf[T any](splits map[string]input.Input) (found []T) {
	names := slices.Sorted(maps.Keys(splits))
	if i := slices.Index(names, task.TrainSplit); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, task.TrainSplit)
	}
	for _, name := range names {
		for _, leaf := range input.Leaves(splits[name]) {
			if in, ok := leaf.(T); ok {
				found = append(found, in)
			}
		}
	}
	return found
}

// ClassNames returns the names of t's classes, or nil if its input knows none.
func ClassNames(t task.Task) []string {
	for _, namer := range InputsOf[input.ClassNamer](t.TaskBase().Input) {
		if names := namer.ClassNames(); names != nil {
			return names
		}
	}
	return nil
}

// checkClassNames refuses splits that give one class two names.
func checkClassNames(t task.Task) error {
	type namedInput interface {
		input.Input
		input.ClassNamer
	}
	want := ClassNames(t)
	for _, in := range InputsOf[namedInput](t.TaskBase().Input) {
		if got := in.ClassNames(); got != nil && !slices.Equal(got, want) && in.InputBase().Params().Class().Builtin {
			return in.InputBase().Errorf("classes", "got %q, but another split has %q; give them the same, so that a class means the same in each", got, want)
		}
	}
	return nil
}

// Vocabulary returns that of t's text, or nil if it reads none or has yet to learn it.
func Vocabulary(t task.Task) *text.Vocabulary { return textOf(t.TaskBase().Input).Vocabulary() }

// ReadsText reports whether t has an input with a tokenizer.
func ReadsText(t task.Task) bool { return textOf(t.TaskBase().Input).Any() }

func textOf(splits map[string]input.Input) text.Splits { return text.SplitsOf(splits, task.TrainSplit) }
