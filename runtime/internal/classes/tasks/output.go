package tasks

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/layers"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// defaultOutput is a pointer, so that the param also takes None.
func defaultOutput() *layer.Layer { return new(layer.Layer(&layers.Projection{})) }

// project applies a task's output layer, or checks that x needs none.
func project(s *graph.Scope, t *task.Base, output *layer.Layer, x graph.Tensor, asked graph.Projection) graph.Tensor {
	if output != nil {
		return layers.Project(s, *output, x, asked)
	}
	if x.Dim(-1) != asked.Units {
		s.Fail(t.Errorf("output", "is None, so the layers must end in a width of %d, but their output has shape %v", asked.Units, x))
	}
	return x
}

// A logitLayer is the params with which a task scores the next token.
type logitLayer struct {
	task         *task.Base
	output       *layer.Layer
	embedding    *layers.Embedding
	tied, biased bool
}

// check refuses settings that nothing would read.
func (l logitLayer) check() error {
	projections := registry.Find[*layers.Projection](l.output)
	if l.tied && !slices.ContainsFunc(projections, func(p *layers.Projection) bool { return p.Units == nil }) {
		return l.task.Errorf("tie_embedding", "has no effect, since output holds no Projection whose units are None")
	}
	if !l.biased && !slices.ContainsFunc(projections, func(p *layers.Projection) bool { return p.Bias == nil }) {
		return l.task.Errorf("output_bias", "has no effect, since output holds no Projection whose bias is None")
	}
	return nil
}

// apply returns the logits of x. Tied, it scores each token against its own embedding, as in Press and Wolf (2017).
func (l logitLayer) apply(s *graph.Scope, x graph.Tensor, vocabulary int) graph.Tensor {
	asked := graph.Projection{Units: vocabulary, NoBias: !l.biased}
	if l.tied {
		if x.Dim(-1) != l.embedding.Dim {
			s.Fail(l.task.Errorf("tie_embedding", "needs the last layer's width (%d) to be the embedding's dim (%d)", x.Dim(-1), l.embedding.Dim))
		}
		asked.Table = s.Variable(cmp.Or(l.embedding.Name, l.embedding.DefaultedName()) + "/w")
	}
	return project(s, l.task, l.output, x, asked)
}

// predict projects x to a shape, whose first axes are the given positions: the batch, and any
// within a sample. x has a vector for each sample, or for each place along some more of those axes.
func predict(s *graph.Scope, t *task.Base, output *layer.Layer, x graph.Tensor, positions []int, each ...int) graph.Tensor {
	if len(positions) == 1 {
		requireVectors(s, t, x)
	}
	shape, leading := slices.Concat(positions, each), x.Rank()-1
	if leading < 1 || leading > len(positions) || !slices.Equal(x.Shape()[:leading], positions[:leading]) {
		s.Fail(t.Errorf("layers", "got an output of shape %v, want a vector for each position of the labels, %v, or one for each sample", x, ir.Shape(positions)))
	}
	y := project(s, t, output, x, graph.Projection{Units: ir.Shape(shape[leading:]).Size()})
	if slices.Equal(y.Shape(), shape) {
		return y
	}
	return y.Reshape(shape...)
}

// labelRank returns how many axes the labels of a task's input have, with that of the batch, or 0 if it has none.
func labelRank(t task.Task) int {
	splits := t.TaskBase().Input
	for _, split := range slices.Sorted(maps.Keys(splits)) {
		for _, f := range splits[split].Layouts(t.InputLimits())[0] {
			if f.Name == input.Labels {
				return len(f.Shape)
			}
		}
	}
	return 0
}

// requireVectors refuses layers whose output x is not one vector for each sample.
func requireVectors(s *graph.Scope, t *task.Base, x graph.Tensor) {
	cure := "Flatten()"
	switch {
	case x.Rank() == 2:
		return
	case x.Rank() == 3 && x.Source() != nil && x.Source().Padded():
		cure = "SequencePool()"
	case x.Rank() == 3:
		cure = "Flatten(), or SequencePool() for a sequence"
	case x.Rank() == 4:
		cure = "Flatten() or GlobalPool(), or, for a label at each pixel, set the input's label_shape"
	}
	s.Fail(t.Errorf("layers", "got an output of shape %v, want one vector for each sample; add %s", x, cure))
}
