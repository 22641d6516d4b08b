package graph

import (
	"maps"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// An Accumulator is a tensor of fixed shape that a layer gathers during one
// step. Each step begins with its default. It is not checkpointed, no gradient
// flows through it, and differentiation does not update it again.
type Accumulator struct {
	path           string
	initial, value Tensor
	disabled       int // calls of Disable that Enable has yet to undo
}

// Accumulator returns a new accumulator with the given default.
func (s *Scope) Accumulator(name string, initial Tensor) *Accumulator {
	path := s.join(name)
	if inScan, inCall := s.repeats(path); !inScan && !inCall {
		if s.accumulators[path] != nil {
			ir.Failf("the accumulator %q is made twice; give one of its layers another name", path)
		}
		initial = initial.StopGradient()
		s.accumulators[path] = &Accumulator{path: path, initial: initial, value: initial}
	}
	return s.accumulators[path]
}

// Value returns what has been gathered so far, or the default while a is disabled.
func (a *Accumulator) Value() Tensor {
	if a.disabled > 0 {
		return a.initial
	}
	return a.value
}

// Set replaces the value, unless a is disabled.
func (a *Accumulator) Set(value Tensor) {
	if !value.node().Shape.Equal(a.initial.node().Shape) {
		ir.Failf("cannot set the accumulator %q, of shape %v, to shape %v", a.path, a.initial, value)
	}
	if a.disabled == 0 {
		a.value = value.StopGradient()
	}
}

// Reset goes back to the default, unless a is disabled.
func (a *Accumulator) Reset() { a.Set(a.initial) }

// Disable sets the value aside until the matching Enable. Calls may nest.
func (a *Accumulator) Disable() { a.disabled++ }

// Enable undoes one Disable. It fails if there is none.
func (a *Accumulator) Enable() {
	if a.disabled == 0 {
		ir.Failf("the accumulator %q is enabled more often than it was disabled", a.path)
	}
	a.disabled--
}

// AccumulatorValues are the values of a layer's accumulators and of its descendants'.
type AccumulatorValues struct {
	Own      map[string]Tensor             // by the accumulator's name
	Children map[string]*AccumulatorValues // by the layer's name, for those that have any
}

// AccumulatorValues returns the values of the accumulators made so far within s.
func (s *Scope) AccumulatorValues() *AccumulatorValues {
	empty := func() *AccumulatorValues {
		return &AccumulatorValues{map[string]Tensor{}, map[string]*AccumulatorValues{}}
	}
	root := empty()
	for path, a := range s.accumulators {
		if s.path != "" {
			var within bool
			if path, within = strings.CutPrefix(path, s.path+"/"); !within {
				continue
			}
		}
		names, tree := strings.Split(path, "/"), root
		for _, name := range names[:len(names)-1] {
			if tree.Children[name] == nil {
				tree.Children[name] = empty()
			}
			tree = tree.Children[name]
		}
		tree.Own[names[len(names)-1]] = a.Value()
	}
	return root
}

// SetAccumulatorValues sets each accumulator within s that values has a tensor for.
func (s *Scope) SetAccumulatorValues(values *AccumulatorValues) {
	for _, name := range slices.Sorted(maps.Keys(values.Own)) {
		a := s.accumulators[s.join(name)]
		if a == nil {
			ir.Failf("there is no accumulator %q", s.join(name))
		}
		a.Set(values.Own[name])
	}
	for _, name := range slices.Sorted(maps.Keys(values.Children)) {
		s.Within(name, s.settings, func(s *Scope) { s.SetAccumulatorValues(values.Children[name]) })
	}
}

// AfterStep has f add work to the end of each training step, once all layers
// have gathered their accumulators. Like any Update, what f does shows from the
// next step on. Outside training f is not called, and in a Scan only the first time's f is.
// Likewise, of a layer that is called several times, only the first call's f is.
func (s *Scope) AfterStep(f func(*Scope)) {
	if s.Training() && s.firstToHook() {
		s.hooks = append(s.hooks, func() { s.Within("", s.settings, f) })
	}
}

// FinishStep calls what was given to AfterStep, in order. It is for the runtime.
func (s *Scope) FinishStep() {
	for len(s.hooks) > 0 {
		hook := s.hooks[0]
		s.hooks = s.hooks[1:]
		hook()
	}
}
