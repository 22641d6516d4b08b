package tasks

import (
	"maps"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
)

// Regressor predicts one quantity for each sample.
type Regressor struct {
	task.Base `doc:"Predicts one quantity for each sample. Its output layer makes the prediction, and it minimises the mean squared error, divided by the labels' variance if the input knows it. Predictions, rmse and mae are in the label's own units."`
	Layers    []layer.Layer `param:"layers" doc:"Turn each sample into a vector."`
	Output    *layer.Layer  `param:"output" doc:"Turns that vector into one number. With None, the layers must give a vector of one themselves."`
	QDomain   quant.Domain  `param:"qdomain,inherit" doc:"Quantizes the output layer, and each layer that sets no qdomain of its own. None means no quantization."`
}

func init() { registry.Register(Regressor{Output: defaultOutput()}) }

// InputLimits implements task.Task.
func (*Regressor) InputLimits() input.Limits { return input.Limits{Regression: true} }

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
	x := layer.Chain(s, r.Layers, batch(input.Inputs))
	requireVectors(s, &r.Base, x)
	// The layers work in standard units, so that one learning rate suits labels of any size.
	standard := project(s, &r.Base, r.Output, x, graph.Projection{Units: 1}).Reshape(x.Dim(0))
	centered, outputs := batch(input.Labels).Plus(-mean), []task.Output(nil)
	if slices.Contains(s.Batch().Features, input.CenteredLabels) {
		centered, outputs = batch(input.CenteredLabels), []task.Output{{Name: task.CenteredOutput, Value: standard.Times(deviation)}}
	}
	miss := standard.Sub(centered.Times(1 / deviation))
	loss, missInUnits := task.Mean("loss", miss.Mul(miss)), miss.Times(deviation)
	rmse := task.Mean("rmse", missInUnits.Mul(missInUnits))
	rmse.Report = task.ReportRootMean
	return task.Result{
		Objective:  loss.Sum.Div(loss.Weight),
		Prediction: standard.Times(deviation).Plus(mean),
		Outputs:    outputs,
		Loss:       loss,
		Metrics:    []task.Metric{rmse, task.Mean("mae", missInUnits.Abs())},
	}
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
