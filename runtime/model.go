package runtime

import (
	"cmp"
	"maps"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/task"
)

// A model is an experiment made real: an engine, and the opened data.
type model struct {
	engine   *engine.Engine
	onGPU    bool
	training map[string]*feed.Feed // by task; empty if the model is only evaluated
	splits   []trainer.Split
}

// load fills m, which must be closed even if that fails. The engine comes first,
// so that what cannot fit in memory is refused before any data is read.
func (m *model) load(e *Experiment, opts RunOptions, splits []splitID, training bool) error {
	t, err := e.task()
	if err != nil {
		return err
	}
	if err := m.startEngine(t, opts); err != nil {
		return err
	}
	ranks := coordinator.Coordinator{World: opts.World}
	if e, t, err = e.withTotalBatches(t, ranks.Size()); err != nil {
		return err
	}
	tasks, cut := multitask.Of(t), feed.Shard{Rank: ranks.Rank(), Ranks: ranks.Size()}
	m.training = map[string]*feed.Feed{}
	for _, member := range tasks.Members {
		if training && member.Trains {
			data, err := openTraining(member)
			if err != nil {
				return err
			}
			data.Keep(cut)
			m.training[member.Name] = data
		}
	}
	for _, id := range splits {
		split, err := e.openSplit(tasks.Member(id.task), id)
		if err != nil {
			return err
		}
		split.Ranks = ranks
		split.Data.Keep(cut)
		m.splits = append(m.splits, split)
	}
	return nil
}

func openTraining(t task.Task) (*feed.Feed, error) {
	base := t.TaskBase()
	data, err := feed.Open(base.Input[task.TrainSplit], t.InputLimits())
	if err == nil && data.Size().Endless && base.Train.MaxSteps == nil && base.Train.MaxEpochs != nil {
		_ = data.Close()
		return nil, base.Errorf("train.max_epochs", "is never reached, since the training input is endless; set max_steps")
	}
	return data, err
}

// trainingWarnings reports the samples of data that training never sees.
func trainingWarnings(data *feed.Feed) params.Errors {
	skips := data.Skips()
	if skips == nil {
		return nil
	}
	warning := params.ErrorAt(params.Origin{}, skips)
	warning.Warning = true
	return params.Errors{warning}
}

// openSplit opens a split of e, whose task is t, with the settings derived for it.
func (e *Experiment) openSplit(t task.Task, id splitID) (trainer.Split, error) {
	p, err := deriveEval(e.Params, id, func() (int, error) {
		return feed.Count(t.TaskBase().Input[id.name], t.InputLimits())
	})
	if err != nil {
		return trainer.Split{}, err
	}
	root, err := e.with(p).task()
	if err != nil {
		return trainer.Split{}, err
	}
	derived := multitask.Of(root).Member(id.task)
	in := derived.TaskBase().Input[id.name]
	data, err := feed.Open(in, derived.InputLimits())
	if err != nil {
		return trainer.Split{}, err
	}
	samples := derived.TaskBase().Eval.SamplesPerSummary
	if err := data.CheckEval(samples); err != nil {
		_ = data.Close()
		return trainer.Split{}, err
	}
	return trainer.Split{
		Task:      id.task,
		Name:      id.name,
		Data:      data,
		Samples:   samples,
		Available: cmp.Or(in.InputBase().NumSamples, data.Size().Samples),
	}, nil
}

// fingerprints returns those of the splits that have one.
func (m *model) fingerprints() map[string]string {
	all := map[string]string{}
	for name, data := range m.training {
		all[splitID{name, task.TrainSplit}.String()] = data.Size().Fingerprint
	}
	for _, split := range m.splits {
		all[split.Source()] = split.Data.Size().Fingerprint
	}
	maps.DeleteFunc(all, func(_, fingerprint string) bool { return fingerprint == "" })
	return all
}

// close releases what m has. The data was only read, so no error can matter.
func (m *model) close() {
	for _, split := range m.splits {
		_ = split.Data.Close()
	}
	for _, data := range m.training {
		_ = data.Close()
	}
	if m.engine != nil {
		m.engine.Close()
	}
}

// schedule returns the timetable that the experiment sets for its run.
func (e *Experiment) schedule() (trainer.Schedule, error) {
	t, err := e.task()
	if err != nil {
		return trainer.Schedule{}, err
	}
	train := t.TaskBase().Train
	if train == nil {
		return trainer.Schedule{}, t.TaskBase().Errorf("train", "is None; to train, set it to a Train(...)")
	}
	s := trainer.Schedule{
		SummaryIntervalSteps: train.SummaryIntervalSteps,
		SaveIntervalSteps:    train.SaveIntervalSteps,
		SaveIntervalSeconds:  train.SaveIntervalSeconds,
		SaveMaxToKeep:        train.SaveMaxToKeep,
		EvalIntervalSteps:    t.TaskBase().Eval.IntervalSteps,
	}
	if train.MaxSteps != nil {
		s.MaxSteps = *train.MaxSteps
	}
	if train.MaxEpochs != nil {
		s.MaxEpochs = *train.MaxEpochs
	}
	return s, nil
}
