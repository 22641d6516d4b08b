package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/shard"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
)

// A Tensor is a variable's content.
type Tensor struct {
	Name  string
	Shape []int
	Data  []float32
}

// Weights are stored values of variables, which are read one at a time.
type Weights interface {
	// Names returns those of the tensors, sorted.
	Names() []string
	// Shape returns that of a tensor, and whether there is one of that name.
	Shape(name string) ([]int, bool)
	// Read fills values, which has the tensor's size.
	Read(name string, values []float32) error
}

// Visit calls visit on each variable that a checkpoint holds, whole and in order of
// name. Its data is valid until the next step, and every training step must have been
// finished. A packed variable comes without its data, which [Engine.Values] has on rank 0.
// After an error from visit, Visit only gives the other ranks what they need.
func (e *Engine) Visit(visit func(Tensor) error) (failed error) {
	for _, name := range slices.Sorted(maps.Keys(e.stored)) {
		if e.omits(name) {
			continue
		}
		var whole []float32
		if e.session.Packing(name) == nil {
			own, err := e.session.Read(name)
			if err != nil {
				return err
			}
			if whole, err = e.assemble(e.stored[name], own); err != nil {
				return fmt.Errorf("gathering %s: %w", name, err)
			}
		}
		if failed == nil {
			failed = visit(Tensor{name, e.stored[name].Shape, whole})
		}
	}
	return failed
}

// Constants returns the names of the variables that no training step changes, sorted.
func (e *Engine) Constants() []string {
	changed := map[string]bool{}
	for _, s := range e.loaded {
		for _, u := range s.graph.Updates {
			changed[u.Variable.Op.(*ir.Variable).Path] = true
		}
		for _, v := range s.plan.Variables { // Another rank may be the one to update it.
			changed[v.Path] = changed[v.Path] || len(v.Learners) > 0
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.stored)), func(name string) bool { return changed[name] })
}

// Omit has Visit pass over some of the Constants. All ranks must give the same, sorted.
func (e *Engine) Omit(names []string) { e.omitted = names }

// Omitted returns how many variables Visit passes over.
func (e *Engine) Omitted() int { return len(e.omitted) }

func (e *Engine) omits(name string) bool {
	_, omitted := slices.BinarySearch(e.omitted, name)
	return omitted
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
	return e.stored[name].Weight && e.stored[name].Sharding != nil
}

// CheckState returns an error unless w has the names and shapes of e's variables.
// State that is carried from batch to batch, or is optional, need not fit.
func (e *Engine) CheckState(w Weights) error {
	for _, name := range w.Names() {
		if _, ok := e.stored[name]; !ok {
			return fmt.Errorf("it has %s, which the model does not", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.stored)) {
		if v := e.stored[name]; !v.Carried && !v.Optional {
			if err := checkShape(w, name, v.Shape); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckWeights returns an error unless w has each of the variables.
func CheckWeights(w Weights, variables []*ir.Variable) error {
	for _, v := range variables {
		if err := checkShape(w, v.Path, v.Shape); err != nil {
			return err
		}
	}
	return nil
}

func checkShape(w Weights, name string, want ir.Shape) error {
	switch got, ok := w.Shape(name); {
	case !ok:
		return fmt.Errorf("it lacks %s, which the model has", name)
	case !want.Equal(got):
		return fmt.Errorf("its %s has shape %v, but the model's has %v", name, ir.Shape(got), want)
	}
	return nil
}

// SetState gives each variable the values that w has in its name and shape, and
// initialises the others. w may be nil. All ranks call it, and only rank 0 reads w.
// A tensor at a time travels to the others, so none needs room for the whole model.
func (e *Engine) SetState(w Weights) error {
	ranks := coordinator.Coordinator{World: e.world}
	names, err := coordinator.Share(ranks, func() ([]string, error) {
		return e.session.LargestFirst(slices.DeleteFunc(slices.Sorted(maps.Keys(e.stored)), func(name string) bool {
			return w == nil || checkShape(w, name, e.stored[name].Shape) != nil
		})), nil
	})
	if err != nil {
		return err
	}
	failed := e.drawLargeOriginals(names) // which must not keep this rank from the broadcasts
	for _, name := range names {
		fill := func(values []float32) error { return w.Read(name, values) }
		if !ranks.Alone() {
			whole := make([]float32, e.stored[name].Shape.Size())
			if ranks.Leads() && failed == nil {
				failed = fill(whole)
			}
			if err := e.world.Broadcast(whole, 0).Wait(); err != nil {
				return err
			}
			fill = func(values []float32) error {
				copy(values, e.partOf(e.stored[name], whole))
				return nil
			}
		}
		if failed == nil && e.session.Has(name) {
			failed = e.session.Fill(name, e.keepOriginal(name, fill))
		}
	}
	if failed == nil {
		e.session.Initialize()
		_, failed = e.device.Collect() // for a write that failed
	}
	return ranks.Agree(failed)
}

// partOf returns what this rank keeps of a variable.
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
