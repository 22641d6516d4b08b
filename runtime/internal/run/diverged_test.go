package run

import (
	"math"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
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

// The built-in inputs refuse such a value, but one that is written in Go may give it.
func TestABadInputValueIsNamed(t *testing.T) {
	tinyrun.Enter(t)
	m, err := open(t, "tiny.star").Build()
	must(t, err)
	data, err := m.OpenTraining(m.Tasks.Members[0], 1)
	must(t, err)
	defer func() { must(t, data.Close()) }()
	data.Train(input.Position{})
	batch, err := data.Next()
	must(t, err)
	batch.Features[0].Data[3] = float32(math.NaN())
	weights, err := m.OpenStart(nil)
	must(t, err)
	defer weights.Close()
	e, err := m.EvaluationEngine(in("").RunOptions, nil)
	must(t, err)
	defer e.Close()

	fault, err := e.FindFault(weights, batch, m.Tasks.Progress(&checkpoint.State{}, ""))
	if must(t, err); fault == nil {
		t.Fatal("no fault was found")
	}
	const want = `cause: the batch's "inputs" has NaN in 1 of 1024 values; mend the data`
	if got := (&session{model: m}).spellFault(fault); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
