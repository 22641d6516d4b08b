package engine

import "slices"

// State returns all that Visit gives.
func (e *Engine) State() (state []Tensor, err error) {
	err = e.Visit(func(t Tensor) error {
		state = append(state, t)
		return nil
	})
	return state, err
}

// Restore gives e a state that must fit it, as a resume does.
func (e *Engine) Restore(state []Tensor) error {
	if err := e.CheckState(inMemory(state)); err != nil {
		return err
	}
	return e.SetState(inMemory(state))
}

type inMemory []Tensor

func (m inMemory) find(name string) int {
	return slices.IndexFunc(m, func(t Tensor) bool { return t.Name == name })
}

func (m inMemory) Names() (names []string) {
	for _, t := range m {
		names = append(names, t.Name)
	}
	return names
}

func (m inMemory) Shape(name string) ([]int, bool) {
	if i := m.find(name); i >= 0 {
		return m[i].Shape, true
	}
	return nil, false
}

func (m inMemory) Read(name string, values []float32) error {
	copy(values, m[m.find(name)].Data)
	return nil
}
