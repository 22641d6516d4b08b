package tasks

import (
	"cmp"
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
	mean, deviation := labelScale(&r.Base)
	return r.forwardScaled(s, batch, mean, deviation)
}

// forwardScaled is Forward, for labels of the given mean and standard deviation.
func (r *Regressor) forwardScaled(s *graph.Scope, batch task.Batch, mean, deviation float64) task.Result {
	if s.Vocabulary(batch(input.Labels)) > 0 {
		s.Fail(r.Errorf("input", "is text, which has no quantities for labels; use a Table, or Records"))
	}
	if _, ok := r.Loss.(*CrossEntropy); ok {
		s.Fail(r.Errorf("loss", "is a CrossEntropy, which is for classes; use SquaredError(), or a Classifier"))
	}
	x, labels := layer.Chain(s, r.Layers, batch(input.Inputs)), batch(input.Labels)
	// The layers work in standard units, so that one learning rate suits labels of any size.
	standard := predict(s, &r.Base, r.Output, x, labels.Shape())
	centered, outputs := labels.Plus(-mean), []task.Output(nil)
	if slices.Contains(s.Batch().Features, input.CenteredLabels) {
		centered, outputs = batch(input.CenteredLabels), []task.Output{{Name: task.CenteredOutput, Value: standard.Times(deviation)}}
	}
	if labels.Rank() > 1 && standard.Role(1) == graph.TimeAxis && standard.Source().Padded() {
		s.Fail(r.Errorf("layers", "got a padded sequence, which has no fixed number of values; add SequencePool()"))
	}
	target := centered.Times(1 / deviation)
	loss := task.Mean("loss", losses(s, cmp.Or[task.Loss](r.Loss, &SquaredError{}), standard, target))
	missInUnits := standard.Sub(target).Times(deviation)
	rmse := task.Mean("rmse", missInUnits.Mul(missInUnits))
	rmse.Report = task.ReportRootMean
	result := task.Result{
		Objective:  loss.Sum.Div(loss.Weight),
		Prediction: standard.Times(deviation).Plus(mean),
		Outputs:    outputs,
		Loss:       loss,
		Metrics:    []task.Metric{rmse, task.Mean("mae", missInUnits.Abs())},
	}
	if r.shaped(labels.Rank()) {
		result.Outputs = []task.Output{{Name: "value", Value: result.Prediction}}
		result.Weights, result.Targets = s.Const(1).BroadcastTo(labels.Shape()...), labels.Dim(-1)
	}
	return result
}

// labelScale asks any split, since all have the statistics that were fitted on the training split.
func labelScale(t *task.Base) (mean, deviation float64) {
	for _, split := range slices.Sorted(maps.Keys(t.Input)) {
		for _, in := range input.Leaves(t.Input[split]) {
			if scaler, ok := in.(input.LabelScaler); ok {
				return scaler.LabelScale()
			}
		}
	}
	return 0, 1
}
