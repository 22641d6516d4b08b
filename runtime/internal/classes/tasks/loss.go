package tasks

import (
	"slices"
	"strconv"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/task"
)

func init() {
	registry.Register(CrossEntropy{})
	registry.Register(SquaredError{})
	registry.Register(LossSum{})
}

// CrossEntropy is torch.nn.CrossEntropyLoss, and the default loss for classes.
type CrossEntropy struct {
	registry.Node  `doc:"The negative logarithm of the probability that the softmax of the logits gives to the label."`
	LabelSmoothing float64   `param:"label_smoothing" min:"0" max:"1" doc:"The share of each label that is spread evenly over all the classes."`
	ClassWeights   []float64 `param:"class_weights" hint:"for balanced weights, give each class samples / (classes * its count)" minlen:"2" min:"0" doc:"A factor for each class. As in PyTorch, the mean is then over the weights of the labels, unless those are soft."`
}

// Validate refuses weights that leave nothing to learn.
func (c *CrossEntropy) Validate() error {
	if len(c.ClassWeights) > 0 && slices.Max(c.ClassWeights) == 0 {
		return c.Errorf("class_weights", "are all 0; give some class a weight")
	}
	return nil
}

// Losses implements task.Loss.
func (c *CrossEntropy) Losses(s *graph.Scope, logits, labels graph.Tensor) graph.Tensor {
	if labels.Rank() < logits.Rank() && c.ClassWeights == nil {
		return logits.SmoothedCrossEntropy(labels, c.LabelSmoothing)
	}
	// surprise returns the weighted -log p of each class.
	surprise := func() graph.Tensor { return c.weighted(s, logits, logits.LogSoftmax(-1).Neg(), graph.Tensor{}) }
	var each graph.Tensor
	if labels.Rank() == logits.Rank() {
		each = surprise().Mul(labels).Sum(-1)
	} else {
		each = c.weighted(s, logits, logits.CrossEntropy(labels), labels)
	}
	if c.LabelSmoothing > 0 {
		each = each.Lerp(surprise().Mean(-1), c.LabelSmoothing)
	}
	return each
}

// weighted multiplies x by the weights of the given classes or, without those, of each along its last axis.
func (c *CrossEntropy) weighted(s *graph.Scope, logits, x, classes graph.Tensor) graph.Tensor {
	if c.ClassWeights == nil {
		return x
	}
	if len(c.ClassWeights) != logits.Dim(-1) {
		s.Fail(c.Errorf("class_weights", "has %d weights, want one for each of the %d classes", len(c.ClassWeights), logits.Dim(-1)))
	}
	weights := x.Vector(c.ClassWeights)
	if classes != (graph.Tensor{}) {
		weights = weights.Take(0, classes)
	}
	return x.Mul(weights)
}

// isPlainCrossEntropy takes nil, which a task that was made in Go may have, for the default.
func isPlainCrossEntropy(l task.Loss) bool {
	c, ok := l.(*CrossEntropy)
	return l == nil || ok && c.LabelSmoothing == 0 && c.ClassWeights == nil
}

// refuseClassWeights is for a task whose mean cannot be the weighted one.
func refuseClassWeights(l task.Loss, class string) error {
	if c, ok := l.(*CrossEntropy); ok && c.ClassWeights != nil {
		return c.Errorf("class_weights", "cannot be used in a %s; remove it", class)
	}
	return nil
}

// SquaredError is torch.nn.MSELoss, and the default loss for quantities.
type SquaredError struct {
	registry.Node `doc:"The square of the difference between a prediction and its label."`
}

// Losses implements task.Loss.
func (e *SquaredError) Losses(s *graph.Scope, predictions, labels graph.Tensor) graph.Tensor {
	if predictions.Rank() != labels.Rank() {
		s.Fail(e.Errorf("", "compares quantities, but the labels are classes; use CrossEntropy()"))
	}
	miss := predictions.Sub(labels)
	return miss.Mul(miss)
}

// LossSum adds up losses.
type LossSum struct {
	registry.Node `doc:"The weighted sum of several losses, such as Dice and cross-entropy."`
	Terms         []task.Loss `param:"losses,required" minlen:"1" doc:"The losses to add."`
	Weights       []float64   `param:"weights" minlen:"1" above:"0" doc:"A factor for each. None means 1 for all."`
}

// Validate counts the weights, and refuses a term whose mean is not over the labels.
func (l *LossSum) Validate() error {
	if l.Weights != nil && len(l.Weights) != len(l.Terms) {
		return l.Errorf("weights", "has %d, want one for each of the %d losses", len(l.Weights), len(l.Terms))
	}
	for _, term := range l.Terms {
		if err := refuseClassWeights(term, "LossSum"); err != nil {
			return err
		}
	}
	return nil
}

// Losses implements task.Loss.
func (l *LossSum) Losses(s *graph.Scope, logits, labels graph.Tensor) (sum graph.Tensor) {
	for i, term := range l.Terms {
		var each graph.Tensor
		s.Within(strconv.Itoa(i), s.Settings(), func(s *graph.Scope) { each = term.Losses(s, logits, labels) })
		if l.Weights != nil {
			each = each.Times(l.Weights[i])
		}
		switch {
		case i == 0:
			sum = each
		case each.Rank() < sum.Rank():
			sum = sum.Add(stretched(each, sum))
		default:
			sum = stretched(sum, each).Add(each)
		}
	}
	return sum
}

// losses applies l, in a scope named loss unless it is a plain cross-entropy.
func losses(s *graph.Scope, l task.Loss, logits, labels graph.Tensor) (each graph.Tensor) {
	if isPlainCrossEntropy(l) {
		return new(CrossEntropy).Losses(s, logits, labels)
	}
	s.Within("loss", s.Settings(), func(s *graph.Scope) { each = l.Losses(s, logits, labels) })
	return each
}

// meanWhere returns the mean of the values at the positions that count, which are the first axes
// of values. The zero tensor counts all of them.
func meanWhere(name string, values, counts graph.Tensor) task.Metric {
	if counts == (graph.Tensor{}) {
		return task.Mean(name, values)
	}
	counts = stretched(counts, values)
	return task.Metric{Name: name, Sum: graph.Where(counts, values, values.Const(0)).Sum(), Weight: counts.Sum()}
}

// stretched repeats x along the last axis of like, if it lacks that.
func stretched(x, like graph.Tensor) graph.Tensor {
	if x.Rank() == like.Rank() {
		return x
	}
	return x.Reshape(append(x.Shape(), 1)...).BroadcastTo(like.Shape()...)
}
