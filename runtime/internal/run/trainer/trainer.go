// Package trainer is the loop that trains, evaluates, logs and saves.
//
// After an update come its train record, its checkpoint and its evaluations, in
// that order. A resume therefore finds every train record up to its checkpoint,
// and makes up whichever evaluations of that step are missing.
//
// In a run that follows a metric, checkpoints hold the results. So there a checkpoint
// waits for the evaluations of its step or, if it was written before them, is amended.
package trainer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/task"
)

// A Store is where a run is kept: its run folder.
type Store interface {
	Retain(keep func(summary.Record) bool) ([]summary.Record, error)
	Append(summary.Record) error
	Save(c *checkpoint.Checkpoint, keep int, spared ...int) error
	Amend(step int, results checkpoint.Results) error
	Prune(keep int, spared ...int) error
	Steps() ([]int, error)
}

// Status is a snapshot of a run, for display.
type Status struct {
	Step, Epoch int
	TotalSteps  int           // 0 while it is not known
	Loss        float64       // of the last batch whose result is known
	StepsTaken  int           // since this process began, as are the next two
	Samples     int           // trained on
	StepTime    time.Duration // spent in steps
	Evaluating  string        // the split under evaluation, if any
}

// A Trainer carries a run from a checkpoint to its end.
type Trainer struct {
	Ranks    coordinator.Coordinator // every rank of which runs a Trainer
	Schedule Schedule
	Engine   *engine.Engine
	Data     map[string]*feed.Feed // by task, each started at the position that the run goes on from
	Splits   []Split
	Store    Store // used on rank 0 alone
	Watch    history.Watch
	Evaler   *Evaler              // if set, evaluates in the trainer's place
	OnStatus func(Status)         // called after every step, and around evaluations
	OnRecord func(summary.Record) // called once a record is in the store
	// OnFirstStep is called on rank 0 after the first update, before the store gets anything of it.
	OnFirstStep func() error
	// Kernels, if set, is called on every rank for what a checkpoint is to say of the GPU's kernels.
	Kernels func() (checkpoint.Named[string], error)
	// PauseFrom, unless it is 0, stops the run once each split has been evaluated at that step or a later one.
	PauseFrom int

	state          checkpoint.State
	unsettled      []update // those whose results are not yet known
	settledAt      time.Time
	status         Status
	recorded       Status // the status at the last train record
	latest         map[series]summary.Record
	savedStep      int
	saveOwed       bool // the checkpoint of this step waits for its results
	unsavedResults bool // the state has results that no checkpoint holds
	savedAt        time.Time
	overdue        bool      // for a checkpoint, by the clock
	began          time.Time // when the run would have begun, had it never stopped
}

// A series is the records that measure the same thing.
type series struct{ task, split, learner string }

// Run trains from a state whose tensors the engine already has, and returns the
// results: the last evaluation of each split or, without any, the last train
// record. If ctx ends first, Run saves and returns an error that wraps ctx's.
// Results that are not finite come with an error.
func (t *Trainer) Run(ctx context.Context, from checkpoint.State) ([]summary.Record, error) {
	t.Store = ledStore{t.Ranks, t.Store}
	if err := t.resume(from); err != nil {
		return nil, err
	}
	for {
		if err := t.evaluateIfDue(ctx); err != nil {
			return nil, t.stop(err)
		}
		if err := t.saveEvaluated(); err != nil {
			return nil, err
		}
		if t.Schedule.Finished(t.state) || t.Watch.StopsAt(t.state.Step) {
			results := t.results()
			return results, CheckFinite(results)
		}
		if t.PauseFrom > 0 && len(t.unevaluated(t.PauseFrom)) == 0 {
			return nil, t.stop(fmt.Errorf("%w: %w", ErrPaused, context.Canceled))
		}
		if err := t.step(ctx); err != nil {
			return nil, t.stop(err)
		}
		saveDue := t.saveDue() || t.Evaler != nil && t.Schedule.evalDue(t.state)
		if saveDue || t.settleDue() {
			if err := t.settle(); err != nil {
				return nil, t.stop(err)
			}
		}
		t.report()
		if t.status.StepsTaken == 1 {
			if err := t.Ranks.Lead(t.OnFirstStep); err != nil {
				return nil, err
			}
		}
		// No checkpoint may follow a record that was lost, so these do not stop.
		if err := t.recordIfDue(); err != nil {
			return nil, err
		}
		// The last step does not wait, since an evaluation that crashes must not cost the run its weights.
		t.saveOwed = saveDue && t.follows() && t.Schedule.evalDue(t.state) && !t.Schedule.Finished(t.state)
		if saveDue && !t.saveOwed {
			if err := t.save(t.Schedule.SaveMaxToKeep); err != nil {
				return nil, err
			}
		}
	}
}

// State returns how far the run has come.
func (t *Trainer) State() *checkpoint.State { return &t.state }

// resume winds the log back to from.
func (t *Trainer) resume(from checkpoint.State) error {
	// A run that ends between two summaries gets a closing record. If it goes
	// on after all, the next summary covers those steps, as in an unbroken run.
	reopened := unlogged(&from) && !t.Schedule.Finished(from)
	log, err := t.Store.Retain(func(r summary.Record) bool {
		return r.Step < from.Step || r.Step == from.Step && (r.Mode != summary.Train || !reopened)
	})
	if err != nil {
		return err
	}
	t.Watch.Replay(from.Results)
	now := time.Now()
	t.state, t.savedStep, t.savedAt, t.began = from, from.Step, now, now
	for name := range t.Data {
		if name != "" {
			t.state.Tasks.Ensure(name)
		}
	}
	t.latest = make(map[series]summary.Record)
	for _, r := range log {
		t.latest[series{r.Task, r.Split, r.Learner}] = r
		t.began = now.Add(-time.Duration(r.Elapsed * float64(time.Second)))
	}
	t.report()
	return t.resumeEvaler()
}

func (t *Trainer) report() {
	t.status.Step, t.status.Epoch = t.state.Step, t.state.Epoch
	var batches int // of an epoch, which only a single task can tell
	if data := t.Data[""]; data != nil {
		batches = data.Size().Batches
	}
	t.status.TotalSteps = t.Schedule.totalSteps(t.state, batches)
	t.OnStatus(t.status)
}

func (t *Trainer) evaluateIfDue(ctx context.Context) error {
	if t.Evaler != nil {
		return t.followEvaler(ctx)
	}
	if !t.Schedule.evalDue(t.state) {
		return nil
	}
	for _, split := range t.Splits {
		if r, ok := t.latest[series{task: split.Task, split: split.Name}]; ok && r.Step == t.state.Step {
			continue
		}
		t.status.Evaluating = split.Source()
		t.report()
		last := t.Schedule.Finished(t.state) || t.Watch.MayStopAt(t.state.Step)
		r, err := split.At(t.state.Step, last).Evaluate(ctx, t.Engine, t.state)
		t.status.Evaluating = ""
		t.report()
		if err != nil {
			return err
		}
		r.Closing = t.closing()
		if err := t.takeResult(r); err != nil {
			return err
		}
	}
	return nil
}

// takeResult gives an evaluation to the log, the watch and the checkpoints to come.
func (t *Trainer) takeResult(r summary.Record) error {
	if err := t.log(r); err != nil || !t.follows() {
		return err
	}
	t.Watch.Add(r)
	t.state.Results, t.unsavedResults = append(t.state.Results, r), true
	return nil
}

func (t *Trainer) log(r summary.Record) error {
	r.Elapsed = summary.Seconds(time.Since(t.began))
	if err := t.Store.Append(r); err != nil {
		return err
	}
	t.latest[series{r.Task, r.Split, r.Learner}] = r
	t.OnRecord(r)
	return nil
}

func (t *Trainer) results() []summary.Record {
	var results []summary.Record
	for _, split := range t.Splits {
		results = append(results, t.latest[series{task: split.Task, split: split.Name}])
	}
	if len(results) > 0 {
		return results
	}
	for _, member := range t.Engine.Tasks().Members {
		for _, learner := range learnerNames(member) {
			if r, ok := t.latest[series{member.Name, task.TrainSplit, learner}]; ok {
				results = append(results, r)
			}
		}
	}
	return results
}

// stop saves the work done so far, and returns cause with word of that.
func (t *Trainer) stop(cause error) error {
	if !isLone(cause) {
		cause = cmp.Or(t.settle(), cause) // the former came first
	}
	if isLone(cause) {
		return cause // saving takes every rank
	}
	keep := t.Schedule.SaveMaxToKeep
	if errors.Is(cause, engine.ErrNotFinite) {
		// This state may be past saving, so it must not displace an earlier one.
		keep = 0
	}
	if t.state.Step != t.savedStep {
		if err := t.save(keep); err != nil {
			// Not wrapping cause: whatever it was, the run has now failed.
			return fmt.Errorf("%s\n%w", cause.Error(), err)
		}
	}
	return &StoppedError{Step: t.state.Step, Cause: cause}
}

// ErrPaused is the cause of a stop that [Trainer.PauseFrom] asked for, which is otherwise like an interruption.
var ErrPaused = errors.New("paused after an evaluation")

// A StoppedError reports a run that ended early, with all its updates saved.
type StoppedError struct {
	Step  int
	Cause error
}

func (e *StoppedError) Error() string {
	if e.Step == 0 {
		return e.Cause.Error()
	}
	return fmt.Sprintf("%v\nthe run is saved at step %d", e.Cause, e.Step)
}

func (e *StoppedError) Unwrap() error { return e.Cause }

// closing reports whether an evaluation of this step is one for histories to pass over.
func (t *Trainer) closing() bool {
	return t.follows() && !t.Schedule.evalRegular(t.state)
}

// follows reports whether the run decides anything by its evaluations.
func (t *Trainer) follows() bool { return len(t.Watch.Histories) > 0 }
