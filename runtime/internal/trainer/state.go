package trainer

import (
	"fmt"
	"slices"
	"time"

	"github.com/lingo/lingo/runtime/internal/checkpoint"
	"github.com/lingo/lingo/runtime/internal/engine"
)

// save writes a checkpoint, unless the state is ruined: an update can overflow
// although its loss and gradients were finite.
func (t *Trainer) save(keep int) error {
	tensors, err := t.Engine.State()
	if err = t.Crew.Agree(err); err != nil {
		return fmt.Errorf("step %d was not saved: %w", t.state.Step, err)
	}
	c := &checkpoint.Checkpoint{State: t.state, Tensors: make([]checkpoint.Tensor, len(tensors))}
	for i, tensor := range tensors {
		c.Tensors[i] = checkpoint.Tensor(tensor)
	}
	if err := t.Crew.Lead(func() error { return checkSound(c) }); err != nil {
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
