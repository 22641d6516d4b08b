// Package tasks has the built-in tasks. Importing it registers them.
package tasks

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/layers"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// Classifier predicts one class for each sample.
type Classifier struct {
	task.Base  `doc:"Predicts one class for each sample. It adds a dense layer named output, and minimises the mean loss."`
	Layers     []layer.Layer `param:"layers" doc:"Turn each sample into a vector."`
	NumClasses int           `param:"num_classes,required" min:"2" max:"16777216" doc:"Labels run from 0 to one less than this."`
	Loss       task.Loss     `param:"loss" doc:"Scores each sample's logits against its label."`
	QDomain    quant.Domain  `param:"qdomain,inherit" doc:"Quantizes the output layer, and each layer that sets no qdomain of its own. None means no quantization."`
}

func init() { registry.Register(Classifier{Loss: &CrossEntropy{}}) }

// InputLimits implements task.Task.
func (c *Classifier) InputLimits() input.Limits { return input.Limits{NumClasses: c.NumClasses} }

// Forward implements task.Task.
func (c *Classifier) Forward(s *graph.Scope, batch task.Batch) task.Result {
	vectorizer := "Flatten()"
	if s.Settings().Sequence != nil {
		vectorizer = "SequencePool()"
		if !startsWithEmbedding(c.Layers) {
			s.Fail(c.Errorf("layers", "must begin with an Embedding, since the input is text"))
		}
	}
	x, labels := layer.Chain(s, c.Layers, batch(input.Inputs)), batch(input.Labels)
	if x.Rank() != 2 {
		s.Fail(c.Errorf("layers", "got an output of shape %v, want one vector for each sample; add %s", x, vectorizer))
	}
	logits := layer.Call(s, outputLayer(c.NumClasses, true, c.QDomain), x)
	loss := task.Mean("loss", losses(s, c.Loss, logits, labels))
	accuracy := task.Mean("accuracy", logits.ArgMax().Equal(labels))
	return task.Result{Objective: loss.Sum.Div(loss.Weight), Prediction: logits, Loss: loss, Metrics: []task.Metric{accuracy}}
}

func startsWithEmbedding(stack []layer.Layer) bool {
	if len(stack) == 0 {
		return false
	}
	if group, ok := stack[0].(*layers.Sequential); ok {
		return startsWithEmbedding(group.Layers)
	}
	_, ok := stack[0].(*layers.Embedding)
	return ok
}

func outputLayer(classes int, bias bool, d quant.Domain) layer.Layer {
	return &layers.Dense{Base: layer.Base{Name: "output"}, Units: classes, Activation: layer.Linear, Bias: bias, QDomain: d}
}
