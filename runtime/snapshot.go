package runtime

import (
	"context"
	"errors"
	"slices"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// A Snapshot is what a run folder holds at one moment.
type Snapshot struct {
	// Experiment is what the run was trained with.
	Experiment *Experiment
	// Records are those of metrics.jsonl.
	Records []Record
	// Checkpoints are the steps that have one, in ascending order.
	Checkpoints []int
}

// ReadSnapshot reads a run, which may be training. It reads no data and no weights.
func ReadSnapshot(folder string) (*Snapshot, error) {
	dir := rundir.Dir(folder)
	if started, err := hasRun(dir); err != nil {
		return nil, err
	} else if !started {
		return nil, usagef("there is no run in %s; give a folder that lingo train made", dir)
	}
	e, err := trained(dir)
	if err != nil {
		return nil, err
	}
	// Without a vocabulary only some sizes are unknown, and Confusions says what is amiss.
	if learned, err := e.withVocabularyOf(dir); err == nil {
		e = learned
	}
	records, errRecords := dir.Records()
	steps, errSteps := dir.Steps()
	return &Snapshot{e, records, steps}, errors.Join(errRecords, errSteps)
}

// An Outcome has the Label of a sample, and the class that was Predicted for it.
type Outcome = trainer.Outcome

// A Confusion is how a classifier's checkpoint sorts the samples of one split.
type Confusion struct {
	Split   string // as [Record.Source] spells it
	Step    int
	Classes int
	Names   []string // of the classes, if the input knows them
	Counts  map[Outcome]int
}

// ConfusionOptions configures [Snapshot.Confusions].
type ConfusionOptions struct {
	Split   string // as in [EvalOptions]
	Best    bool   // likewise
	Threads int
}

// Confusions classifies each evaluated split of each task that is a classifier,
// on the CPU. It returns none if there is no such split.
func (s *Snapshot) Confusions(ctx context.Context, opts ConfusionOptions) ([]Confusion, error) {
	run := RunOptions{Device: DeviceCPU, Threads: opts.Threads}
	if err := run.validate(); err != nil {
		return nil, err
	}
	splits, err := s.Experiment.classifiedSplits(opts.Split)
	if err != nil || len(splits) == 0 {
		return nil, err
	}
	e, dir, c, err := s.Experiment.findCheckpoint(run, opts.Best, "evaluate")
	if err != nil {
		return nil, err
	}
	var m model
	defer m.close()
	if err := m.load(e, run, splits, false); err != nil {
		return nil, err
	}
	if err := m.restore(dir, c); err != nil {
		return nil, err
	}
	var all []Confusion
	for _, split := range m.splits {
		counts, err := split.Outcomes(ctx, m.engine, c.State)
		if err != nil {
			return nil, err
		}
		member := m.engine.Tasks().Member(split.Task)
		all = append(all, Confusion{split.Source(), c.Step, member.InputLimits().NumClasses, classNames(member), counts})
	}
	return all, nil
}

// classifiedSplits returns the classifiers' splits of that name or, for "", all that are evaluated.
func (e *Experiment) classifiedSplits(name string) ([]splitID, error) {
	t, err := e.task()
	if err != nil {
		return nil, err
	}
	splits := e.evaluatedSplits()
	if name != "" {
		if splits, err = e.findSplits(name); err != nil {
			return nil, err
		}
	}
	tasks := multitask.Of(t)
	return slices.DeleteFunc(splits, func(id splitID) bool { return tasks.Member(id.task).InputLimits().NumClasses == 0 }), nil
}
