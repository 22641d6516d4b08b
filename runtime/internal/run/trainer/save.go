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
	c := &checkpoint.Checkpoint{State: t.state, BFloat16: map[string]bool{}, Fetch: t.Engine.Values}
	// What is gathered from several ranks goes to the disk, as no rank need have room for it all.
	var spool checkpoint.Spool
	defer spool.Close()
	if !t.Ranks.Alone() {
		c.Fetch = spool.Values
	}
	var unfit error // on the leader
	err := t.Engine.Visit(func(tensor engine.Tensor) error {
		if t.Ranks.Leads() && unfit == nil {
			c.Tensors = append(c.Tensors, checkpoint.Tensor{Name: tensor.Name, Shape: tensor.Shape})
			c.BFloat16[tensor.Name] = halved && t.Engine.Sharded(tensor.Name)
			if unfit = checkSound(c.Step, tensor); unfit == nil && !t.Ranks.Alone() {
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
	if err := t.Store.Save(c, keep, best, t.state.Awaited); err != nil {
		return err
	}
	t.savedStep, t.savedAt = t.state.Step, time.Now()
	return nil
}

func checkSound(step int, tensor engine.Tensor) error {
	if slices.ContainsFunc(tensor.Data, func(x float32) bool { return !finite(float64(x)) }) {
		return fmt.Errorf("step %d was not saved, since %s is %w", step, tensor.Name, errNotFinite)
	}
	return nil
}

// saveIfChosen saves a step whose evaluation makes it the last or the best. If
// a kill comes first, a resume drops that evaluation and arrives at it again.
func (t *Trainer) saveIfChosen() error {
	if !t.Schedule.evalDue(t.state) {
		return nil
	}
	best, err := t.bestStep()
	switch keep := t.Schedule.SaveMaxToKeep; {
	case err != nil:
		return err
	case best != t.state.Step && !t.Watch.StopsAt(t.state.Step):
		return nil
	case t.savedStep != t.state.Step:
		return t.save(keep)
	default:
		return t.Store.Prune(keep, best) // the former best
	}
}

// bestStep returns the best of the saved steps and this one, or 0.
func (t *Trainer) bestStep() (int, error) {
	if t.Watch.Best == nil {
		return 0, nil
	}
	steps, err := t.Store.Steps()
	return t.Watch.Best.BestAmong(append(steps, t.state.Step)).Step, err
}
