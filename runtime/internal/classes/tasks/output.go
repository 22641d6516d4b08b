package tasks

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/classes/layers"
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

// CrossEntropy is the loss that tasks have by default.
type CrossEntropy struct {
	registry.Node `doc:"The negative logarithm of the probability that the softmax of the logits gives to the label."`
}

func init() { registry.Register(CrossEntropy{}) }

// Losses implements task.Loss.
func (*CrossEntropy) Losses(_ *graph.Scope, logits, labels graph.Tensor) graph.Tensor {
	return logits.CrossEntropy(labels)
}

// isCrossEntropy takes nil, which a task that was made in Go may have, for the default.
func isCrossEntropy(l task.Loss) bool {
	_, ok := l.(*CrossEntropy)
	return ok || l == nil
}

// losses applies l, in a scope named loss unless it is the default.
func losses(s *graph.Scope, l task.Loss, logits, labels graph.Tensor) (each graph.Tensor) {
	if isCrossEntropy(l) {
		return logits.CrossEntropy(labels)
	}
	s.Within("loss", s.Settings(), func(s *graph.Scope) { each = l.Losses(s, logits, labels) })
	return each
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
	}
	s.Fail(t.Errorf("layers", "got an output of shape %v, want one vector for each sample; add %s", x, cure))
}
