package learner

import (
	"testing"

	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func TestDevBasedScheduleDecaysOnPlateaus(t *testing.T) {
	d := mustBuild[*DevBasedSchedule](t, "DevBasedSchedule(tolerance = 1, window = 2, decay = 0.5, min_factor = 0.2)")
	for _, c := range []struct {
		step         int
		loss, factor float64
	}{{1, 10, 1}, {2, 5, 1}, {3, 4.5, 1}, {4, 4.5, 0.5}, {5, 4.5, 0.5}, {6, 3, 0.5}, {7, 3, 0.5}, {8, 3, 0.25}, {10, 3, 0.2}, {12, 3, 0.2}} {
		d.History.Add(summary.Record{Step: c.step, Mode: summary.Eval, Split: "dev", Loss: c.loss})
		if got := d.At(c.step, 0); got != c.factor {
			t.Errorf("at step %d: got %v, want %v", c.step, got, c.factor)
		}
	}
}
