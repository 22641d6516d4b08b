package runtime

import (
	"math"
	"os"
	"testing"
)

// Each folder in testdata/runs was written by the release that introduced its
// format. It must keep working as it is: never write it anew.
func TestFormatVersion1(t *testing.T) {
	run := t.TempDir()
	must(t, os.CopyFS(run, os.DirFS("../testdata/runs/v1")))
	check := func(r Record, step int, loss float64) {
		t.Helper()
		if r.Step != step || !(math.Abs(r.Loss-loss) < 1e-4) { // instruction sets round differently
			t.Errorf("got %+v, want a loss of %v at step %d", r, loss, step)
		}
	}

	var evaluated Record
	must(t, open(t, run).Evaluate(t.Context(), EvalOptions{}, func(r Record) error {
		evaluated = r
		return nil
	}))
	check(evaluated, 10, 1.31418)

	// This is an unbroken run's loss for steps 7 to 12, so it takes all of the
	// checkpoint: variables, optimizer state, position and running sums.
	train(t, open(t, run, "train.max_steps=12"), "")
	check(trainRecords(t, run)[1], 12, 1.62273)
}
