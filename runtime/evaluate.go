package runtime

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

const pollInterval = 250 * time.Millisecond

// EvalOptions configures [Experiment.Evaluate].
type EvalOptions struct {
	RunOptions
	Split string // "" for all but those that train; in a MultiTask, "task/split", or that split of each task
	Best  bool   // use the checkpoint that train.keep_best chose, not the newest
	Watch bool   // go on to each new checkpoint, until the run has finished
}

// Evaluate measures the newest checkpoint of the experiment's run, and gives
// emit a record for each split. It neither locks the run folder nor changes it.
// A last loss that is not finite is emitted, and is then an error.
func (e *Experiment) Evaluate(ctx context.Context, opts EvalOptions, emit func(Record) error) error {
	if err := opts.validate(); err != nil {
		return err
	}
	if opts.Best && opts.Watch {
		return usagef("--best cannot be used with --watch")
	}
	v := &evaluator{experiment: e, opts: opts, emit: emit, began: time.Now()}
	defer v.model.close()
	if err := v.prepare(); err != nil {
		return err
	}
	dir, err := e.findRun(opts.Logdir)
	if err != nil {
		return err
	}
	if opts.Watch {
		return v.watch(ctx, dir)
	}
	c, err := requireCheckpoint(dir, opts.Best, opts.Log)
	if err != nil {
		return err
	}
	_, err = v.evaluate(ctx, dir, c)
	return err
}

// findRun returns the folder in which to look for the experiment's checkpoints.
func (e *Experiment) findRun(logdir string) (rundir.Dir, error) {
	dir := e.runDir(logdir)
	if _, err := hasRun(dir); err != nil || logdir != "" || e.run != "" {
		return dir, err
	}
	return e.nearestRun(dir)
}

// nearestRun returns own, unless that has no run and another run of the same
// name was trained as e would be, and only evaluated otherwise.
func (e *Experiment) nearestRun(own rundir.Dir) (rundir.Dir, error) {
	named := rundir.Named(e.Params.Name())
	if slices.Contains(named, own) {
		return own, nil
	}
	alike := slices.DeleteFunc(named, func(dir rundir.Dir) bool {
		saved, err := trained(dir)
		return err != nil || !within(params.Diff(saved.Minimal(), e.Minimal()), reachEvaluation) ||
			dir != saved.defaultDir() // such as a sibling from --fresh
	})
	switch len(alike) {
	case 0:
		return own, nil
	case 1:
		return alike[0], nil
	}
	var list strings.Builder
	for _, dir := range alike {
		fmt.Fprintf(&list, "\n  %s", dir)
	}
	return "", usagef("%d runs were trained with this config:%s\nname one with --logdir", len(alike), &list)
}

type evaluator struct {
	experiment *Experiment
	opts       EvalOptions
	emit       func(Record) error
	began      time.Time
	splits     []splitID
	model      model
	ending     trainer.Watch // of the run, once a checkpoint was evaluated
}

// prepare does all that needs no run, so that a mistake shows before any wait for one.
func (v *evaluator) prepare() error {
	e := v.experiment
	v.splits = e.evaluatedSplits()
	if v.opts.Split != "" {
		var err error
		if v.splits, err = e.findSplits(v.opts.Split); err != nil {
			return err
		}
	}
	t, err := e.task()
	if err != nil {
		return err
	}
	if len(v.splits) == 0 {
		return usagef("the experiment has only a train split; add another to input, or use --split train")
	}
	if learnsFromData(t) { // its model and its data await the run's vocabulary or facts
		_, err := e.Check()
		return err
	}
	return v.loadFor(e)
}

// load makes the model, unless there is one already.
func (v *evaluator) load(dir rundir.Dir) error {
	if v.model.engine != nil {
		return nil
	}
	e, err := v.experiment.withVocabularyOf(dir)
	if err != nil {
		return err
	}
	return v.loadFor(e)
}

func (v *evaluator) loadFor(e *Experiment) error {
	if err := v.model.load(e, v.opts.RunOptions, v.splits, false); err != nil {
		return err
	}
	v.model.announce("evaluating", v.opts.RunOptions)
	return nil
}

func (v *evaluator) watch(ctx context.Context, dir rundir.Dir) error {
	var seen []int
	evaluated := -1
	logf(v.opts.Log, "waiting for checkpoints in %s", dir)
	for {
		steps, err := dir.Steps()
		if err != nil {
			return err
		}
		if slices.Equal(steps, seen) {
			if stopped, err := stoppedAt(v.ending, dir, evaluated); err != nil || stopped {
				return err
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(pollInterval):
				continue
			}
		}
		seen = steps
		c, err := newest(dir, v.opts.Log)
		if err != nil {
			return err
		}
		if c != nil && c.Step != evaluated {
			evaluated = c.Step
			if final, err := v.evaluate(ctx, dir, c); err != nil || final {
				return err
			}
		}
	}
}

// evaluate measures c on every split, and reports whether the run ends with it.
func (v *evaluator) evaluate(ctx context.Context, dir rundir.Dir, c *checkpoint.Checkpoint) (final bool, err error) {
	saved, err := v.experiment.trainedAlike(dir, "evaluate")
	if err != nil {
		return false, err
	}
	schedule, err := saved.schedule()
	if err != nil {
		return false, err
	}
	if v.ending, err = saved.watchIn(dir); err != nil {
		return false, err
	}
	if err := v.load(dir); err != nil {
		return false, err
	}
	if err := v.model.restore(dir, c); err != nil {
		return false, err
	}
	var results []Record
	for _, split := range v.model.splits {
		r, err := split.Evaluate(ctx, v.model.engine, c.State)
		if err != nil {
			return false, err
		}
		r.Elapsed = summary.Seconds(time.Since(v.began))
		if err := v.emit(r); err != nil {
			return false, err
		}
		results = append(results, r)
	}
	if final = schedule.Finished(c.State); final || !v.opts.Watch {
		err = trainer.CheckFinite(results)
	}
	return final, err
}
