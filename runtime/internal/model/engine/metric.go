package engine

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/task"
)

// A Metric is a task.Metric's values for a batch, or their totals over several.
type Metric struct {
	Name        string
	Sum, Weight float64
	Report      task.Report
}

// Value returns what is reported of the metric.
func (m Metric) Value() float64 {
	switch m.Report {
	case task.ReportExpMean:
		return math.Exp(m.Sum / m.Weight)
	case task.ReportRootMean:
		return math.Sqrt(m.Sum / m.Weight)
	case task.ReportSum:
		return m.Sum
	}
	return m.Sum / m.Weight
}

// Totals are metrics that have been added up over batches.
type Totals []Metric

// Add counts the metrics of one more batch.
func (t *Totals) Add(metrics []Metric) {
	for _, m := range metrics {
		// A task may report a metric for some shapes of batch only.
		i := slices.IndexFunc(*t, func(total Metric) bool { return total.Name == m.Name })
		if i < 0 {
			i, *t = len(*t), append(*t, Metric{Name: m.Name, Report: m.Report})
		}
		(*t)[i].Sum += m.Sum
		(*t)[i].Weight += m.Weight
	}
}
