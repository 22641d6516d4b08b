package run

import (
	"context"
	"slices"
	"time"

	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/usage"
)

const pollInterval = 250 * time.Millisecond

// EvalOptions configures the evaluation of a run.
type EvalOptions struct {
	model.RunOptions
	Split string // "" for all but those that train; in a MultiTask, "task/split", or that split of each task
	Best  bool   // use the checkpoint that train.keep_best chose, not the newest
	Watch bool   // go on to each new checkpoint, until the run has finished
}

// Evaluate measures a checkpoint of the experiment's run, or with no run its published
// weights, and gives emit a record for each split.
func Evaluate(ctx context.Context, c model.Config, opts EvalOptions, emit func(summary.Record) error) error {
	if err := model.CheckOptions(opts.RunOptions); err != nil {
		return err
	}
	if opts.Best && opts.Watch {
		return usage.Errorf("--best cannot be used with --watch")
	}
	job := &evalJob{opts: opts, emit: emit, began: time.Now()}
	defer job.close()
	if err := job.prepare(c); err != nil {
		return err
	}
	if alone, err := job.model.StandsAlone(opts.Logdir); err != nil {
		return err
	} else if alone && !opts.Best && !opts.Watch {
		return job.reportUntrained(ctx)
	}
	dir, err := c.FindRun(opts.Logdir)
	if err != nil {
		return err
	}
	if opts.Watch {
		return job.watch(ctx, dir)
	}
	weights, err := model.OpenCheckpoint(dir, opts.Best, opts.Log)
	if err != nil {
		return err
	}
	if !opts.Best {
		model.NoteTestedStep(dir, weights.Step, opts.Log)
	}
	_, err = job.report(ctx, dir, weights)
	return err
}

// An evaluator measures checkpoints on some splits. It plans no training.
type evaluator struct {
	engine   *model.Engine // nil until it is opened
	data     data
	schedule *trainer.Schedule // says when to decode; nil for always
	opened   *model.Model      // that of the engine
	// introduce says, before the first results, what sets them apart from those of whole, held-out splits.
	introduce func(rundir.Dir) error
}

func (v *evaluator) open(m *model.Model, splits []model.Split, opts model.RunOptions) (err error) {
	if v.engine, err = m.EvaluationEngine(opts, splits); err != nil {
		return err
	}
	v.opened = m
	v.introduce = func(dir rundir.Dir) error {
		record, err := model.SamplesOf(dir)
		if err != nil {
			return err
		}
		counts, findings, err := v.data.overlap(m, record, string(dir))
		v.data.logOverlap(counts)
		logAll(opts.Log, append(v.data.warnings(m), findings...))
		return err
	}
	return v.data.openSplits(m, splits, coordinator.Coordinator{})
}

func (v *evaluator) close() {
	v.data.close()
	if v.engine != nil {
		v.engine.Close()
	}
}

// measure gives emit a record of a checkpoint of dir for each split.
func (v *evaluator) measure(ctx context.Context, dir rundir.Dir, weights *checkpoint.File, emit func(summary.Record) error) error {
	whole, err := v.opened.Complete(dir, weights)
	if err != nil {
		return err
	}
	defer whole.ClosePublished()
	if err := v.engine.UseWeights(whole); err != nil {
		return model.NameMisfit(dir.CheckpointPath(weights.Step), err)
	}
	if v.introduce != nil {
		if err := v.introduce(dir); err != nil {
			return err
		}
		v.introduce = nil
	}
	return v.measureAt(ctx, weights.State, emit)
}

// measureAt gives emit a record for each split, of the weights that the engine has.
func (v *evaluator) measureAt(ctx context.Context, at checkpoint.State, emit func(summary.Record) error) error {
	for _, split := range v.data.splits {
		if v.schedule != nil {
			split = split.At(at.Step, v.schedule.Finished(at))
		}
		r, err := split.Evaluate(ctx, v.engine.Engine, at)
		if err == nil {
			err = emit(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// An evalJob is one call of [Evaluate].
type evalJob struct {
	evaluator
	opts   EvalOptions
	emit   func(summary.Record) error
	began  time.Time
	model  *model.Model
	splits []model.Split
	ending ending // of the run, once a checkpoint was evaluated
}

// prepare does all that needs no run, so that a mistake shows before any wait for one.
func (j *evalJob) prepare(c model.Config) (err error) {
	if j.splits, err = c.FindSplits(j.opts.Split); err != nil {
		return err
	}
	if j.model, err = c.Build(); err != nil {
		return err
	}
	if j.opts.Watch && j.opts.Split == "" && len(j.splits) > 0 {
		if j.splits = c.PeriodicSplits(); len(j.splits) == 0 {
			return usage.Errorf("--watch leaves out eval.final_splits, and there is no other split; name one with --split")
		}
	}
	switch {
	case len(j.splits) == 0:
		return usage.Errorf("the experiment has only a train split; add another to input, or use --split train")
	case !j.model.NeedsAssets():
		return j.start(j.model)
	case !j.opts.Watch:
		return nil
	}
	// The engine that is kept must await the run's assets, and so must the data.
	trial, err := j.model.EvaluationEngine(j.opts.RunOptions, j.splits)
	if err == nil {
		trial.Close()
	}
	return err
}

func (j *evalJob) start(m *model.Model) error {
	err := j.open(m, j.splits, j.opts.RunOptions)
	if err == nil {
		j.engine.Announce("evaluating", j.opts.RunOptions)
	}
	return err
}

func (j *evalJob) watch(ctx context.Context, dir rundir.Dir) error {
	var seen []int
	evaluated, told := -1, false
	usage.Logf(j.opts.Log, "waiting for checkpoints in %s", dir)
	for {
		unattended := dir.Unattended() // first, so that what follows is all that the trainer left
		steps, err := dir.Steps()
		if err != nil {
			return err
		}
		if slices.Equal(steps, seen) {
			if j.stoppedEarlyAt(dir, evaluated) {
				return nil
			}
			if unattended && !told {
				usage.Logf(j.opts.Log, "warning: %s has not finished, but no trainer is running there; waiting until lingo train resumes it", dir)
			}
			told = unattended
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(pollInterval):
				continue
			}
		}
		seen = steps
		c, err := model.Newest(dir, j.opts.Log)
		if err != nil {
			return err
		}
		if c == nil || c.Step == evaluated {
			c.Close()
			continue
		}
		evaluated = c.Step
		if final, err := j.report(ctx, dir, c); err != nil || final {
			return err
		}
	}
}

// stoppedEarlyAt reads the step's checkpoint anew, since it may get its results after it was evaluated here.
func (j *evalJob) stoppedEarlyAt(dir rundir.Dir, step int) bool {
	if j.ending.watch.EarlyStop == nil {
		return false
	}
	state, err := dir.Peek(step)
	return err == nil && j.ending.stopsEarly(dir, &state)
}

// report evaluates a checkpoint and closes it. It returns whether the run's limits end it there.
func (j *evalJob) report(ctx context.Context, dir rundir.Dir, weights *checkpoint.File) (final bool, err error) {
	defer weights.Close()
	saved, err := j.model.SavedAlike(dir, "evaluate")
	if err != nil {
		return false, err
	}
	if j.ending, err = endingOf(saved); err != nil {
		return false, err
	}
	if j.engine == nil {
		m, err := j.model.WithAssetsOf(dir)
		if err == nil {
			err = j.start(m)
		}
		if err != nil {
			return false, err
		}
	}
	// These texts may be of other settings than those of training, and the folder may be read-only.
	j.data.keepTexts(func(source string, step int, lines string) error {
		if path, err := dir.WriteDecoded(source, step, "-eval", lines); err != nil {
			usage.Logf(j.opts.Log, "warning: %v", err)
		} else {
			usage.Logf(j.opts.Log, "the texts for %s are in %s", source, path)
		}
		return nil
	})
	var results []summary.Record
	err = j.measure(ctx, dir, weights, j.collect(&results))
	if final = j.ending.schedule.Finished(weights.State); err == nil && (final || !j.opts.Watch) {
		err = trainer.CheckFinite(results)
	}
	return final, err
}

// collect returns a function that emits a record with its time, and adds it to results.
func (j *evalJob) collect(results *[]summary.Record) func(summary.Record) error {
	return func(r summary.Record) error {
		r.Elapsed = summary.Seconds(time.Since(j.began))
		*results = append(*results, r)
		return j.emit(r)
	}
}

// reportUntrained evaluates the published weights.
func (j *evalJob) reportUntrained(ctx context.Context) error {
	untrained, err := j.model.Untrained(j.opts.Log)
	if err != nil {
		return err
	}
	defer untrained.Close()
	if j.engine == nil {
		if err := j.start(untrained.Model); err != nil {
			return err
		}
	}
	if err := j.engine.UseWeights(untrained.Weights); err != nil {
		return err
	}
	logAll(j.opts.Log, j.data.warnings(untrained.Model))
	var results []summary.Record
	if err := j.measureAt(ctx, untrained.State, j.collect(&results)); err != nil {
		return err
	}
	return trainer.CheckFinite(results)
}
