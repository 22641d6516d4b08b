package metric

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

func init() {
	registry.Register(Pearson{named("pearson")})
	registry.Register(Spearman{named("spearman")})
	registry.Register(R2{named("r2")})
}

// planQuantity is Plan, for an output that is a quantity like its label.
func (p *Pair) planQuantity(s *graph.Scope, output graph.Tensor, score func(predicted, labels []float64) float64) (graph.Tensor, Score) {
	if output.Dim(1) != 1 {
		s.Fail(p.Errorf("output", "has %d numbers for each label, want one quantity", output.Dim(1)))
	}
	return output, func(t Table) (float64, error) { return score(t.Columns[0], t.Labels), nil }
}

// Pearson is SciPy's pearsonr.
type Pearson struct {
	Pair `doc:"The linear correlation between an output and its labels."`
}

// Plan implements Comparer.
func (p *Pearson) Plan(s *graph.Scope, output, _ graph.Tensor) (graph.Tensor, Score) {
	return p.planQuantity(s, output, func(x, y []float64) float64 { return stat.Correlation(x, y, nil) })
}

// Spearman is SciPy's spearmanr.
type Spearman struct {
	Pair `doc:"The correlation between the ranks of an output and those of its labels. Equal values share their mean rank."`
}

// Plan implements Comparer.
func (p *Spearman) Plan(s *graph.Scope, output, _ graph.Tensor) (graph.Tensor, Score) {
	return p.planQuantity(s, output, func(x, y []float64) float64 { return stat.Correlation(ranks(x), ranks(y), nil) })
}

func ranks(values []float64) []float64 {
	sorted, order, all := slices.Clone(values), make([]int, len(values)), make([]float64, len(values))
	floats.Argsort(sorted, order)
	for first, end := 0, 0; first < len(sorted); first = end {
		for end < len(sorted) && sorted[end] == sorted[first] {
			end++
		}
		for _, i := range order[first:end] {
			all[i] = float64(first+end+1) / 2
		}
	}
	return all
}

// R2 is scikit-learn's r2_score.
type R2 struct {
	Pair `doc:"The share of the labels' variance that an output explains."`
}

// Plan implements Comparer.
func (r *R2) Plan(s *graph.Scope, output, _ graph.Tensor) (graph.Tensor, Score) {
	return r.planQuantity(s, output, func(predicted, labels []float64) float64 {
		switch {
		case floats.Min(labels) < floats.Max(labels):
			return stat.RSquaredFrom(predicted, labels, nil)
		case slices.Equal(predicted, labels):
			return 1
		}
		return 0
	})
}
