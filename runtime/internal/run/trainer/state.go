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
	halved := t.Engine.Task().TaskBase().Cluster.MasterDtype == cluster.BFloat16
	c := &checkpoint.Checkpoint{State: t.state, BFloat16: map[string]bool{}}
	defer c.Close()
	var unfit error // on the leader
	err := t.Engine.Visit(func(tensor engine.Tensor) error {
		if t.Ranks.Leads() && unfit == nil {
			c.BFloat16[tensor.Name] = halved && t.Engine.Sharded(tensor.Name)
			unfit = t.add(c, checkpoint.Tensor(tensor))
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

// add puts a sound tensor in c. What was gathered from several ranks goes to the disk, as no rank need have room for it all.
func (t *Trainer) add(c *checkpoint.Checkpoint, tensor checkpoint.Tensor) error {
	if err := checkSound(&checkpoint.Checkpoint{State: c.State, Tensors: []checkpoint.Tensor{tensor}}); err != nil {
		return err
	}
	if t.Ranks.Alone() {
		c.Tensors = append(c.Tensors, tensor)
		return nil
	}
	return c.Spool(tensor)
}

func checkSound(c *checkpoint.Checkpoint) error {
	for _, tensor := range c.Tensors {
		if slices.ContainsFunc(tensor.Data, func(x float32) bool { return !finite(float64(x)) }) {
			return fmt.Errorf("step %d was not saved, since %s is %w", c.Step, tensor.Name, errNotFinite)
		}
	}
	return nil
}

// Restore gives e the tensors of c.
func Restore(e *engine.Engine, c *checkpoint.Checkpoint) error {
	tensors := make([]engine.Tensor, len(c.Tensors))
	for i, tensor := range c.Tensors {
		tensors[i] = engine.Tensor(tensor)
	}
	return e.Restore(tensors)
}
