// Package tasks has the built-in tasks. Importing it registers them.
package tasks

import (
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/layers"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// Classifier predicts the classes of each sample, or of each position in it.
type Classifier struct {
	task.Base   `doc:"Predicts one class for each sample, or for each pixel or position if the labels have those. Its output layer makes the logits, and it minimises the mean loss."`
	Layers      []layer.Layer `param:"layers" doc:"Turn each sample into a vector, or into one for each position of its labels."`
	Output      *layer.Layer  `param:"output" doc:"Turns that vector into logits. With None, the layers must give the logits themselves."`
	NumClasses  int           `param:"num_classes,required" min:"2" max:"16777216" doc:"Labels run from 0 to one less than this."`
	Targets     string        `param:"targets" choices:"class,soft,multi_label" doc:"What a label is: a class, a probability for each class, or a 0 or 1 for each class, of which any number may apply."`
	IgnoreIndex *int          `param:"ignore_index" min:"-16777216" max:"16777216" doc:"A label, such as 255, that marks the pixels or positions to leave out of the loss and the metrics."`
	Loss        task.Loss     `param:"loss" hint:"LossSum(losses = [...]) adds up several" doc:"Scores each sample's logits against its label."`
	QDomain     quant.Domain  `param:"qdomain,inherit" doc:"Quantizes the output layer, and each layer that sets no qdomain of its own. None means no quantization."`
}

func init() {
	registry.Register(Classifier{Output: defaultOutput(), Targets: "class", Loss: &CrossEntropy{}})
}

// InputLimits implements task.Task.
func (c *Classifier) InputLimits() input.Limits {
	limits := input.Limits{NumClasses: c.NumClasses, SoftLabels: c.Targets == "soft", MultiLabel: c.Targets == "multi_label", MixedLabels: true}
	if c.IgnoreIndex != nil {
		limits.Ignores, limits.IgnoreIndex = true, *c.IgnoreIndex
	}
	return limits
}

// NamesOutputs implements task.OutputNamer.
func (c *Classifier) NamesOutputs() bool { return c.shaped(labelRank(c)) }

func (c *Classifier) shaped(rank int) bool {
	limits := c.InputLimits()
	if limits.SoftLabels {
		rank--
	}
	return limits.MultiLabel || rank > 1
}

// Forward implements task.Task.
func (c *Classifier) Forward(s *graph.Scope, batch task.Batch) task.Result {
	if s.Vocabulary(batch(input.Inputs)) > 0 && (len(c.Layers) == 0 || !embeds(c.Layers[0])) {
		s.Fail(c.Errorf("layers", "must begin with an Embedding, since the input is text"))
	}
	x, labels := c.encode(s, batch), batch(input.Labels)
	positions := c.positions(s, labels)
	logits := predict(s, &c.Base, c.Output, x, positions, c.NumClasses)
	var counts graph.Tensor
	if len(positions) > 1 {
		counts = counted(s, batch, logits)
	}
	if c.IgnoreIndex != nil {
		if len(positions) == 1 || c.Targets != "class" {
			s.Fail(c.Errorf("ignore_index", "needs a class for each pixel or position; remove it, and drop any such samples from the data"))
		}
		ignored, zero := labels.Equal(s.Const(float64(*c.IgnoreIndex))), s.Const(0)
		labels, counts = graph.Where(ignored, zero, labels), graph.Where(ignored, zero, counts)
	}
	if s.Training() && slices.Contains(s.Batch().Features, input.MixedLabels) {
		labels = batch(input.MixedLabels)
	}
	result := c.score(s, logits, labels, counts)
	limits := c.InputLimits()
	switch {
	case limits.MultiLabel:
		result.Outputs = []task.Output{{Name: "probabilities", Value: logits.Sigmoid()}}
		result.Weights, result.Targets = s.Real(logits).BroadcastTo(labels.Shape()...), c.NumClasses
	case len(positions) > 1:
		result.Outputs = []task.Output{{Name: "class", Value: logits.ArgMax(), ClassesOf: input.Labels}, {Name: "probabilities", Value: logits.Softmax(-1)}}
		if !limits.SoftLabels {
			result.Weights = counts
		}
	}
	return result
}

// encode applies the layers. Those that take types are told which text of a pair each token is in.
func (c *Classifier) encode(s *graph.Scope, batch task.Batch) graph.Tensor {
	const name = "types"
	in, types := layer.List(batch(input.Inputs)), input.TypesOf(input.Inputs)
	if slices.Contains(s.Batch().Features, types) && slices.Contains(layer.ChainSignature(c.Layers).Keywords, name) {
		in = in.With(name, batch(types))
	}
	return layer.Only(s, c.Layers, layer.ApplyChain(s, c.Layers, in))
}

// positions returns the shape of the labels, without any axis of classes.
func (c *Classifier) positions(s *graph.Scope, labels graph.Tensor) []int {
	if limits := c.InputLimits(); !limits.SoftLabels && !limits.MultiLabel {
		return labels.Shape()
	}
	if labels.Rank() < 2 || labels.Dim(-1) != c.NumClasses || s.Vocabulary(labels) > 0 {
		s.Fail(c.Errorf("targets", "is %q, which needs labels whose last axis has the %d classes, but they have shape %v; read them with label_shape in Npy, or an ArrayFeature in Records", c.Targets, c.NumClasses, labels))
	}
	return labels.Shape()[:labels.Rank()-1]
}

// counted returns 1 at the positions that count: not padding, and of a word only its first token.
func counted(s *graph.Scope, batch task.Batch, logits graph.Tensor) graph.Tensor {
	if starts := input.WordStartsOf(input.Inputs); slices.Contains(s.Batch().Features, starts) && s.Vocabulary(batch(input.Labels)) > 0 {
		return batch(starts)
	}
	classes := logits.ArgMax()
	return s.Real(classes).BroadcastTo(classes.Shape()...)
}

// score returns the loss and the metrics, at the positions that count.
func (c *Classifier) score(s *graph.Scope, logits, labels, counts graph.Tensor) task.Result {
	limits, soft := c.InputLimits(), labels.Rank() == logits.Rank()
	entropy, isEntropy := c.Loss.(*CrossEntropy)
	if limits.MultiLabel && (c.Loss == nil || len(registry.Find[*CrossEntropy](c.Loss)) > 0) {
		s.Fail(c.Errorf("loss", `is a CrossEntropy, whose classes exclude each other; for several labels, use BinaryCrossEntropy from "@lingo//losses/binary_cross_entropy.star"`))
	}
	var loss task.Metric
	settings := s.Settings()
	settings.Counted = counts
	s.Within("", settings, func(s *graph.Scope) { loss = meanWhere("loss", losses(s, c.Loss, logits, labels), counts) })
	result := task.Result{Objective: loss.Sum.Div(loss.Weight), Prediction: logits}
	if limits.Ignores { // Nothing in a batch may count.
		result.Objective = loss.Mean()
	}
	if isEntropy && entropy.ClassWeights != nil && !soft {
		if s.Training() && entropy.LabelSmoothing > 0 && slices.Contains(entropy.ClassWeights, 0) {
			s.Fail(entropy.Errorf("class_weights", "has a 0, but label_smoothing gives that class's labels a loss, so a batch of them has no mean; remove the smoothing, or give the class a weight"))
		}
		loss.Weight = meanWhere("", entropy.weighted(s, logits, s.Const(1), labels), counts).Sum
		result.Objective = loss.Mean()
	}
	var right graph.Tensor
	switch {
	case limits.MultiLabel:
		right = logits.Greater(s.Const(0)).Equal(labels.Greater(s.Const(0.5)))
	case soft:
		right = logits.ArgMax().Equal(labels.ArgMax())
	default:
		right = logits.ArgMax().Equal(labels)
	}
	result.Loss, result.Metrics = loss, []task.Metric{meanWhere("accuracy", right, counts)}
	if isEntropy && !isPlainCrossEntropy(entropy) {
		result.Metrics = append(result.Metrics, meanWhere("cross_entropy", losses(s, nil, logits, labels), counts))
	}
	return result
}

// embeds reports whether l is an Embedding, or may hand its input to one.
func embeds(l layer.Layer) bool {
	if group, ok := l.(*layers.Sequential); ok {
		return len(group.Layers) > 0 && embeds(group.Layers[0])
	}
	return len(registry.Find[*layers.Embedding](l)) > 0
}
