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
	task.Base  `doc:"Predicts one class for each sample. Its output layer makes the logits, and it minimises the mean loss."`
	Layers     []layer.Layer `param:"layers" doc:"Turn each sample into a vector."`
	Output     *layer.Layer  `param:"output" doc:"Turns that vector into logits. With None, the layers must give the logits themselves."`
	NumClasses int           `param:"num_classes,required" min:"2" max:"16777216" doc:"Labels run from 0 to one less than this."`
	Loss       task.Loss     `param:"loss" doc:"Scores each sample's logits against its label."`
	QDomain    quant.Domain  `param:"qdomain,inherit" doc:"Quantizes the output layer, and each layer that sets no qdomain of its own. None means no quantization."`
}

func init() { registry.Register(Classifier{Output: defaultOutput(), Loss: &CrossEntropy{}}) }

// InputLimits implements task.Task.
func (c *Classifier) InputLimits() input.Limits { return input.Limits{NumClasses: c.NumClasses} }

// Forward implements task.Task.
func (c *Classifier) Forward(s *graph.Scope, batch task.Batch) task.Result {
	if s.Vocabulary(batch(input.Inputs)) > 0 && (len(c.Layers) == 0 || !embeds(c.Layers[0])) {
		s.Fail(c.Errorf("layers", "must begin with an Embedding, since the input is text"))
	}
	x, labels := layer.Chain(s, c.Layers, batch(input.Inputs)), batch(input.Labels)
	requireVectors(s, &c.Base, x)
	logits := project(s, &c.Base, c.Output, x, graph.Projection{Units: c.NumClasses})
	loss := task.Mean("loss", losses(s, c.Loss, logits, labels))
	accuracy := task.Mean("accuracy", logits.ArgMax().Equal(labels))
	return task.Result{Objective: loss.Sum.Div(loss.Weight), Prediction: logits, Loss: loss, Metrics: []task.Metric{accuracy}}
}

// embeds reports whether l is an Embedding, or may hand its input to one.
func embeds(l layer.Layer) bool {
	if group, ok := l.(*layers.Sequential); ok {
		return len(group.Layers) > 0 && embeds(group.Layers[0])
	}
	return len(registry.Find[*layers.Embedding](l)) > 0
}
