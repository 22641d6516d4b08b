package trainer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// Predict gives visit each batch that [Split.Evaluate] takes, with the model's prediction for it.
func (s Split) Predict(ctx context.Context, e *engine.Engine, at checkpoint.State, visit func(*input.Batch, engine.Tensor) error) error {
	s.begin()
	model := e.Function(e.Tasks().Progress(&at, s.Task), engine.Prediction)
	for {
		batch, _, err := nextTogether(ctx, s.Ranks, s.Data, false)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		outputs, err := model.Predict(batch)
		if err == nil {
			err = visit(batch, outputs[0].Tensor)
		}
		if err != nil {
			return fmt.Errorf("predicting for %s: %w", s.Source(), err)
		}
	}
}
