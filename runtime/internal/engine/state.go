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
// sorted by name. Their data is valid until the next step, or Close.
func (e *Engine) State() []Tensor {
	variables := e.session.Variables()
	state := make([]Tensor, 0, len(variables))
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		state = append(state, Tensor{name, variables[name].Shape, variables[name].Buffer.Read()})
	}
	return state
}

// Restore replaces the state with one of the same names and shapes, or changes nothing.
func (e *Engine) Restore(state []Tensor) error {
	variables, missing := e.session.Variables(), e.session.Variables()
	for _, t := range state {
		v, ok := missing[t.Name]
		switch {
		case !ok:
			return fmt.Errorf("it has %s, which the model does not", t.Name)
		case !v.Shape.Equal(t.Shape) || len(t.Data) != v.Shape.Size():
			return fmt.Errorf("its %s has shape %v, but the model's has %v", t.Name, ir.Shape(t.Shape), v.Shape)
		}
		delete(missing, t.Name)
	}
	if len(missing) > 0 {
		return fmt.Errorf("it lacks %s, which the model has", slices.Min(slices.Collect(maps.Keys(missing))))
	}
	for _, t := range state {
		variables[t.Name].Buffer.Write(t.Data)
	}
	return nil
}
