package trainer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// An Outcome is the class of a sample, and the one that a model gave it.
type Outcome struct{ Label, Predicted int }

// Outcomes counts those of a classifier, on the samples that [Split.Evaluate] takes.
func (s Split) Outcomes(ctx context.Context, e *engine.Engine, at checkpoint.State) (map[Outcome]int, error) {
	s.begin()
	counts, model := map[Outcome]int{}, e.Function(e.Tasks().Progress(&at, s.Task), engine.Prediction)
	for {
		batch, _, err := nextTogether(ctx, s.Ranks, s.Data, false)
		if errors.Is(err, io.EOF) {
			return counts, nil
		}
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(batch.Features, func(f input.Feature) bool { return f.Name == input.Labels })
		if i < 0 || len(batch.Features[i].Shape) != 1 {
			return nil, fmt.Errorf("%s does not have one label for each sample", s.Source())
		}
		outputs, err := model.Predict(batch)
		if err != nil {
			return nil, fmt.Errorf("classifying %s: %w", s.Source(), err)
		}
		logits, labels := outputs[0].Data, batch.Features[i].Data
		classes := len(logits) / len(labels)
		for row, label := range labels[:batch.Samples] {
			own := logits[row*classes:][:classes]
			predicted := slices.Index(own, slices.Max(own))
			if predicted < 0 {
				return nil, fmt.Errorf("a prediction on %s is %w", s.Source(), errNotFinite)
			}
			counts[Outcome{int(label), predicted}]++
		}
	}
}
