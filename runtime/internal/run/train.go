// Package run trains a model and evaluates its checkpoints. A [session] opens a run,
// the same on every rank; a [folder] keeps its files, on rank 0; and package trainer
// is the loop.
package run

import (
	"context"
	"errors"
	"strings"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine/profile"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// TrainOptions configures training.
type TrainOptions struct {
	model.RunOptions
	Fresh    bool                 // start anew, in a numbered sibling of the run folder
	OnStatus func(trainer.Status) // called after every step, and around every evaluation
	OnRecord func(summary.Record) // called for every record that is logged
	// OnProfile, if set, has the steps timed op by op.
	// It is called when training ends, for whatever reason.
	OnProfile func(*profile.Profile)
	// EvalerCommand starts the evaler job, if the config has one: a program that
	// takes --logdir, --device and --threads, and calls ServeEvaler. Without it,
	// that job runs within this process.
	EvalerCommand []string
	// Pin, if set, makes this a trial of a sweep. Data other than the pin has is
	// refused, and the results are those of the best checkpoint, if one is kept.
	Pin *Pin
	// PauseFrom, unless it is 0, interrupts the run once it has been evaluated at that step or a later one.
	PauseFrom int
}

// Train starts or resumes the experiment's run, and takes it to its end.
func Train(ctx context.Context, c model.Config, opts TrainOptions) (results []summary.Record, err error) {
	s := newSession(c, opts)
	defer func() { err = errors.Join(err, s.close()) }()
	t, cause := s.open()
	if cause != nil {
		err = s.ranks.Lead(func() (err error) {
			results, err = s.folder.resultsDespite(cause)
			return err
		})
		return results, err
	}
	if results, err = s.run(ctx, t); err == nil {
		results, err = s.end(ctx, t, results)
	}
	if err != nil && s.ranks.Leads() && ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		s.recordFailure(err.Error())
	}
	if opts.OnProfile != nil {
		opts.OnProfile(s.engine.Profile())
	}
	if trainer.Diverged(err) {
		err = s.explainDivergence(err, t.State())
	}
	return results, err
}

// recordFailure stores the first line of each message, since the rest is advice.
func (s *session) recordFailure(messages ...string) {
	var lines []string
	for _, message := range messages {
		first, _, _ := strings.Cut(message, "\n")
		lines = append(lines, first)
	}
	_ = s.folder.RecordFailure(strings.Join(lines, "; ")) // on a disk that takes nothing, the run shows as stopped
}

// scheduleOf returns the timetable that a model sets for its run.
func scheduleOf(m *model.Model) (trainer.Schedule, error) {
	root := m.Tasks.Root
	train := root.Train
	if train == nil {
		return trainer.Schedule{}, root.Errorf("train", "is None; to train, set it to a Train(...)")
	}
	s := trainer.Schedule{
		SummaryIntervalSteps: train.SummaryIntervalSteps,
		SaveIntervalSteps:    train.SaveIntervalSteps,
		SaveIntervalSeconds:  train.SaveIntervalSeconds,
		SaveMaxToKeep:        train.SaveMaxToKeep,
		EvalIntervalSteps:    root.Eval.IntervalSteps,
	}
	for _, t := range m.Tasks.Members {
		if d := t.TaskBase().Eval.Decoder; d != nil && d.IntervalSteps != nil {
			s.DecodeIntervalSteps = append(s.DecodeIntervalSteps, *d.IntervalSteps)
		}
	}
	if train.MaxSteps != nil {
		s.MaxSteps = *train.MaxSteps
	}
	if train.MaxEpochs != nil {
		s.MaxEpochs = *train.MaxEpochs
	}
	return s, nil
}
