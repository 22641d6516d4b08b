package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// A folder is a run's files, as the process that trains it keeps them. It decides
// whether and where the run goes on, and knows nothing of ranks.
type folder struct {
	*rundir.Writer // nil until the folder is taken
	opts           TrainOptions
	model          *model.Model
	weights        storedWeights // what the engine starts from, until it has them

	// Of a run that has a checkpoint:
	newest   *checkpoint.File // until weights has it
	saved    *model.Config    // what it was trained with
	from     checkpoint.State
	changes  model.Changes      // to the config since then
	newData  []model.Split      // those whose content has changed since then
	finished bool               // already
	results  checkpoint.Results // those up to the checkpoint that still hold, if the model follows any

	warm    []string      // what the warm starts of a new run did, to be said once it begins
	overlap params.Errors // likewise, what there is to say of evaluated samples that train the run
	samples []byte        // the content of its [rundir.SamplesFile], unless the folder has that
	hashes  []byte        // that of a new run's [model.PretrainedFile], if it has one
}

// storedWeights are a checkpoint, or what a new run starts from.
type storedWeights interface {
	engine.Weights
	// AsPublished returns those of the variables that have their published values.
	AsPublished(variables []string) ([]string, error)
	Close()
}

func (f *folder) closeWeights() {
	if f.weights != nil {
		f.weights.Close()
		f.weights = nil
	}
}

func (f *folder) close() error {
	f.closeWeights()
	f.newest.Close()
	if f.Writer == nil {
		return nil
	}
	return f.Close()
}

// open finds where the run of m goes on, and gives m its assets. An old folder is taken
// now, so that a refusal costs no memory. A new one is made last, by admit, so that a
// mistake leaves none behind.
func (f *folder) open(m *model.Model) error {
	dir := m.RunDir(f.opts.Logdir)
	started, err := f.continues(dir)
	if err == nil && started {
		err = f.reopen(dir, m.Config)
	}
	if err != nil {
		return err
	}
	if err := m.CheckRun(); err != nil {
		return err
	}
	// A checkpoint's ids mean what the run's assets say, so only a run without one fits them.
	if f.saved != nil {
		f.model, err = m.WithAssetsOf(dir)
	} else {
		f.model, err = m.Fit()
	}
	return err
}

// continues reports whether dir has a run to go on with.
func (f *folder) continues(dir rundir.Dir) (bool, error) {
	started, err := model.HasRun(dir)
	if !f.opts.Fresh {
		return started, err
	}
	if f.opts.Logdir != "" && errors.Is(err, rundir.ErrForeign) {
		return false, err // its siblings are no place for a run either
	}
	return false, nil
}

// reopen locks the folder of a run that was started, and opens its newest checkpoint, if it has one.
func (f *folder) reopen(dir rundir.Dir, c model.Config) (err error) {
	if f.Writer, err = dir.Acquire(); err != nil {
		return err
	}
	newest, err := model.Newest(dir, f.opts.Log)
	if err != nil || newest == nil {
		return err
	}
	f.newest, f.from = newest, newest.State
	saved, err := model.Saved(dir)
	if err != nil {
		return err
	}
	if f.saved, f.changes = &saved, c.ChangesSince(saved); !f.changes.Within(model.Resumable) {
		return usage.Errorf("cannot resume %s with this config:%s\nundo what is refused, or start another run with --fresh",
			dir, f.changes.List(model.Resumable))
	}
	return nil
}

// admit makes the last checks, which need the engine and the fingerprints of the data.
func (f *folder) admit(e *engine.Engine, fingerprints map[model.Split]string) error {
	read := contentsOf(fingerprints)
	if err := f.opts.Pin.check(f.model, read); err != nil {
		return err
	}
	if f.saved == nil {
		return f.create(read)
	}
	if err := f.compareData(fingerprints); err != nil {
		return err
	}
	if err := f.replayWatch(); err != nil {
		return err
	}
	whole, err := f.model.Complete(f.Dir, f.newest)
	if err != nil {
		return err
	}
	f.weights, f.newest = whole, nil
	if err := e.CheckState(f.weights); err != nil {
		return model.Misfit(f.CheckpointPath(f.from.Step), err)
	}
	schedule, err := scheduleOf(f.model)
	f.finished = schedule.Finished(f.from) || f.model.Watch().StopsAt(f.from.Step)
	return err
}

// create opens the first weights of a new run, and takes its folder.
func (f *folder) create(read contents) error {
	start, err := f.model.OpenStart(f.opts.Log)
	if err != nil {
		return err
	}
	f.weights, f.warm, f.hashes = start, start.Report, start.Hashes
	if err := f.opts.Pin.check(f.model, read.withStart(f.model, start)); err != nil {
		return err
	}
	switch dir := f.model.RunDir(f.opts.Logdir); {
	case f.Writer != nil: // it was started, and has no sound checkpoint
		return nil
	case f.opts.Fresh:
		f.Writer, err = dir.AcquireFresh()
		return err
	default:
		if f.Writer, err = dir.Acquire(); err != nil {
			return err
		}
	}
	steps, err := f.Steps()
	if len(steps) > 0 {
		return fmt.Errorf("another trainer has used %s since this one began; run the same command again to go on from there", f.Dir)
	}
	return err
}

// compareData notes the splits whose content has changed, and refuses any that trains.
func (f *folder) compareData(fingerprints map[model.Split]string) error {
	info, err := f.Info()
	if err != nil {
		return err
	}
	for _, split := range f.model.Splits() {
		then, now := info.Fingerprints[split.String()], fingerprints[split]
		if then == "" || now == "" || then == now {
			continue
		}
		if split.Name == task.TrainSplit {
			return usage.Errorf("cannot resume %s: the content of %s is not what it was trained on (%s -> %s)\n"+
				"restore that data, or start another run with --fresh", f.Dir, split.InputPath(""), then, now)
		}
		f.newData = append(f.newData, split)
	}
	return nil
}

// replayWatch gives the model's histories the results up to the checkpoint. It
// refuses changes after which those could not be compared with the ones to come.
func (f *folder) replayWatch() error {
	watch := f.model.Watch()
	if len(watch.Histories) == 0 {
		return nil
	}
	results, err := f.Results(&f.from)
	if err != nil {
		return err
	}
	for _, h := range watch.Histories {
		split := model.Split{Task: h.Task, Name: h.Split}
		logged := slices.ContainsFunc(results, func(r summary.Record) bool { return splitOf(r) == split && r.Step < f.from.Step })
		if logged && (f.changes.Remeasure(split) || slices.Contains(f.newData, split)) {
			return usage.Errorf("cannot resume %s: %s follows %s, whose data or sample count has changed, so its results could not be compared\n"+
				"undo that, follow a split of a new name, or start another run with --fresh", f.Dir, h.Path(), split)
		}
	}
	f.results = slices.DeleteFunc(results, f.stale)
	watch.Replay(f.results)
	return nil
}

// stale reports whether r is an evaluation of the checkpoint that must be made anew.
func (f *folder) stale(r summary.Record) bool {
	return r.Step == f.from.Step && r.Mode == summary.Eval && (f.changes.Outdate(splitOf(r)) || slices.Contains(f.newData, splitOf(r)))
}

func splitOf(r summary.Record) model.Split { return model.Split{Task: r.Task, Name: r.Split} }
