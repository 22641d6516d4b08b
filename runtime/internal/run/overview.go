package run

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// A State says whether a run is under way, or else how it ended.
type State string

// The states of a run.
const (
	Running  State = "running"
	Finished State = "finished" // at its limit, or by early stopping
	Stopped  State = "stopped"  // interrupted or killed
	Failed   State = "failed"
)

// An Overview is a run's state, and its results at one step.
type Overview struct {
	State   State
	Failure string // why it failed
	Dropped string // why a sweep stopped it
	Step    int
	AtBest  bool // Step is that of the best checkpoint
	// Results has the step's record of each evaluated split or, until there is one, its train records.
	Results      []summary.Record
	KeepsBest    bool              // the run has train.keep_best
	Fingerprints map[string]string // of its data, by split
	LogDamage    string            // as in [rundir.LogCache.Read]
}

// ReadOverview reads a run, which may be training. It reads no data and no weights. The
// step is that on which the final splits were evaluated; or else, with best, that of the
// best checkpoint; or else the last that has results.
func ReadOverview(dir rundir.Dir, best bool, logs rundir.LogCache) (model.Config, Overview, error) {
	unattended := dir.Unattended() // first, so that what follows is all that the trainer left
	c, err := savedConfig(dir)
	if err != nil {
		return c, Overview{}, err
	}
	end, errEnd := endingOf(c)
	info, errInfo := dir.Info()
	steps, errSteps := dir.Steps()
	log, damage, errLog := logs.Read(dir)
	if err := cmp.Or(errEnd, errInfo, errSteps, errLog); err != nil {
		return c, Overview{}, err
	}
	var newest checkpoint.State
	for _, step := range slices.Backward(steps) {
		if state, err := dir.Peek(step); err == nil {
			newest = state
			break
		}
	}
	o := Overview{State: Stopped, KeepsBest: end.watch.Best != nil, Fingerprints: info.Fingerprints, LogDamage: damage}
	switch {
	case info.Final != nil:
		o.State = Finished
	case info.Failure != "":
		o.State, o.Failure = Failed, info.Failure
	case info.Checksum == "" && (end.schedule.Finished(newest) || end.stopsEarly(dir, &newest)): // the first release recorded no end
		o.State = Finished
	case !unattended:
		o.State = Running
	default:
		o.Dropped = info.Dropped
	}

	final := cmp.Or(info.Final, &rundir.Final{})
	records := resultsAmong(c, slices.Concat(log, newest.Results, final.Results))
	switch {
	case len(final.Tested) > 0:
		o.Step, o.AtBest = final.Tested[0].Step, o.KeepsBest
	case best && o.KeepsBest:
		end.watch.Replay(records)
		o.Step = cmp.Or(end.watch.Best.BestAmong(steps).Step, end.watch.Best.Best().Step)
		o.AtBest = o.Step > 0
	}
	if o.Step == 0 && len(records) > 0 {
		o.Step = records[len(records)-1].Step
	}
	o.Results = append(resultsAt(o.Step, records, nil), final.Tested...)
	return c, o, nil
}

// resultsAmong returns the records of c's periodic splits or, if there are none, the train
// records, in the order of their steps. Of two copies of a record, the later holds.
func resultsAmong(c model.Config, all []summary.Record) (kept []summary.Record) {
	periodic := c.PeriodicSplits()
	wanted := func(r summary.Record) bool { return r.Mode == summary.Eval && slices.Contains(periodic, splitOf(r)) }
	if !slices.ContainsFunc(all, wanted) {
		wanted = func(r summary.Record) bool { return r.Mode == summary.Train }
	}
	places := map[summary.Key]int{}
	for _, r := range all {
		if i, ok := places[r.Key()]; ok {
			kept[i] = r
		} else if wanted(r) {
			places[r.Key()], kept = len(kept), append(kept, r)
		}
	}
	slices.SortStableFunc(kept, func(a, b summary.Record) int { return cmp.Compare(a.Step, b.Step) })
	return kept
}
