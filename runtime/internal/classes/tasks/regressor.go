package tasks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// Regressor predicts quantities for each sample.
type Regressor struct {
	task.Base `doc:"Predicts one quantity for each sample, or as many as its labels have. Its output layer makes the prediction, and it minimises the mean loss, in units of the labels' standard deviation if the input knows it. Predictions, rmse and mae are in the label's own units."`
	Layers    []layer.Layer `param:"layers" doc:"Turn each sample into a vector, or into one for each position of its labels."`
	Output    *layer.Layer  `param:"output" doc:"Turns that vector into a number for each label. With None, the layers must give those themselves."`
	Loss      task.Loss     `param:"loss" doc:"Scores each prediction against its label, both in standard units."`
	QDomain   quant.Domain  `param:"qdomain,inherit" doc:"Quantizes the output layer, and each layer that sets no qdomain of its own. None means no quantization."`
}

func init() { registry.Register(Regressor{Output: defaultOutput(), Loss: &SquaredError{}}) }

// InputLimits implements task.Task.
func (*Regressor) InputLimits() input.Limits { return input.Limits{Regression: true} }

// NamesOutputs implements task.OutputNamer.
func (r *Regressor) NamesOutputs() bool { return r.shaped(labelRank(r)) }

func (*Regressor) shaped(rank int) bool { return rank > 1 }

// Forward implements task.Task.
func (r *Regressor) Forward(s *graph.Scope, batch task.Batch) task.Result {
	return r.forwardScaled(s, batch, labelScale(&r.Base))
}

// forwardScaled is Forward, for labels of the given scale.
func (r *Regressor) forwardScaled(s *graph.Scope, batch task.Batch, units scale) task.Result {
	if s.Vocabulary(batch(input.Labels)) > 0 {
		s.Fail(r.Errorf("input", "is text, which has no quantities for labels; use a Table, or Records"))
	}
	if len(registry.Find[*CrossEntropy](r.Loss)) > 0 {
		s.Fail(r.Errorf("loss", "is a CrossEntropy, which is for classes; use SquaredError(), or a Classifier"))
	}
	x, labels := layer.Chain(s, r.Layers, batch(input.Inputs)), batch(input.Labels)
	// The layers work in standard units, so that one learning rate suits labels of any size.
	standard := predict(s, &r.Base, r.Output, x, labels.Shape())
	mean, deviation := labels.Vector(units.means), labels.Vector(units.deviations)
	centered, outputs := labels.Sub(mean), []task.Output(nil)
	if slices.Contains(s.Batch().Features, input.CenteredLabels) {
		centered, outputs = batch(input.CenteredLabels), []task.Output{{Name: task.CenteredOutput, Value: standard.Mul(deviation)}}
	}
	if labels.Rank() > 1 && standard.Role(1) == graph.TimeAxis && standard.Source().Padded() {
		s.Fail(r.Errorf("layers", "got a padded sequence, which has no fixed number of values; add SequencePool()"))
	}
	target := centered.Mul(labels.Vector(units.reciprocals()))
	var loss task.Metric
	settings := s.Settings()
	settings.Quantities = true
	s.Within("", settings, func(s *graph.Scope) {
		loss = task.Mean("loss", losses(s, cmp.Or[task.Loss](r.Loss, &SquaredError{}), standard, target))
	})
	miss := standard.Sub(target).Mul(deviation)
	result := task.Result{
		Objective:  loss.Sum.Div(loss.Weight),
		Prediction: standard.Mul(deviation).Add(mean),
		Outputs:    outputs,
		Loss:       loss,
		Metrics:    errorMetrics("", miss),
	}
	if columns := len(units.means); columns > 1 {
		for i := range columns {
			result.Metrics = append(result.Metrics, errorMetrics(fmt.Sprint("_", i), miss.Slice(miss.Rank()-1, i, i+1))...)
		}
	}
	if r.shaped(labels.Rank()) {
		if result.Outputs = []task.Output{{Name: "value", Value: result.Prediction}}; !s.Batch().Predicting {
			result.Outputs = append(result.Outputs, outputs...) // for eval.metrics
		}
		result.Weights, result.Targets = s.Const(1).BroadcastTo(labels.Shape()...), labels.Dim(-1)
	}
	return result
}

func errorMetrics(suffix string, miss graph.Tensor) []task.Metric {
	rmse := task.Mean("rmse"+suffix, miss.Mul(miss))
	rmse.Report = task.ReportRootMean
	return []task.Metric{rmse, task.Mean("mae"+suffix, miss.Abs())}
}

// A scale has the statistics of each place on the last axis of labels, or one pair for all.
type scale struct{ means, deviations []float64 }

func (s scale) reciprocals() (all []float64) {
	for _, deviation := range s.deviations {
		all = append(all, 1/deviation)
	}
	return all
}

// labelScale asks any split, since all have the statistics that were fitted on the training split.
func labelScale(t *task.Base) scale {
	for _, split := range slices.Sorted(maps.Keys(t.Input)) {
		for _, in := range input.Leaves(t.Input[split]) {
			switch in := in.(type) {
			case input.ColumnScaler:
				means, deviations := in.ColumnScales()
				return scale{means, deviations}
			case input.LabelScaler:
				mean, deviation := in.LabelScale()
				return scale{[]float64{mean}, []float64{deviation}}
			}
		}
	}
	return scale{[]float64{0}, []float64{1}}
}
