package main

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// Regression predicts numbers.
type Regression struct {
	task.Base `doc:"Predicts numbers, and minimises the mean squared error."`
	Layers    []layer.Layer `param:"layers" doc:"Turn each sample into a prediction of the labels' shape."`
}

func init() { registry.Register(Regression{}) }

// InputLimits implements task.Task.
func (*Regression) InputLimits() input.Limits { return input.Limits{} }

// Forward implements task.Task.
func (r *Regression) Forward(s *graph.Scope, batch task.Batch) task.Result {
	y, labels := layer.Chain(s, r.Layers, batch(input.Inputs)), batch(input.Labels)
	if y.String() != labels.String() {
		s.Fail(r.Errorf("layers", "got an output of shape %v, want that of the labels, %v", y, labels))
	}
	miss := y.Sub(labels)
	loss := task.Mean("loss", miss.Mul(miss))
	return task.Result{
		Objective: loss.Sum.Div(loss.Weight), Prediction: y,
		Loss: loss, Metrics: []task.Metric{task.Mean("absolute_error", miss.Abs())},
	}
}
