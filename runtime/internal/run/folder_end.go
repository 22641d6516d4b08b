package run

import (
	"errors"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// reportEnd says what the watch made of a run that has these final results.
func (f *folder) reportEnd(results []summary.Record) error {
	watch := f.model.Watch()
	if len(results) > 0 && !f.finished && watch.StopsAt(results[0].Step) {
		f.sayStoppedEarly(results[0].Step)
	}
	if watch.Best == nil {
		return nil
	}
	steps, err := f.Steps()
	if best := watch.Best.BestAmong(steps); best.Step > 0 {
		f.logf("the best %s is %.6g, in %s", watch.Best, best.Value, f.CheckpointPath(best.Step))
	}
	return err
}

func (f *folder) sayStoppedEarly(step int) {
	f.logf("%s stopped early at step %d: %s; widen train.early_stop.window to continue it", f.Dir, step, f.model.Watch().EarlyStop.Reason())
}

// resultsDespite returns the logged results of a finished, unchanged run that
// only its data keeps from opening. Otherwise it returns cause.
func (f *folder) resultsDespite(cause error) ([]summary.Record, error) {
	fault, ok := errors.AsType[*params.Error](cause)
	if !ok || !model.IsInput(fault.Path) || f.saved == nil || len(f.changes) > 0 {
		return nil, cause
	}
	if end, err := endingOf(*f.saved, f.Dir); err != nil || !end.reached(f.from) {
		return nil, cause
	}
	log, err := f.Retain(func(summary.Record) bool { return true })
	if err != nil {
		return nil, errors.Join(cause, err)
	}
	results := resultsAt(f.from.Step, log, f.saved.EvaluatedSplits())
	if len(results) == 0 {
		return nil, cause
	}
	f.logf("warning: %s: %s", fault.Path, fault.Msg)
	f.logf("%s finished at step %d; these are the results that it logged", f.Dir, f.from.Step)
	return results, trainer.CheckFinite(results)
}

// resultsAt returns a step's record of each split or, without splits, all of its
// records. It returns none if one is missing.
func resultsAt(step int, log []summary.Record, splits []model.Split) (results []summary.Record) {
	log = slices.DeleteFunc(log, func(r summary.Record) bool { return r.Step != step })
	if len(splits) == 0 {
		return log
	}
	for _, split := range splits {
		i := slices.IndexFunc(log, func(r summary.Record) bool { return splitOf(r) == split })
		if i < 0 {
			return nil
		}
		results = append(results, log[i])
	}
	return results
}

// An ending is what ends a run: its limits, and early stopping on the results that it has logged.
type ending struct {
	schedule trainer.Schedule
	watch    history.Watch
}

func endingOf(saved model.Config, dir rundir.Dir) (end ending, err error) {
	m, err := saved.Build()
	if err != nil {
		return end, err
	}
	if end.schedule, err = scheduleOf(m); err != nil {
		return end, err
	}
	end.watch, err = m.WatchIn(dir)
	return end, err
}

func (e ending) reached(at checkpoint.State) bool {
	return e.schedule.Finished(at) || e.watch.StopsAt(at.Step)
}

// stoppedAt reports whether the log in dir now shows that early stopping ended the run
// at step. The checkpoint of that step may be older than the result that did so.
func (e ending) stoppedAt(dir rundir.Dir, step int) (bool, error) {
	if e.watch.EarlyStop == nil {
		return false, nil
	}
	log, err := dir.Records()
	e.watch.Replay(log)
	return e.watch.StopsAt(step), err
}
