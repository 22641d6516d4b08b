package runtime

import (
	"fmt"
	"math"
	"os"
	"testing"
)

// Each folder in testdata/runs was written by the release that introduced its
// format. It must keep working as it is: never write it anew.
func TestStoredRuns(t *testing.T) {
	for _, c := range []struct {
		folder          string
		saved, next     int     // the checkpoint's step, and the next summary's
		evaluated, loss float64 // at those steps, in an unbroken run
	}{
		{"v1", 10, 12, 1.31418, 1.62273},
		{"v1-text", 5, 8, 4.00572, 3.89696},  // with a vocabulary and recurrent state
		{"v1-table", 5, 8, 2.51374, 2.62578}, // with facts
	} {
		run := t.TempDir()
		must(t, os.CopyFS(run, os.DirFS("../testdata/runs/"+c.folder)))
		check := func(r Record, step int, loss float64) {
			t.Helper()
			if r.Step != step || !(math.Abs(r.Loss-loss) < 1e-4) { // instruction sets round differently
				t.Errorf("%s: got %+v, want a loss of %v at step %d", c.folder, r, loss, step)
			}
		}

		var evaluated Record
		must(t, open(t, run).Evaluate(t.Context(), EvalOptions{}, func(r Record) error {
			evaluated = r
			return nil
		}))
		check(evaluated, c.saved, c.evaluated)

		// That summary spans the checkpoint, so it takes all of it: variables,
		// optimizer state, position and running sums.
		train(t, open(t, run, fmt.Sprint("train.max_steps=", c.next)), "")
		check(trainRecords(t, run)[1], c.next, c.loss)
	}
}
