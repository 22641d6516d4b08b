// Package evaler links a trainer to the job that evaluates its checkpoints.
//
// The trainer writes a step, and the job answers with that checkpoint's records,
// both as JSON. The job ends with its input, and so with the trainer, however that ends.
package evaler

import (
	"context"
	"encoding/json"
	"io"

	"github.com/lingo/lingo/runtime/internal/store/summary"
)

type reply struct {
	Records []summary.Record `json:"records,omitempty"`
	Failure string           `json:"failure,omitempty"`
}

// An EvalFunc evaluates the checkpoint of a step.
type EvalFunc func(ctx context.Context, step int) ([]summary.Record, error)

// Serve answers requests until they end, which also cancels the one under way.
// A failure of evaluate is the trainer's to report, so it is no error here.
func Serve(ctx context.Context, requests io.Reader, replies io.Writer, evaluate EvalFunc) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	steps := make(chan int)
	go func() {
		defer cancel()
		var step int
		for dec := json.NewDecoder(requests); dec.Decode(&step) == nil; {
			select {
			case steps <- step:
			case <-ctx.Done():
				return
			}
		}
	}()
	for enc := json.NewEncoder(replies); ; {
		select {
		case <-ctx.Done():
			return nil
		case step := <-steps:
			records, err := evaluate(ctx, step)
			switch {
			case ctx.Err() != nil:
				return nil
			case err != nil:
				return enc.Encode(reply{Failure: err.Error()})
			}
			if err := enc.Encode(reply{Records: records}); err != nil {
				return err
			}
		}
	}
}
