package model

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/model/published"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// Trained is a model with its assets and its stored weights. It must be closed.
type Trained struct {
	*Model
	Weights engine.Weights
	State   checkpoint.State // how far training had come
	Path    string           // of the file that has the weights
	NewHead []string         // the variables of an output layer that is neither published nor trained

	close func() // nil for a bundle, which stays open for as long as its config is in use
}

// Trained finds the weights of the model's bundle, or the newest or best checkpoint
// of its run, or with no run its published weights. The verb says what the model is refused if it does not fit that run.
func (m *Model) Trained(opts RunOptions, best bool, verb string) (*Trained, error) {
	if m.Bundle != nil {
		if best || opts.Logdir != "" {
			return nil, usage.Errorf("%s has one set of weights, so --best and --logdir have no effect; give them to export", m.Files[0])
		}
		return &Trained{Model: m, Weights: m.Bundle.Weights, State: m.Bundle.Weights.State, Path: m.Files[0]}, nil
	}
	if m.AsPublished && (best || opts.Logdir != "") {
		return nil, usage.Errorf("%s has one set of weights, so --best and --logdir have no effect", m.Files[0])
	}
	if alone, err := m.StandsAlone(opts.Logdir); err != nil {
		return nil, err
	} else if alone && !best {
		t, err := m.Untrained(opts.Log)
		if err == nil && len(t.NewHead) > 0 {
			t.Close()
			return nil, usage.Errorf("the output layer (%s) is new, and there is no run that has trained it; train first, or name the run with --logdir", published.List(t.NewHead))
		}
		return t, err
	}
	dir, err := m.FindRun(opts.Logdir)
	if err != nil {
		return nil, err
	}
	weights, err := OpenCheckpoint(dir, best, opts.Log)
	if err != nil {
		return nil, err
	}
	if !best {
		NoteTestedStep(dir, weights.Step, opts.Log)
	}
	if _, err = m.SavedAlike(dir, verb); err == nil {
		m, err = m.WithAssetsOf(dir)
	}
	var whole *Completed
	if err == nil {
		whole, err = m.Complete(dir, weights)
	}
	if err != nil {
		weights.Close()
		return nil, err
	}
	return &Trained{Model: m, Weights: whole, State: weights.State, Path: dir.CheckpointPath(weights.Step), close: whole.Close}, nil
}

// TrainedOrFirst is [Model.Trained] or, if no run is named and none has a checkpoint, the model as a run would start it.
// Its Weights then lack the variables that a run initialises.
func (m *Model) TrainedOrFirst(opts RunOptions, best bool, verb string) (*Trained, error) {
	dir, err := m.FindRun(opts.Logdir)
	if err != nil {
		return nil, err
	}
	steps, _ := dir.Steps() // a folder that is absent has none
	if len(steps) > 0 || best || opts.Logdir != "" || m.Bundle != nil || m.AsPublished {
		return m.Trained(opts, best, verb)
	}
	if m, err = m.Fit(); err != nil {
		return nil, err
	}
	start, err := m.OpenStart(opts.Log)
	if err != nil {
		return nil, err
	}
	usage.Logf(opts.Log, "there is no checkpoint in %s, so these are the weights that a run would start from", dir)
	return &Trained{Model: m, Weights: start, close: start.Close}, nil
}

// Progress returns how far training had come for the named task.
func (t *Trained) Progress(task string) engine.Progress {
	return t.Tasks.Progress(&t.State, task)
}

// Close closes the files of the weights.
func (t *Trained) Close() {
	if t.close != nil {
		t.close()
	}
}

// Select returns a checkpoint of some of the weights, which reads them as it is written.
// It is for use outside the run, so it leaves out what ties the weights to that.
func (t *Trained) Select(names []string) *checkpoint.Checkpoint {
	c := &checkpoint.Checkpoint{State: t.State, Fetch: func(name string) ([]float32, error) { return engine.Values(t.Weights, name) }}
	c.Files, c.Results, c.Omitted = nil, nil, 0
	for _, name := range names {
		shape, _ := t.Weights.Shape(name)
		c.Tensors = append(c.Tensors, checkpoint.Tensor{Name: name, Shape: shape})
	}
	return c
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

// Newest opens a run's newest sound checkpoint, if it has one, and warns of later ones that are damaged or gone.
func Newest(dir rundir.Dir, log io.Writer) (*checkpoint.File, error) {
	if info, err := dir.Info(); err == nil && info.Final != nil {
		if steps, err := dir.Steps(); err == nil && !slices.Contains(steps, info.Final.Step) {
			usage.Logf(log, "warning: %s, with which the run ended, is missing; passing over it", dir.CheckpointPath(info.Final.Step))
		}
	}
	return dir.Newest(func(damage error) { usage.Logf(log, "warning: %v; passing over it", damage) })
}

// OpenCheckpoint opens the newest checkpoint of a run, or its best.
func OpenCheckpoint(dir rundir.Dir, best bool, log io.Writer) (*checkpoint.File, error) {
	newest, err := Newest(dir, log)
	if err == nil && newest == nil {
		err = noCheckpoint(dir)
	}
	if err != nil || !best {
		return newest, err
	}
	newest.Close()
	return openBest(dir, &newest.State, log)
}

// noCheckpoint says why a run has none that can be opened.
func noCheckpoint(dir rundir.Dir) error {
	if steps, _ := dir.Steps(); len(steps) > 0 {
		return fmt.Errorf("there is no checkpoint in %s that is not damaged; restore one, or train again with --fresh", dir)
	}
	if info, err := dir.Info(); err == nil && info.Failure != "" {
		return fmt.Errorf("there is no checkpoint in %s, since the run failed before it saved one", dir)
	}
	return fmt.Errorf("there is no checkpoint in %s; train first, or name the run with --logdir", dir)
}

// NoteTestedStep says so if a run's final splits were evaluated on another checkpoint than its newest.
func NoteTestedStep(dir rundir.Dir, newest int, log io.Writer) {
	if info, err := dir.Info(); err == nil && info.Final != nil && len(info.Final.Tested) > 0 && info.Final.Tested[0].Step != newest {
		usage.Logf(log, "note: this uses the newest checkpoint of %s, at step %d; the run's results are from step %d, which --best uses", dir, newest, info.Final.Tested[0].Step)
	}
}

func openBest(dir rundir.Dir, newest *checkpoint.State, log io.Writer) (*checkpoint.File, error) {
	saved, err := Saved(dir)
	if err != nil {
		return nil, err
	}
	m, err := saved.Build()
	if err != nil {
		return nil, err
	}
	w := m.Watch()
	if w.Best == nil {
		return nil, usage.Errorf("%s has no best checkpoint, since it was trained without train.keep_best", dir)
	}
	results, err := dir.Results(newest)
	if err != nil {
		return nil, err
	}
	w.Replay(results)
	_, weights, err := BestKept(dir, w.Best, log)
	if err == nil && weights == nil {
		return nil, fmt.Errorf("%s has no best checkpoint yet: none of its checkpoints has a logged %s", dir, w.Best)
	}
	return weights, err
}

// BestKept is [BestSound], and warns if a better result has no sound checkpoint.
func BestKept(dir rundir.Dir, followed *history.MetricHistory, log io.Writer) (history.Result, *checkpoint.File, error) {
	kept, weights, err := BestSound(dir, followed, func(int, error) error { return nil })
	if best := followed.Best(); err == nil && best.Step != kept.Step {
		usage.Logf(log, "warning: the best %s was %.6g, but %s is damaged or gone; going by the checkpoints that are left", followed, best.Value, dir.CheckpointPath(best.Step))
	}
	return kept, weights, err
}

// BestSound returns the best of a history's results that has a sound checkpoint, and opens that,
// if there is one. It tells damaged about each one that it has to pass over.
func BestSound(dir rundir.Dir, followed *history.MetricHistory, damaged func(step int, damage error) error) (history.Result, *checkpoint.File, error) {
	steps, err := dir.Steps()
	for err == nil {
		best := followed.BestAmong(steps)
		if best.Step == 0 {
			break
		}
		weights, damage := dir.Sound(best.Step)
		if !errors.Is(damage, checkpoint.ErrDamaged) {
			return best, weights, damage
		}
		steps, err = slices.DeleteFunc(steps, func(step int) bool { return step == best.Step }), damaged(best.Step, damage)
	}
	return history.Result{}, nil, err
}
