package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/ir"
	"github.com/lingo/lingo/runtime/task"
)

const floatBytes = 4

// A Footprint is what a task costs.
type Footprint struct {
	Parameters   int64 // trainable
	FLOPsPerStep int64 // of the costliest training step
	PeakBytes    int64 // variables, optimizer state and the arena
	// Unknown means that a size must be learned from the data, so the figures say nothing.
	Unknown bool
}

// Check builds and plans every step that a run of t has for full batches. It
// reads no data and allocates no tensors.
func Check(t task.Task) (Footprint, error) {
	_, footprint, err := compileAll(t, anyVocabulary)
	return footprint, err
}

// anyVocabulary stands in for the size of a vocabulary that is yet to be learned.
const anyVocabulary = 256

// compileAll compiles the steps for full batches, those of training first. An
// unknown vocabulary gets the size guess.
func compileAll(t task.Task, guess int) ([]*step, Footprint, error) {
	base := t.TaskBase()
	splits := slices.Sorted(maps.Keys(base.Input))
	if i := slices.Index(splits, task.TrainSplit); i > 0 {
		splits = slices.Insert(slices.Delete(splits, i, i+1), 0, task.TrainSplit)
	}
	var (
		steps     []*step
		footprint Footprint
		arena     int
		shapes    = map[string]ir.Shape{}
	)
	for _, split := range splits {
		if err := base.Input[split].Suits(t.InputLimits()); err != nil {
			return nil, Footprint{}, err
		}
		m := evaluating
		if split == task.TrainSplit && base.Train != nil {
			m = training
		}
		for _, layout := range base.Input[split].Layouts(t.InputLimits()) {
			if slices.ContainsFunc(steps, func(s *step) bool { return s.fits(m, layout) }) {
				continue
			}
			s := newStep(m, layout)
			s.source = params.Path{{Name: "input"}, {Name: split}}.String()
			for i, f := range s.layout {
				if f.Vocabulary == input.UnknownVocabulary {
					s.layout[i].Vocabulary, footprint.Unknown = guess, true
				}
			}
			if err := s.compile(t); err != nil {
				if mistake, ok := errors.AsType[*params.Error](err); ok && len(steps) > 0 {
					mistake.Msg += fmt.Sprintf(" (for the batches of shape %v from %s)", ir.Shape(layout[0].Shape), s.source)
				}
				return nil, Footprint{}, err
			}
			for _, v := range s.plan.Variables {
				if first, ok := shapes[v.Path]; !ok {
					shapes[v.Path] = v.Shape
					footprint.addVariable(v)
				} else if !first.Equal(v.Shape) {
					return nil, Footprint{}, base.Errorf(s.source,
						"its samples give %s the shape %v, but those of %q give it %v; make the splits' shapes agree",
						v.Path, v.Shape, splits[0], first)
				}
			}
			if m == training {
				footprint.FLOPsPerStep = max(footprint.FLOPsPerStep, s.plan.FLOPs)
			}
			steps, arena = append(steps, s), max(arena, s.plan.ArenaSize)
		}
	}
	footprint.PeakBytes += floatBytes * int64(arena)
	return steps, footprint, nil
}

func (f *Footprint) addVariable(v *ir.Variable) {
	size := int64(v.Shape.Size())
	f.PeakBytes += floatBytes * size
	if v.Trainable {
		f.Parameters += size
	}
}
