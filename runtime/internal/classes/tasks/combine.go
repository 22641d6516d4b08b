package tasks

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/task"
)

// A term is a set of metrics, and how much it counts among others.
type term struct {
	factor  graph.Tensor
	metrics []task.Metric
}

// combine merges the terms' metrics, in the order of their first appearance. One
// that all terms have becomes their mean, by factor times weight. One that a single
// term has passes through, and any other is an error.
func combine(terms ...term) ([]task.Metric, error) {
	var combined []task.Metric
	for _, t := range terms {
		for _, m := range t.metrics {
			if slices.ContainsFunc(combined, metricNamed(m.Name)) {
				continue
			}
			mean, count := weightedMean(m, terms)
			if count == len(terms) {
				m = mean
			} else if count > 1 {
				return nil, fmt.Errorf("the metric %q is in %d of the %d losses that are combined, want one or all", m.Name, count, len(terms))
			}
			combined = append(combined, m)
		}
	}
	return combined, nil
}

// weightedMean adds up the terms' metrics of m's name, and counts them.
func weightedMean(m task.Metric, terms []term) (_ task.Metric, count int) {
	m.Sum, m.Weight = m.Sum.Const(0), m.Sum.Const(0)
	for _, t := range terms {
		if i := slices.IndexFunc(t.metrics, metricNamed(m.Name)); i >= 0 {
			m.Sum = m.Sum.Add(t.metrics[i].Sum.Mul(t.factor))
			m.Weight = m.Weight.Add(t.metrics[i].Weight.Mul(t.factor))
			count++
		}
	}
	return m, count
}

func metricNamed(name string) func(task.Metric) bool {
	return func(m task.Metric) bool { return m.Name == name }
}
