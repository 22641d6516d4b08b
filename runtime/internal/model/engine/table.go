package engine

import (
	"math"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/learner/metric"
	"github.com/lingo/lingo/runtime/task"
)

// A table gathers what one of eval.metrics needs of a split.
type table struct {
	metric  *metric.Pair
	score   metric.Score
	rows    metric.Table
	targets int  // see [task.Result.Targets]; their rows take turns
	spoilt  bool // a number was not finite
}

// The columns that a step outputs for a table, before the metric's own.
const (
	countsColumn = iota // 0 for a row that is left out
	labelColumn
	ownColumns
)

// tabulate notes a table for each of eval.metrics, and returns the rows that a batch adds to each.
func (s *step) tabulate(scope *graph.Scope, batch task.Batch, result task.Result) (all []graph.Tensor) {
	for _, m := range s.member.TaskBase().Eval.SplitMetrics() {
		comparer, ok := m.(metric.Comparer)
		if !ok {
			continue
		}
		pair := comparer.Compared()
		if slices.ContainsFunc(s.metrics, func(own Metric) bool { return own.Name == pair.Name }) {
			scope.Fail(pair.Errorf("name", "the task has a metric named %q already; choose another name", pair.Name))
		}
		output, labels := measured(scope, pair, batch, result)
		labels = withoutUnitAxis(labels)
		if rank := labels.Rank(); output.Rank() < rank || output.Rank() > rank+1 || !slices.Equal(output.Shape()[:rank], labels.Shape()) {
			scope.Fail(pair.Errorf("output", "has shape %v, want a number or a score for each class for each of the labels, %v", output, labels))
		}
		flat := func(x graph.Tensor, width int) graph.Tensor {
			return graph.Tensor(ir.ValueOf(ir.Value(x).Node())).Reshape(labels.Size(), width)
		}
		counts := countedRows(scope, pair, output, labels, result.Weights)
		kept, score := comparer.Plan(scope, flat(output, output.Size()/labels.Size()), flat(labels, 1).Reshape(labels.Size()))
		s.tables = append(s.tables, table{metric: pair, score: score, targets: separateTargets(scope, pair, result)})
		all = append(all, graph.Concat(1, flat(counts, 1), flat(labels, 1), kept))
	}
	return all
}

// separateTargets returns how many targets a metric scores one by one.
func separateTargets(scope *graph.Scope, pair *metric.Pair, result task.Result) int {
	if result.Targets <= 1 || pair.Label != input.Labels {
		return 1
	}
	for _, name := range []string{"average", "positive"} {
		if v, _ := pair.Params().Get(name); v != nil && params.Format(v) != "None" {
			scope.Fail(pair.Errorf(name, "does not apply to several labels, which are each scored alone and then averaged; remove it"))
		}
	}
	return result.Targets
}

// withoutUnitAxis makes [B] of [B 1], unless that is a sequence of one token.
func withoutUnitAxis(x graph.Tensor) graph.Tensor {
	if x.Rank() == 2 && x.Dim(1) == 1 && x.Role(1) != graph.TimeAxis {
		return x.Reshape(x.Dim(0))
	}
	return x
}

// measured returns what a metric compares. Of labels that are far from 0, that is their centred form.
func measured(scope *graph.Scope, pair *metric.Pair, batch task.Batch, result task.Result) (output, labels graph.Tensor) {
	centered, ok := outputNamed(result, task.CenteredOutput)
	if ok && pair.Output == nil && pair.Label == input.Labels && slices.Contains(scope.Batch().Features, input.CenteredLabels) {
		return centered, batch(input.CenteredLabels)
	}
	return measuredOutput(scope, pair, result), measuredLabels(scope, pair, batch, result)
}

func measuredOutput(scope *graph.Scope, pair *metric.Pair, result task.Result) graph.Tensor {
	name := Prediction
	if pair.Output != nil {
		name = *pair.Output
	}
	x, ok := outputNamed(result, name)
	switch names := outputNames(result); {
	case !ok && pair.Output == nil:
		scope.Fail(pair.Errorf("output", "is None, but the task has no one prediction; name one of its outputs: %q", names))
	case !ok:
		scope.Fail(pair.Errorf("output", "the task has no output %q%s", name, params.Hint(name, names)))
	}
	return x
}

func measuredLabels(scope *graph.Scope, pair *metric.Pair, batch task.Batch, result task.Result) graph.Tensor {
	features := scope.Batch().Features
	if slices.Contains(features, pair.Label) {
		return batch(pair.Label)
	}
	x, ok := outputNamed(result, pair.Label)
	if !ok {
		scope.Fail(pair.Errorf("label", "there is no feature or output %q%s", pair.Label, params.Hint(pair.Label, slices.Concat(features, outputNames(result)))))
	}
	return x
}

// countedRows returns, in the shape of labels, 0 for padding and for what weighs nothing in the loss.
func countedRows(scope *graph.Scope, pair *metric.Pair, output, labels, weights graph.Tensor) graph.Tensor {
	if weights != (graph.Tensor{}) {
		weights = withoutUnitAxis(weights)
	}
	if weights != (graph.Tensor{}) && slices.Equal(weights.Shape(), labels.Shape()) {
		return weights
	}
	like := labels
	if labels.Rank() == 2 && labels.Role(1) != graph.TimeAxis && output.Role(1) == graph.TimeAxis {
		like = labels.AsSequence(scope.Sequence(output))
	}
	if like.Rank() > 2 || like.Rank() == 2 && like.Role(1) != graph.TimeAxis {
		scope.Fail(pair.Errorf("label", "has shape %v, want one value for each sample, or for each token of a sequence", labels))
	}
	mask := scope.Real(like)
	if weights != (graph.Tensor{}) && weights.Rank() == 1 {
		mask = mask.Mul(weights.Reshape(labels.Dim(0), 1))
	}
	return mask.BroadcastTo(labels.Shape()...)
}

// add takes the rows of a batch.
func (t *table) add(rows []float32, width int) error {
	if t.rows.Columns == nil {
		t.rows.Columns = make([][]float64, width-ownColumns)
	}
	if len(t.rows.Columns) != width-ownColumns {
		return t.metric.Errorf("output", "has %d numbers for each label in one batch and %d in another", len(t.rows.Columns), width-ownColumns)
	}
	for row := range slices.Chunk(rows, width) {
		if row[countsColumn] == 0 {
			continue
		}
		t.spoilt = t.spoilt || slices.ContainsFunc(row, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) })
		t.rows.Labels = append(t.rows.Labels, float64(row[labelColumn]))
		for i, x := range row[ownColumns:] {
			t.rows.Columns[i] = append(t.rows.Columns[i], float64(x))
		}
	}
	return nil
}

func (t *table) value() (float64, error) {
	if t.spoilt || len(t.rows.Labels) == 0 {
		return math.NaN(), nil
	}
	if t.targets == 1 {
		return t.score(t.rows)
	}
	var sum float64
	for target := range t.targets {
		own := metric.Table{Labels: strided(t.rows.Labels, target, t.targets)}
		for _, column := range t.rows.Columns {
			own.Columns = append(own.Columns, strided(column, target, t.targets))
		}
		score, err := t.score(own)
		if err != nil {
			return 0, err
		}
		sum += score
	}
	return sum / float64(t.targets), nil
}

func strided(values []float64, first, step int) (some []float64) {
	for i := first; i < len(values); i += step {
		some = append(some, values[i])
	}
	return some
}
