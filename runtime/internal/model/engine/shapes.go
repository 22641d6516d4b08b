package engine

import (
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// ShapesWith returns the shape of each variable of a task, for batches whose features edit has changed.
func ShapesWith(tasks *multitask.Set, name string, edit func(*input.Feature)) (map[string]ir.Shape, error) {
	member := tasks.Member(name)
	layout := member.TaskBase().Input[splitsOf(member)[0]].Layouts(member.InputLimits())[0]
	s := newStep(member, evaluating, layout)
	for i := range s.layout {
		edit(&s.layout[i])
	}
	if _, err := s.build(tasks, s.outputs); err != nil {
		return nil, err
	}
	shapes := map[string]ir.Shape{}
	for _, n := range s.graph.Nodes {
		if v, ok := n.Op.(*ir.Variable); ok && v.Role.DefinesModel() {
			shapes[v.Path] = slices.Clone(v.Shape)
		}
	}
	return shapes, nil
}
