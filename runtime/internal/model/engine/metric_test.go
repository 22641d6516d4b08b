package engine

import "testing"

// This is Lingvo's testWeightedAvgOfMetrics.
func TestTotalsAreWeightedMeans(t *testing.T) {
	mean := func(name string, value, weight float64) Metric {
		return Metric{Name: name, Sum: value * weight, Weight: weight}
	}
	var totals Totals
	totals.Add([]Metric{mean("a", 2, 0.5), mean("b", 5, 1.5)})
	totals.Add([]Metric{mean("a", 9, 3), mean("b", 4, 0.5)})
	for i, want := range [][2]float64{{8, 3.5}, {4.75, 2}} {
		if got := [2]float64{totals[i].Value(), totals[i].Weight}; got != want {
			t.Errorf("metric %d: got the value and weight %v, want %v", i, got, want)
		}
	}
}
