package engine

// Totals are metrics that have been added up over batches.
type Totals []Metric

// Add counts the metrics of one more batch.
func (t *Totals) Add(metrics []Metric) {
	for i, m := range metrics {
		if i == len(*t) {
			*t = append(*t, Metric{Name: m.Name, Report: m.Report})
		}
		(*t)[i].Sum += m.Sum
		(*t)[i].Weight += m.Weight
	}
}
