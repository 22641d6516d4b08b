package cli

import (
	"testing"
	"time"
	"unicode/utf8"

	"github.com/lingo/lingo/runtime"
)

func TestBar(t *testing.T) {
	resumed := runtime.Status{Step: 50, TotalSteps: 200, Loss: 0.5, StepsTaken: 10, Samples: 2560, StepTime: 5 * time.Second}
	evaluating, unbounded := resumed, resumed
	evaluating.Evaluating, unbounded.TotalSteps = "test", 0
	for _, tt := range []struct {
		status runtime.Status
		width  int
		want   string
	}{
		{resumed, 68, "step  50/200  ███░░░░░░░░░  loss 0.5000  512 samples/s  1:15 left"},
		{resumed, 55, "step  50/200  loss 0.5000  512 samples/s  1:15 left"},
		{resumed, 30, "step  50/200  loss 0.5000"},
		{evaluating, 68, "step  50/200  ███░░░░░░░░░  evaluating test"},
		{unbounded, 200, "step 50  loss 0.5000  512 samples/s"},
	} {
		if got := bar(tt.status, tt.width); got != tt.want {
			t.Errorf("got  %q\nwant %q", got, tt.want)
		}
		for width := range 120 {
			if got := bar(tt.status, width); utf8.RuneCountInString(got) > width {
				t.Errorf("%q does not fit %d columns", got, width)
			}
		}
	}
}

func TestClock(t *testing.T) {
	for seconds, want := range map[float64]string{0: "0:00", 59.6: "1:00", 11045: "3:04:05", 216000: "2.5 days"} {
		if got := clock(seconds); got != want {
			t.Errorf("clock(%v) = %q, want %q", seconds, got, want)
		}
	}
}
