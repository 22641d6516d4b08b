package history

import (
	"math"
	"testing"

	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func record(step int, loss float64) summary.Record {
	return summary.Record{Step: step, Mode: summary.Eval, Split: "dev", Loss: loss}
}

func TestEarlyStop(t *testing.T) {
	for name, c := range map[string]struct {
		minimize bool
		minSteps int
		results  []Result
		best     []int // after each; the run stops at the last alone
	}{
		// The first two are from Lingvo's own tests.
		"descending":   {true, 0, []Result{{1, 10}, {2, 5}, {3, 4}, {5, 4}}, []int{1, 2, 2, 2}},
		"ascending":    {false, 0, []Result{{1, 0}, {2, 1}, {3, 2.5}, {5, 2}, {6, 1}}, []int{1, 1, 3, 3, 3}},
		"min_steps":    {true, 9, []Result{{1, 1}, {8, 1}, {9, 1}}, []int{1, 1, 1}},
		"not a number": {false, 0, []Result{{1, math.NaN()}, {2, 1}, {3, math.Inf(1)}, {5, math.NaN()}}, []int{1, 2, 2, 2}},
	} {
		stop := EarlyStop{Window: 2, Tolerance: 1, MinSteps: c.minSteps}
		stop.History = MetricHistory{Split: "dev", Metric: "loss", Minimize: &c.minimize}
		for i, r := range c.results {
			stop.History.Add(record(r.Step, r.Value))
			if got := stop.best().Step; got != c.best[i] {
				t.Errorf("%s, at step %d: got the best step %d, want %d", name, r.Step, got, c.best[i])
			}
			if got, want := stop.StopsAt(r.Step), i == len(c.results)-1; got != want {
				t.Errorf("%s, at step %d: stops is %t, want %t", name, r.Step, got, want)
			}
		}
	}
}

func TestAHistoryTakesOnlyItsOwnResults(t *testing.T) {
	h := MetricHistory{Task: "a", Split: "dev", Metric: "accuracy"}
	add := func(step int, task, split string, accuracy float64, closing bool) {
		h.Add(summary.Record{
			Step: step, Mode: summary.Eval, Task: task, Split: split, Closing: closing,
			Metrics: []summary.Metric{{Name: "accuracy", Value: accuracy}},
		})
	}
	add(1, "a", "dev", 0.5, false)
	add(2, "a", "dev", 0.7, false)
	add(3, "b", "dev", 1, false)
	add(3, "a", "test", 1, false)
	add(4, "a", "dev", 0.8, true)
	if last, _ := h.Last(); last != 0.7 {
		t.Errorf("got the last value %v, want 0.7", last)
	}
	for want, steps := range map[int][]int{4: {1, 2, 3, 4}, 2: {1, 2, 3}, 0: {3}} {
		if got := h.BestAmong(steps).Step; got != want {
			t.Errorf("among %v: got the best step %d, want %d", steps, got, want)
		}
	}
}
