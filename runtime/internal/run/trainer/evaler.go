package trainer

import (
	"cmp"
	"context"
	"slices"

	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// A Job evaluates the store's checkpoints while training goes on, one at a time.
type Job interface {
	// Request starts on the checkpoint of a step. Await reports any failure.
	Request(step int)
	// Await returns a record of that checkpoint for each split.
	Await(ctx context.Context) ([]summary.Record, error)
}

// An Evaler has a job evaluate in the trainer's place.
//
// Each step whose evaluation is due is saved, and its results are taken in at
// the next such step, however early they were ready. Until then it is the state's
// awaited step, whose checkpoint is not pruned. So timing changes nothing.
type Evaler struct {
	Job Job // on rank 0 alone
	// MakeUpOnly leaves the trainer to evaluate, once it has what an earlier evaler owed.
	MakeUpOnly bool

	requested bool
	withheld  []summary.Record // known already, but not yet to be followed
}

// resumeEvaler leaves the watch as an unbroken run had it when it saved this
// step, and requests what it lacks of the awaited one.
func (t *Trainer) resumeEvaler() error {
	e := t.Evaler
	if e == nil {
		return nil
	}
	if !e.MakeUpOnly && !t.Watch.StopsAt(t.state.Step) {
		from := cmp.Or(t.state.Awaited, t.state.Step)
		t.Watch.Replay(slices.DeleteFunc(slices.Clone(t.state.Results), func(r summary.Record) bool {
			early := r.Step >= from && !r.Closing
			if early {
				e.withheld = append(e.withheld, r)
			}
			return early
		}))
	}
	steps, err := t.Store.Steps()
	if err != nil || !slices.Contains(steps, t.state.Awaited) {
		return err
	}
	return t.request(t.state.Awaited)
}

// followEvaler is evaluateIfDue for a trainer that has an evaler.
func (t *Trainer) followEvaler(ctx context.Context) error {
	makeUpOnly := t.Evaler.MakeUpOnly
	if !makeUpOnly && !t.Schedule.evalDue(t.state) {
		return nil
	}
	if err := t.takeIn(ctx); err != nil {
		return err
	}
	if makeUpOnly {
		t.Evaler = nil
		return t.evaluateIfDue(ctx)
	}
	t.state.Awaited = t.state.Step
	if err := t.request(t.state.Step); err != nil {
		return err
	}
	// A run that is to stop early does so only if this step is no better either.
	if t.Schedule.Finished(t.state) || t.Watch.Stalled() {
		return t.takeIn(ctx)
	}
	return nil
}

// unevaluated returns the sources whose records have not come as far as step.
func (t *Trainer) unevaluated(step int) (sources []string) {
	for _, split := range t.Splits {
		if t.latest[series{task: split.Task, split: split.Name}].Step < step {
			sources = append(sources, split.Source())
		}
	}
	return sources
}

func (t *Trainer) request(step int) error {
	if len(t.unevaluated(step)) == 0 {
		return nil
	}
	t.Evaler.requested = true
	return t.Ranks.Lead(func() error {
		t.Evaler.Job.Request(step)
		return nil
	})
}

// takeIn takes the results of the awaited step, and lets its checkpoint go once
// this step's holds them.
func (t *Trainer) takeIn(ctx context.Context) error {
	e, step := t.Evaler, t.state.Awaited
	for len(e.withheld) > 0 && e.withheld[0].Step <= step {
		t.Watch.Add(e.withheld[0])
		e.withheld = e.withheld[1:]
	}
	if e.requested {
		if err := t.logResults(ctx, step); err != nil {
			return err
		}
		e.requested = false
	}
	if err := t.saveResults(); err != nil {
		return err
	}
	t.state.Awaited = 0
	best, err := t.bestStep()
	if err != nil {
		return err
	}
	return t.Store.Prune(t.Schedule.SaveMaxToKeep, best)
}

func (t *Trainer) logResults(ctx context.Context, step int) error {
	missing := t.unevaluated(step)
	t.status.Evaluating = missing[0]
	t.report()
	results, err := coordinator.Share(t.Ranks, func() ([]summary.Record, error) { return t.Evaler.Job.Await(ctx) })
	t.status.Evaluating = ""
	t.report()
	if err != nil {
		return err
	}
	for _, r := range results {
		if !slices.Contains(missing, r.Source()) {
			continue
		}
		r.Closing = step == t.state.Step && t.closing()
		if err := t.takeResult(r); err != nil {
			return err
		}
	}
	return nil
}
