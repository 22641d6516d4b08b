package run

import (
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
)

func TestRanksFindTheCauseThatOneProcessFinds(t *testing.T) {
	tinyrun.Enter(t)
	wild := []string{"train.learner.learning_rate=1e30", "train.learner.optimizer=SGD()"}
	causeIn := func(err error) string {
		t.Helper()
		if err == nil {
			t.Fatal("the run did not diverge")
		}
		_, cause, found := strings.Cut(err.Error(), "\ncause: ")
		if !found {
			t.Fatalf("got %v, want a cause", err)
		}
		cause, _, _ = strings.Cut(cause, "\n")
		return cause
	}
	var opts TrainOptions
	opts.Logdir, opts.Device = "one", "cpu"
	_, err := Train(t.Context(), imagesOf(t, 16, wild...)(), opts)
	want := causeIn(err)
	if got := causeIn(trainTogether(t, replicasOf(t, 2, "two", imagesOf(t, 8, wild...)))); got != want {
		t.Errorf("got %q on two ranks, but %q in one process", got, want)
	}
}
