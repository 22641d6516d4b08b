package evaler

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func TestAJobAnswersUntilItFails(t *testing.T) {
	told := make(chan error, 1)
	job := Go(func(_ context.Context, step int) ([]summary.Record, error) {
		if step > 3 {
			return nil, errors.New("no data")
		}
		return []summary.Record{{Step: step, Mode: summary.Eval, Loss: 1.0 / 3}}, nil
	}, func(err error) { told <- err })
	defer job.Close()
	job.Request(3)
	if got, err := job.Await(t.Context()); err != nil || len(got) != 1 || got[0].Step != 3 || got[0].Loss != 1.0/3 {
		t.Errorf("got %v and error %v, want the record of step 3", got, err)
	}
	job.Request(4)
	const want = "the evaler failed: no data"
	if err := <-told; err.Error() != want {
		t.Errorf("was told %q, want %q", err, want)
	}
	job.Request(5)
	if _, err := job.Await(t.Context()); err == nil || err.Error() != want {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestTheEndOfTheTrainerCancelsAnEvaluation(t *testing.T) {
	in, requests := io.Pipe()
	go func() { _, _ = io.WriteString(requests, "1\n") }()
	err := Serve(t.Context(), in, io.Discard, func(ctx context.Context, _ int) ([]summary.Record, error) {
		_ = requests.Close()
		<-ctx.Done()
		return nil, ctx.Err()
	})
	if err != nil {
		t.Error(err)
	}
}
