package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/internal/runs"
	"github.com/lingo/lingo/runtime"
)

// Halving stops the trials that are losing. Its zero value lets all of them finish.
//
// A trial keeps its limit, and is only paused at each rung. It is judged by an evaluation
// that it would have logged anyway. So neither pauses nor timing change any result.
// Trials that differ only in their seeds are judged by their mean, and go on or stop together.
type Halving struct {
	After int // the step of the first rung
	By    int // each rung keeps one trial or group in so many, and is so many times as far as the last
}

func (h Halving) check(e *runtime.Experiment, split string) error {
	if h.After > 0 && !slices.ContainsFunc(e.Splits(), func(name string) bool { return name == split && !isTrain(name) }) {
		return errors.New("--halve-after compares evaluations, but the experiment evaluates no split; give its input one")
	}
	return nil
}

// halve takes the trials from rung to rung, and returns those that are to be trained to their end.
func (r *runner) halve(ctx context.Context) []*trial {
	alive, h := r.trials, r.opts.Halving
	for step := h.After; step > 0 && len(bySeeds(alive)) > 1; step *= h.By {
		fmt.Fprintf(r.opts.Log, "training %d trials as far as step %d\n", len(alive), step)
		r.trainAll(ctx, alive, step)
		if ctx.Err() != nil {
			return nil
		}
		alive = r.judge(alive, step)
		step = min(step, maxBound/h.By)
	}
	return alive
}

// A standing is how the seeds of one group did at a rung.
type standing struct {
	then  map[*trial]rung
	seeds []*trial
	score runs.Stat
}

// A rung has a trial's result there.
type rung struct {
	result runtime.Record
	score  float64
	ended  bool // the trial has finished, with no later result
}

// judge drops the losers of the rung at a step, and returns the others. A trial
// that has failed is left out, and one that has ended by then is never dropped.
func (r *runner) judge(trials []*trial, step int) []*trial {
	var all []standing
	for _, seeds := range bySeeds(trials) {
		if s := r.standingOf(seeds, step); len(s.seeds) > 0 {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b standing) int { return r.compare(a.score.Mean, b.score.Mean) })
	keep, winners := (len(all)-1)/r.opts.Halving.By+1, map[*trial]bool{}
	for i, s := range all {
		for _, t := range s.seeds {
			if winners[t] = i < keep; !winners[t] && !s.then[t].ended {
				r.drop(t, s, i+1, len(all))
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !winners[t] })
}

// standingOf leaves out the seeds that have no result at the rung.
func (r *runner) standingOf(seeds []*trial, step int) standing {
	s := standing{then: map[*trial]rung{}}
	var scores []float64
	for _, t := range seeds {
		if t.status != paused && t.status != finished {
			continue
		}
		then := *t
		last, err := r.readRung(&then, step)
		if err != nil {
			t.status, t.fault = failed, err.Error()
			fmt.Fprintf(r.opts.Log, "%s: failed: %v\n", t.varying, err)
			continue
		}
		s.then[t] = rung{then.result, then.score, last && t.status == finished}
		s.seeds, scores = append(s.seeds, t), append(scores, then.score)
	}
	if len(scores) > 0 {
		s.score = runs.StatOf(scores)
	}
	return s
}

// drop says that a trial has lost with that standing, and notes it in its folder.
func (r *runner) drop(t *trial, s standing, rank, of int) {
	t.status, t.result, t.score = dropped, s.then[t].result, s.then[t].score
	result := fmt.Sprintf("%s %s %s at step %d", r.opts.Split, r.opts.Metric, spellScore(s.score.Mean), t.result.Step)
	if s.score.N > 1 {
		result += fmt.Sprintf(" (the mean of %d seeds)", s.score.N)
	}
	fmt.Fprintf(r.opts.Log, "%s: dropped, with %s\n", t.varying, result)
	if err := runtime.RecordDrop(t.dir, fmt.Sprintf("dropped by halving: %s ranked %d of %d", result, rank, of)); err != nil {
		fmt.Fprintf(r.opts.Log, "warning: %v\n", err)
	}
}

// readRung scores t by its first evaluation from a step on, or by its last if it ended before
// that, and reports whether no later one is logged.
func (s *Sweep) readRung(t *trial, step int) (last bool, err error) {
	snapshot, err := runtime.ReadSnapshot(t.dir)
	if err != nil {
		return false, err
	}
	records := slices.DeleteFunc(snapshot.Records, func(r runtime.Record) bool { return r.Mode != runtime.ModeEval || r.Source() != s.opts.Split })
	if len(records) == 0 {
		return false, fmt.Errorf("it has no result for %s", s.opts.Split)
	}
	i := slices.IndexFunc(records, func(r runtime.Record) bool { return r.Step >= step })
	if i < 0 {
		i = len(records) - 1
	}
	return i == len(records)-1, s.score(t, records[i])
}
