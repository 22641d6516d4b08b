package engine

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/task"
)

// A training step outputs a row of scalars for the task, then one for each learner,
// and then the sum and the weight of each metric that it logs.
const (
	lossSum = iota
	lossWeight
	finite // in the task's row
	taken
	taskOutputs

	gradNorm       = finite // in a learner's
	learnerOutputs = gradNorm + 1
)

// minimize adds the updates of a task's learners, and returns the step's outputs.
func (s *step) minimize(scope *graph.Scope, batch task.Batch, result task.Result) []graph.Tensor {
	t := s.member.TaskBase()
	if len(t.Train.Learner) == 0 {
		scope.Fail(t.Train.Errorf("learner", "got no learner, want at least one"))
	}
	step := learner.Step{Learners: t.Train.Learner, EMADecay: t.Train.EMADecay, EMASchedule: t.Train.EMASchedule}
	step.Losses = []learner.Loss{{Name: learner.MainLoss, Value: result.Objective, Weight: cmp.Or(result.ObjectiveWeight, result.Loss.Weight).Reshape()}}
	for _, m := range result.Metrics {
		loss := learner.Loss{Name: m.Name, Value: valueOf(m)}
		if m.Report != task.ReportSum {
			loss.Weight = m.Weight.Reshape()
		}
		step.Losses = append(step.Losses, loss)
	}
	if masker, ok := t.Input[task.TrainSplit].(input.Masker); ok && len(masker.VariableFilters()) > 0 {
		step.Sources = learner.Sources{Filters: masker.VariableFilters(), Selected: batch(input.SourceSelected)}
	}
	if result.Weights != (graph.Tensor{}) {
		step.Required = []graph.Tensor{result.Loss.Weight.Reshape()}
	}
	if s.shard != nil {
		step.Ranks = s.shard
	}
	var outcome learner.Outcome
	settings := scope.Settings()
	settings.Untrainable = false // The learners' state moves even if only a layer within the task is trainable.
	scope.Within("", settings, func(scope *graph.Scope) { outcome = step.Minimize(scope) })

	outputs := []graph.Tensor{result.Loss.Sum.Reshape(), result.Loss.Weight.Reshape(), outcome.Finite, outcome.Taken}
	for i, l := range step.Learners {
		sum, weight := outputs[lossSum], outputs[lossWeight]
		if l.LossName != learner.MainLoss {
			m := result.Metrics[slices.IndexFunc(result.Metrics, func(m task.Metric) bool { return m.Name == l.LossName })]
			weight = m.Weight.Reshape()
			sum = valueOf(m).Mul(weight)
		}
		outputs = append(outputs, sum, weight, outcome.GradNorms[i])
	}
	if result.MetricsInTraining {
		outputs = append(outputs, s.log(result.Metrics)...)
	}
	return outputs
}

// valueOf is [Metric.Value] within a graph, for one batch.
func valueOf(m task.Metric) graph.Tensor {
	sum := m.Sum.Reshape()
	switch m.Report {
	case task.ReportExpMean:
		return sum.Div(m.Weight.Reshape()).Exp()
	case task.ReportRootMean:
		return sum.Div(m.Weight.Reshape()).Sqrt()
	case task.ReportSum:
		return sum
	}
	return m.Mean().Reshape()
}
