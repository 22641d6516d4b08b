package engine

import (
	"errors"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/packer"
	"github.com/lingo/lingo/runtime/task"
)

// An Overlay is [Weights] that takes each tensor from the first of its items that has it.
type Overlay []Weights

// Names implements [Weights].
func (o Overlay) Names() (names []string) {
	for _, w := range o {
		names = append(names, w.Names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Shape implements [Weights].
func (o Overlay) Shape(name string) ([]int, bool) {
	for _, w := range o {
		if shape, ok := w.Shape(name); ok {
			return shape, true
		}
	}
	return nil, false
}

// Read implements [Weights].
func (o Overlay) Read(name string, values []float32) error {
	return o[slices.IndexFunc(o, func(w Weights) bool { _, ok := w.Shape(name); return ok })].Read(name, values)
}

// Stream implements [Streamer].
func (o Overlay) Stream(name string) (packer.Source, bool) {
	return Stream(o[slices.IndexFunc(o, func(w Weights) bool { _, ok := w.Shape(name); return ok })], name)
}

// Initial returns the values that variables begin with, which it draws as they are read.
func Initial(variables []*ir.Variable) Weights {
	byPath := initial{}
	for _, v := range variables {
		byPath[v.Path] = v
	}
	return byPath
}

type initial map[string]*ir.Variable

func (w initial) Names() []string { return slices.Sorted(maps.Keys(w)) }

func (w initial) Shape(name string) ([]int, bool) {
	if v, ok := w[name]; ok {
		return v.Shape, true
	}
	return nil, false
}

func (w initial) Read(name string, values []float32) error {
	if clear(values); w[name].Init != nil {
		w[name].Init(values)
	}
	return nil
}

// Values returns those of a tensor that w has.
func Values(w Weights, name string) ([]float32, error) {
	shape, _ := w.Shape(name)
	values := make([]float32, ir.Shape(shape).Size())
	return values, w.Read(name, values)
}

// Variables returns those of t's layers, with their averages. It builds one forward pass of each task, and plans nothing.
func Variables(t task.Task) (variables []*ir.Variable, err error) {
	tasks := multitask.Of(t)
	for _, member := range tasks.Members {
		in, m := member.TaskBase().Input[splitsOf(member)[0]], evaluating
		if err := in.Suits(member.InputLimits()); err != nil {
			return nil, err
		}
		if member.Trains {
			m = training
		}
		s := newStep(member, m, in.Layouts(member.InputLimits())[0])
		s.guessSizes(anyVocabulary)
		if _, err := s.build(tasks, func(*graph.Scope, task.Batch, task.Result) []graph.Tensor { return nil }); err != nil {
			return nil, err
		}
		for _, n := range s.graph.Nodes {
			if v, ok := n.Op.(*ir.Variable); ok && !v.Transient {
				variables = append(variables, v)
			}
		}
	}
	return variables, nil
}

// Equal reports whether a and b have the same values for a tensor that both have.
func Equal(a, b Weights, name string) (bool, error) {
	first, errFirst := Values(a, name)
	second, errSecond := Values(b, name)
	return slices.Equal(first, second), errors.Join(errFirst, errSecond)
}
