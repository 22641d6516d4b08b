package trainer

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// collectedElements is the size from which a gathered tensor is worth a garbage collection.
const collectedElements = 1 << 18

// save writes a checkpoint, unless the state is ruined: an update can overflow
// although its loss and gradients were finite.
func (t *Trainer) save(keep int) error {
	halved := t.Engine.Tasks().Root.Cluster.MasterDtype == cluster.BFloat16
	c := &checkpoint.Checkpoint{State: t.state, BFloat16: map[string]bool{}, Spooled: t.Engine.Spooled}
	c.Omitted = t.Engine.Omitted()
	// What is gathered from several ranks goes to the disk, as no rank need have room for it all.
	var spool checkpoint.Spool
	defer spool.Close()
	c.Fetch = func(name string) ([]float32, error) {
		if spool.Open(name) != nil {
			return spool.Values(name)
		}
		return t.Engine.Values(name)
	}
	var unfit error // on the leader
	err := t.Engine.Visit(func(tensor engine.Tensor) error {
		if t.Ranks.Leads() && unfit == nil {
			c.Tensors = append(c.Tensors, checkpoint.Tensor{Name: tensor.Name, Shape: tensor.Shape})
			c.BFloat16[tensor.Name] = halved && t.Engine.Sharded(tensor.Name)
			if unfit = checkSound(c.Step, tensor); unfit == nil && !t.Ranks.Alone() && tensor.Data != nil {
				unfit = spool.Add(checkpoint.Tensor(tensor))
			}
		}
		if !t.Ranks.Alone() && len(tensor.Data) >= collectedElements {
			runtime.GC() // or gathered copies pile up until the heap has doubled
		}
		return nil
	})
	if err != nil {
		return lone(t.Ranks, fmt.Errorf("step %d was not saved: %w", t.state.Step, err))
	}
	if err := t.Ranks.Lead(func() error { return unfit }); err != nil {
		return err
	}
	best, err := t.bestStep()
	if err != nil {
		return err
	}
	c.Results = t.resultsToHold(best)
	if t.Kernels != nil {
		if c.Kernels, err = t.Kernels(); err != nil {
			return err
		}
	}
	if err := t.Store.Save(c, keep, best, t.state.Awaited); err != nil {
		return err
	}
	t.savedStep, t.savedAt, t.saveOwed, t.unsavedResults = t.state.Step, time.Now(), false, false
	return nil
}

// resultsToHold returns the results for this step's checkpoint. The closing ones of
// a former limit are left out unless they are the best, so that it leaves no trace.
func (t *Trainer) resultsToHold(best int) checkpoint.Results {
	if !t.follows() {
		return nil
	}
	held := checkpoint.Results{}
	for _, r := range t.state.Results {
		if r.Elapsed = 0; !r.Closing || r.Step == t.state.Step || r.Step == best {
			held = append(held, r)
		}
	}
	return held
}

// saveResults has this step's checkpoint, if it has one or is owed one, hold the results so far.
func (t *Trainer) saveResults() error {
	if t.saveOwed {
		return t.save(t.Schedule.SaveMaxToKeep)
	}
	if t.savedStep != t.state.Step || !t.unsavedResults {
		return nil
	}
	best, err := t.bestStep()
	if err != nil {
		return err
	}
	t.unsavedResults = false
	return t.Store.Amend(t.state.Step, t.resultsToHold(best))
}

func checkSound(step int, tensor engine.Tensor) error {
	if slices.ContainsFunc(tensor.Data, func(x float32) bool { return !finite(float64(x)) }) {
		return fmt.Errorf("step %d was not saved, since %s is %w", step, tensor.Name, errNotFinite)
	}
	return nil
}

// saveEvaluated saves a step that waited for its evaluation, or that this makes the last
// or the best. If a kill comes first, a resume drops that evaluation and arrives at it again.
func (t *Trainer) saveEvaluated() error {
	if !t.Schedule.evalDue(t.state) {
		return nil
	}
	best, err := t.bestStep()
	if err != nil {
		return err
	}
	chosen := best == t.state.Step || t.Watch.StopsAt(t.state.Step)
	t.saveOwed = t.saveOwed || chosen && t.savedStep != t.state.Step
	if err := t.saveResults(); err != nil || !chosen {
		return err
	}
	return t.Store.Prune(t.Schedule.SaveMaxToKeep, best) // the former best
}

// bestStep returns the best of the saved steps and this one, or 0.
func (t *Trainer) bestStep() (int, error) {
	if t.Watch.Best == nil {
		return 0, nil
	}
	steps, err := t.Store.Steps()
	return t.Watch.Best.BestAmong(append(steps, t.state.Step)).Step, err
}
