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
	task.Base `doc:"Predicts one quantity for each sample. It adds a dense layer named output, and minimises the mean squared error, divided by the labels' variance if the input knows it. Predictions, rmse and mae are in the label's own units."`
	Layers    []layer.Layer `param:"layers" doc:"Turn each sample into a vector."`
	QDomain   quant.Domain  `param:"qdomain,inherit" doc:"Quantizes the output layer, and each layer that sets no qdomain of its own. None means no quantization."`
}

func init() { registry.Register(Regressor{}) }

// InputLimits implements task.Task.
func (*Regressor) InputLimits() input.Limits { return input.Limits{Regression: true} }

// Forward implements task.Task.
func (r *Regressor) Forward(s *graph.Scope, batch task.Batch) task.Result {
	if s.Settings().Sequence != nil {
		s.Fail(r.Errorf("input", "is text, which has no quantities for labels; use a Table"))
	}
	x := layer.Chain(s, r.Layers, batch(input.Inputs))
	if x.Rank() != 2 {
		s.Fail(r.Errorf("layers", "got an output of shape %v, want one vector for each sample; add Flatten()", x))
	}
	// The layers work in standard units, so that one learning rate suits labels of any size.
	mean, deviation := r.labelScale()
	standard := layer.Call(s, outputLayer(1, true, r.QDomain), x).Reshape(x.Dim(0))
	miss := standard.Sub(batch(input.Labels).Plus(-mean).Times(1 / deviation))
	loss, missInUnits := task.Mean("loss", miss.Mul(miss)), miss.Times(deviation)
	rmse := task.Mean("rmse", missInUnits.Mul(missInUnits))
	rmse.Report = task.ReportRootMean
	return task.Result{
		Objective:  loss.Sum.Div(loss.Weight),
		Prediction: standard.Times(deviation).Plus(mean),
		Loss:       loss,
		Metrics:    []task.Metric{rmse, task.Mean("mae", missInUnits.Abs())},
	}
}

// labelScale asks any split, since all have the facts of training.
func (r *Regressor) labelScale() (mean, deviation float64) {
	for _, split := range slices.Sorted(maps.Keys(r.Input)) {
		for _, in := range input.Leaves(r.Input[split]) {
			if scaler, ok := in.(input.LabelScaler); ok {
				return scaler.LabelScale()
			}
		}
	}
	return 0, 1
}
