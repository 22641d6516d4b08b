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

// end stores a run's last results, says what the watch made of them, and returns those that the caller wants.
func (f *folder) end(at *checkpoint.State, last, tested []summary.Record) ([]summary.Record, error) {
	if err := f.RecordEnd(rundir.Final{Step: at.Step, Results: last, Tested: tested}); err != nil {
		return last, err
	}
	watch := f.model.Watch()
	if !f.finished && watch.StopsAt(at.Step) {
		f.sayStoppedEarly(at.Step)
	}
	if watch.Best == nil {
		return last, nil
	}
	best, weights, err := model.BestKept(f.Dir, watch.Best, f.opts.Log)
	if weights.Close(); best.Step == 0 {
		return last, err
	}
	f.logf("the best %s is %.6g, in %s", watch.Best, best.Value, f.CheckpointPath(best.Step))
	if f.opts.Pin == nil {
		return last, err
	}
	kept := resultsAt(best.Step, slices.Clone(at.Results), nil)
	for i := range kept {
		kept[i].Elapsed = last[0].Elapsed // a checkpoint holds no times
	}
	return kept, err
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
	if end, err := endingOf(*f.saved); err != nil || !end.schedule.Finished(f.from) && !end.stopsEarly(f.Dir, &f.from) {
		return nil, cause
	}
	log, err := f.mendLog()
	if err != nil {
		return nil, errors.Join(cause, err)
	}
	results := resultsAt(f.from.Step, log, f.saved.PeriodicSplits())
	if len(results) == 0 {
		return nil, cause
	}
	if results = append(results, f.tested()...); len(results) < len(f.saved.EvaluatedSplits()) {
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

// An ending is what ends a run: its limits, and early stopping on its results.
type ending struct {
	schedule trainer.Schedule
	watch    history.Watch
}

func endingOf(saved model.Config) (ending, error) {
	m, err := saved.Build()
	if err != nil {
		return ending{}, err
	}
	schedule, err := scheduleOf(m)
	return ending{schedule, m.Watch()}, err
}

// stopsEarly reports whether the run in dir is known to stop early at a checkpoint.
func (e ending) stopsEarly(dir rundir.Dir, at *checkpoint.State) bool {
	if e.watch.EarlyStop == nil {
		return false
	}
	results, err := dir.Results(at)
	e.watch.Replay(results)
	return err == nil && e.watch.StopsAt(at.Step)
}
