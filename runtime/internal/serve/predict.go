package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// A Prediction is what a model makes of one sample.
type Prediction struct {
	File          string    // of the sample, if each has its own
	Class         string    // the likeliest of [Predictor.Classes]
	Probabilities []float32 // of each class
	Value         float32   // of a task without classes
}

// Predict gives emit a prediction for each sample at path, in order. The samples
// are of the kind that the model was trained on, and need no labels.
func (p *Predictor) Predict(ctx context.Context, path string, emit func(Prediction) error) error {
	source, err := p.openUnlabelled(path)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // It was only read.
	if err := source.Start(input.Pass{}); err != nil {
		return err
	}
	if err := p.start(); err != nil {
		return err
	}
	var files []string
	if namer, ok := source.(input.SampleNamer); ok {
		files = namer.SampleNames()
	}
	var b input.Batch
	for done := 0; ctx.Err() == nil; done += b.Samples {
		if err := source.Read(&b); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		predictions, err := p.predict(&b, done)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		for i, prediction := range predictions {
			if files != nil {
				prediction.File = files[done+i]
			}
			if err := emit(prediction); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (p *Predictor) openUnlabelled(path string) (input.Source, error) {
	if task.Generates(p.task.Task) {
		return nil, usage.Errorf("a LanguageModel continues a text, and has no one prediction for it; use lingo generate")
	}
	openers := model.InputsOf[input.UnlabelledOpener](p.task.TaskBase().Input)
	if len(openers) == 0 {
		return nil, usage.Errorf("the model's input cannot read samples without labels")
	}
	return openers[0].OpenUnlabelled(path, p.task.InputLimits())
}

// predict returns the predictions for a batch that follows so many samples.
func (p *Predictor) predict(b *input.Batch, before int) ([]Prediction, error) {
	outputs, err := p.function.Predict(b)
	if err != nil {
		// Not wrapped: the config is not at fault.
		return nil, fmt.Errorf("cannot predict for sample %d: %s", before+1, err.Error())
	}
	classes := p.Classes()
	width := max(len(classes), 1)
	if len(outputs) != b.Samples*width {
		return nil, fmt.Errorf("the task predicts %d numbers for %d samples, want %d for each", len(outputs), b.Samples, width)
	}
	var all []Prediction
	for row := range slices.Chunk(outputs, width) {
		top := slices.Max(row)
		switch {
		case math.IsNaN(float64(top)) || math.IsInf(float64(top), 0):
			return nil, fmt.Errorf("the prediction for sample %d is not finite; are its values like those of training?", before+len(all)+1)
		case len(classes) == 0:
			all = append(all, Prediction{Value: top})
		default:
			all = append(all, Prediction{Class: classes[slices.Index(row, top)], Probabilities: softmax(row)})
		}
	}
	return all, nil
}

func softmax(logits []float32) []float32 {
	top, sum := slices.Max(logits), 0.0
	for _, x := range logits {
		sum += math.Exp(float64(x - top))
	}
	probabilities := make([]float32, len(logits))
	for i, x := range logits {
		probabilities[i] = float32(math.Exp(float64(x-top)) / sum)
	}
	return probabilities
}
