package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/ir"
)

// A Tensor is a variable's content.
type Tensor struct {
	Name  string
	Shape []int
	Data  []float32
}

// State returns the variables, the optimizer's and the layers' state included,
// sorted by name. Their data is valid until the next step, or Close. Every
// training step must have been finished.
func (e *Engine) State() ([]Tensor, error) {
	variables := e.session.Variables()
	state := make([]Tensor, 0, len(variables))
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		state = append(state, Tensor{name, variables[name].Shape, variables[name].Buffer.Read()})
	}
	_, err := e.device.Collect() // for a read that failed
	return state, err
}

// Restore replaces the state with one of the same names and shapes, or changes
// nothing. State that is carried from batch to batch is left alone where it does
// not fit, so that a checkpoint can be evaluated with other training batches.
func (e *Engine) Restore(state []Tensor) error {
	variables, carried := e.session.Variables(), map[string]bool{}
	for _, s := range e.loaded {
		for _, v := range s.plan.Variables {
			carried[v.Path] = v.Carried
		}
	}
	fitting := map[string][]float32{}
	for _, t := range state {
		switch v, ok := variables[t.Name]; {
		case !ok:
			return fmt.Errorf("it has %s, which the model does not", t.Name)
		case v.Shape.Equal(t.Shape) && len(t.Data) == v.Shape.Size():
			fitting[t.Name] = t.Data
		case !carried[t.Name]:
			return fmt.Errorf("its %s has shape %v, but the model's has %v", t.Name, ir.Shape(t.Shape), v.Shape)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if fitting[name] == nil && !carried[name] {
			return fmt.Errorf("it lacks %s, which the model has", name)
		}
	}
	for name, data := range fitting {
		variables[name].Buffer.Write(data)
	}
	_, err := e.device.Collect()
	return err
}
