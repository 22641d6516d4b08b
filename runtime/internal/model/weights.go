package model

import (
	"errors"
	"fmt"
	"io"

	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// Trained is a model with its assets and its stored weights. It must be closed.
type Trained struct {
	*Model
	Weights *checkpoint.File
	Path    string // of the file that has them
}

// Trained finds the weights of the model's bundle, or the newest or best checkpoint
// of its run. The verb says what the model is refused if it does not fit that run.
func (m *Model) Trained(opts RunOptions, best bool, verb string) (*Trained, error) {
	if m.Bundle != nil {
		if best || opts.Logdir != "" {
			return nil, usage.Errorf("%s has one set of weights, so --best and --logdir have no effect; give them to export", m.Files[0])
		}
		return &Trained{m, m.Bundle.Weights, m.Files[0]}, nil
	}
	dir, err := m.FindRun(opts.Logdir)
	if err != nil {
		return nil, err
	}
	weights, err := OpenCheckpoint(dir, best, opts.Log)
	if err != nil {
		return nil, err
	}
	if _, err = m.SavedAlike(dir, verb); err == nil {
		m, err = m.WithAssetsOf(dir)
	}
	if err != nil {
		weights.Close()
		return nil, err
	}
	return &Trained{m, weights, dir.CheckpointPath(weights.Step)}, nil
}

// Progress returns how far training had come for the named task.
func (t *Trained) Progress(task string) engine.Progress {
	return t.Tasks.Progress(&t.Weights.State, task)
}

// Close closes the checkpoint. A bundle stays open for as long as its config is in use.
func (t *Trained) Close() {
	if t.Bundle == nil {
		t.Weights.Close()
	}
}

// Misfit returns the error for a file whose tensors are not the model's.
func Misfit(path string, cause error) error {
	return fmt.Errorf("%s does not fit the experiment: %w", path, cause)
}

// NameMisfit names the file in an error about weights that do not fit, and leaves any other alone.
func NameMisfit(path string, err error) error {
	if misfit, ok := errors.AsType[*engine.MisfitError](err); ok {
		return Misfit(path, misfit.Cause)
	}
	return err
}

// Newest opens a run's newest sound checkpoint, if it has one, and warns of damaged ones.
func Newest(dir rundir.Dir, log io.Writer) (*checkpoint.File, error) {
	return dir.Newest(func(damage error) { usage.Logf(log, "warning: %v; passing over it", damage) })
}

// OpenCheckpoint opens the newest checkpoint of a run, or its best.
func OpenCheckpoint(dir rundir.Dir, best bool, log io.Writer) (*checkpoint.File, error) {
	steps, err := dir.Steps()
	if err != nil {
		return nil, err
	}
	if best && len(steps) > 0 {
		return openBest(dir, steps)
	}
	c, err := Newest(dir, log)
	if err == nil && c == nil {
		err = fmt.Errorf("there is no checkpoint in %s; train first, or name the run with --logdir", dir)
	}
	return c, err
}

func openBest(dir rundir.Dir, steps []int) (*checkpoint.File, error) {
	saved, err := Saved(dir)
	if err != nil {
		return nil, err
	}
	m, err := saved.Build()
	if err != nil {
		return nil, err
	}
	w, err := m.WatchIn(dir)
	if err != nil {
		return nil, err
	}
	if w.Best == nil {
		return nil, usage.Errorf("%s has no best checkpoint, since it was trained without train.keep_best", dir)
	}
	step := w.Best.BestAmong(steps).Step
	if step == 0 {
		return nil, fmt.Errorf("%s has no best checkpoint yet: none of its checkpoints has a logged %s", dir, w.Best)
	}
	return dir.Checkpoint(step)
}

// WatchIn returns the model's watch, with the results that a run has logged.
func (m *Model) WatchIn(dir rundir.Dir) (history.Watch, error) {
	w := m.Watch()
	if len(w.Histories) == 0 {
		return w, nil
	}
	log, err := dir.Records()
	w.Replay(log)
	return w, err
}
