package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/shard"
)

// A Tensor is a variable's content.
type Tensor struct {
	Name  string
	Shape []int
	Data  []float32
}

// State returns the variables, the optimizer's and the layers' state included,
// whole and sorted by name. Their data is valid until the next step, or Close.
// Every training step must have been finished.
func (e *Engine) State() (state []Tensor, err error) {
	err = e.Visit(func(t Tensor) error {
		state = append(state, t)
		return nil
	})
	return state, err
}

// Visit is State, one variable at a time. After an error from visit it calls
// that no more, but still gives the other ranks what they need.
func (e *Engine) Visit(visit func(Tensor) error) (failed error) {
	placements, variables := e.placements(), e.session.Variables()
	for _, name := range slices.Sorted(maps.Keys(placements)) {
		var own []float32
		if v, ok := variables[name]; ok {
			own = v.Buffer.Read()
		}
		if _, err := e.device.Collect(); err != nil { // for a read that failed
			return err
		}
		whole, err := e.assemble(placements[name], own)
		if err != nil {
			return fmt.Errorf("gathering %s: %w", name, err)
		}
		if failed == nil {
			failed = visit(Tensor{name, placements[name].Shape, whole})
		}
	}
	return failed
}

// placements has the variables that a checkpoint holds.
func (e *Engine) placements() map[string]shard.VariablePlacement {
	if e.placed != nil {
		return e.placed.placement.Variables
	}
	placements := map[string]shard.VariablePlacement{}
	for _, s := range e.loaded {
		for _, v := range s.plan.Variables {
			if !v.Transient {
				placements[v.Path] = shard.VariablePlacement{Shape: v.Shape, Carried: v.Role == ir.RoleCarried}
			}
		}
	}
	return placements
}

// assemble returns the whole of a variable, given what this rank has of it.
func (e *Engine) assemble(placement shard.VariablePlacement, own []float32) ([]float32, error) {
	if e.placed == nil || !placement.Private && !placement.Carried && placement.Sharding == nil {
		return own, nil
	}
	if placement.Private {
		whole := make([]float32, placement.Shape.Size())
		copy(whole, own)
		return whole, e.world.Broadcast(whole, placement.Owner).Wait()
	}
	all := make([]float32, len(own)*e.world.Size())
	if err := e.world.AllGather(all, own).Wait(); err != nil || placement.Carried {
		return all, err
	}
	whole := make([]float32, placement.Shape.Size())
	for rank := range e.world.Size() {
		shard.Put(placement.Sharding, rank, all[rank*len(own):], whole)
	}
	return whole, nil
}

// Sharded reports whether a variable is a weight that the layout shards.
func (e *Engine) Sharded(name string) bool {
	if e.placed == nil {
		return false
	}
	placement := e.placed.placement.Variables[name]
	return placement.Weight && placement.Sharding != nil
}

// Restore replaces the state with one of the same names and shapes, or changes
// nothing. State that is carried from batch to batch is left alone where it does
// not fit, so that a checkpoint can be evaluated with other training batches.
// Each of several ranks is given all of it, and keeps its part.
func (e *Engine) Restore(state []Tensor) error {
	placements, fitting := e.placements(), map[string][]float32{}
	for _, t := range state {
		switch placement, ok := placements[t.Name]; {
		case !ok:
			return fmt.Errorf("it has %s, which the model does not", t.Name)
		case placement.Shape.Equal(t.Shape) && len(t.Data) == placement.Shape.Size():
			fitting[t.Name] = t.Data
		case !placement.Carried:
			return fmt.Errorf("its %s has shape %v, but the model's has %v", t.Name, ir.Shape(t.Shape), placement.Shape)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(placements)) {
		if fitting[name] == nil && !placements[name].Carried {
			return fmt.Errorf("it lacks %s, which the model has", name)
		}
	}
	for name, v := range e.session.Variables() {
		if whole, ok := fitting[name]; ok {
			v.Buffer.Write(e.partOf(placements[name], whole))
		}
	}
	_, err := e.device.Collect()
	return err
}

// Assign is Restore for one variable of a state that another rank has found to fit.
func (e *Engine) Assign(t Tensor) error {
	placement := e.placements()[t.Name]
	if v, ok := e.session.Variables()[t.Name]; ok && placement.Shape.Equal(t.Shape) {
		v.Buffer.Write(e.partOf(placement, t.Data))
	}
	_, err := e.device.Collect()
	return err
}

// partOf returns what this rank keeps of a variable that it has.
func (e *Engine) partOf(placement shard.VariablePlacement, whole []float32) []float32 {
	switch {
	case placement.Sharding != nil:
		slice := make([]float32, ir.Shape(placement.Sharding.Shape).Size())
		shard.Take(placement.Sharding, e.placed.rank, slice, whole)
		return slice
	case placement.Carried && e.placed != nil:
		first, count := cluster.Rows(len(whole), e.placed.rank, e.world.Size())
		return whole[first : first+count]
	}
	return whole
}
