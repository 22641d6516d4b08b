package warmstart

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/task"
)

// Origin returns the tensor that w gives a variable, and whether it gives it any.
func (p *Plan) Origin(variable string, w *task.WarmStart) (tensor string, loaded bool) {
	from := p.origins[variable]
	return from.name, from.start == w
}

// Reorder gives entry i along each of the axes of a variable, and of its average, the
// source's entry places[i]. what says in the plural what the entries stand for.
func (p *Plan) Reorder(variable string, axes, places []int, what string) {
	from := p.origins[variable]
	for _, axis := range axes {
		if _, done := from.reorderings[axis]; !done { // by another task that shares it
			from.reorderings[axis] = places
			p.Report = append(p.Report, fmt.Sprintf("  reordered, to match the %s by name: %s", what, variable))
		}
	}
}

// reorder applies places to an axis of values.
func reorder(values []float32, shape ir.Shape, axis int, places []int) {
	inner := shape[axis+1:].Size()
	for block := range slices.Chunk(values, shape[axis]*inner) {
		old := slices.Clone(block)
		for i, place := range places {
			copy(block[i*inner:], old[place*inner:][:inner])
		}
	}
}
