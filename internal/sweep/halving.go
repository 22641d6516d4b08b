package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime"
)

// Halving stops the trials that are losing. Its zero value lets all of them finish.
//
// A trial keeps its limit, and is only paused at each rung. It is judged by an evaluation
// that it would have logged anyway. So neither pauses nor timing change any result.
type Halving struct {
	After int // the step of the first rung
	By    int // each rung keeps one trial in so many, and is so many times as far as the last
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
	for step := h.After; step > 0 && len(alive) > 1; step *= h.By {
		r.trainAll(ctx, alive, step)
		if ctx.Err() != nil {
			return nil
		}
		alive = r.judge(alive, step)
		step = min(step, maxBound/h.By)
	}
	return alive
}

// judge drops the losers of the rung at a step, and returns the others. A trial
// that has failed is left out, and one that has ended by then is never dropped.
func (r *runner) judge(trials []*trial, step int) []*trial {
	type standing struct {
		trial *trial
		then  trial // as it was at the rung
		ended bool
	}
	var all []standing
	for _, t := range trials {
		if t.status != paused && t.status != finished {
			continue
		}
		s := standing{trial: t, then: *t}
		last, err := r.readRung(&s.then, step)
		if err != nil {
			t.status, t.fault = failed, err.Error()
			fmt.Fprintf(r.opts.Log, "%s: failed: %v\n", t.varying, err)
			continue
		}
		s.ended = last && t.status == finished
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b standing) int {
		if r.goal() == GoalMax {
			a, b = b, a
		}
		return cmp.Compare(a.then.score, b.then.score)
	})
	keep, losers := (len(all)-1)/r.opts.Halving.By+1, map[*trial]bool{}
	for i, s := range all {
		if t := s.trial; i >= keep {
			if losers[t] = true; !s.ended {
				r.drop(t, fmt.Sprintf("%s %s %s at step %d", r.opts.Split, r.opts.Metric, s.then.spellScore(), s.then.result.Step), i+1, len(all))
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return losers[t] || t.status != paused && t.status != finished })
}

// drop says that a trial has lost with that result, and notes it in its folder.
func (r *runner) drop(t *trial, result string, rank, of int) {
	t.status = dropped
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
