package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/decode"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// A Prediction is what a model makes of one sample.
type Prediction struct {
	File          string    // of the sample, if each has its own
	Series, After string    // of a forecast: the name of its series and the last known time, where the data has those
	Class         string    // the likeliest of [Predictor.Classes]
	Probabilities []float32 // of each class
	Value         float32   // of a task without classes
	Quantity      float64   // Value, with the digits that float32 lacks for labels that are far from 0
	Outputs       []Output  // of a task that names them, in the place of the last four
	Text          string    // of a Seq2Seq, on one line
	IDs           []int32   // its tokens
	Labels        []Output  // of a sample of a split
}

// Predict gives emit a prediction for each sample at path, in order. The samples
// are of the kind that the model was trained on, and need no labels.
func (p *Predictor) Predict(ctx context.Context, path string, emit func(Prediction) error) error {
	if p.generator != nil {
		return p.generator.translate(ctx, path, p.decoding, emit)
	}
	source, outputs, err := p.openUnlabelled(path)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // It was only read.
	return p.predictAll(ctx, source, path, outputs, false, emit)
}

// predictAll reads a source, which messages call name.
func (p *Predictor) predictAll(ctx context.Context, source input.Source, name string, outputs []string, labelled bool, emit func(Prediction) error) error {
	if err := source.Start(input.Pass{}); err != nil {
		return err
	}
	if err := p.start(); err != nil {
		return err
	}
	if noter, ok := source.(input.Noter); ok {
		for _, warning := range model.AddWarnings(nil, noter.Notes()...) {
			usage.Logf(p.opts.Log, "warning: %s", warning.Msg)
		}
	}
	if p.center != 0 {
		outputs = []string{task.CenteredOutput}
	}
	function := p.functionOf(outputs)
	var files []string
	if namer, ok := source.(input.SampleNamer); ok {
		files = namer.SampleNames()
	}
	var origins []input.Origin
	if forecaster, ok := source.(input.Forecaster); ok {
		origins = forecaster.Origins()
	}
	var b input.Batch
	for done := 0; ctx.Err() == nil; done += b.Samples {
		if err := source.Read(&b); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		predictions, err := p.predict(function, &b, done)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for i, prediction := range predictions {
			if files != nil {
				prediction.File = files[done+i]
			}
			if origins != nil {
				prediction.Series, prediction.After = origins[done+i].Series, origins[done+i].After
			}
			if labelled {
				prediction.Labels = p.labelsOf(&b, i)
			}
			if err := emit(prediction); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// Translates reports whether the predictions are texts.
func (p *Predictor) Translates() bool { return p.generator != nil }

// Decoding returns how texts are decoded, which is at first as the experiment's eval.decoder says.
func (p *Predictor) Decoding() decode.Options { return p.decoding }

// SetDecoding changes that.
func (p *Predictor) SetDecoding(opts decode.Options) { p.decoding = opts }

// openUnlabelled also returns the named outputs that the samples are enough for.
func (p *Predictor) openUnlabelled(path string) (source input.Source, outputs []string, err error) {
	if task.Generates(p.task.Task) {
		return nil, nil, usage.Errorf("a LanguageModel continues a text, and has no one prediction for it; use lingo generate")
	}
	openers, limits := model.InputsOf[input.UnlabelledOpener](p.task.TaskBase().Input), p.task.InputLimits()
	if len(openers) == 0 {
		return nil, nil, usage.Errorf("the model's input cannot read samples without labels")
	}
	// New samples are prepared as evaluated ones are, since training's transforms may add and drop rows.
	if all := model.InputsOf[input.FeatureOpener](p.task.TaskBase().Input); len(all) > 0 && any(all[0]) == openers[0] {
		source, err = all[min(1, len(all)-1)].OpenFeatures(path, limits, p.features())
		return source, p.selected, err
	}
	isLabels := func(feature string) bool { return feature == input.Labels || feature == input.CenteredLabels }
	if outputs, err = p.computable(isLabels, "which is not read from new samples"); err != nil {
		return nil, nil, err
	}
	opener, ok := p.imageInput().(input.UnlabelledOpener)
	if _, images := openers[0].(augment.Input); !ok || !images {
		opener = openers[0]
	}
	source, err = opener.OpenUnlabelled(path, limits)
	return source, outputs, err
}

// imageInput returns the input whose pipelines prepare new images, or nil. It is training's,
// unless the first evaluated split has a Resize or a CenterCrop that gives the model the same shape.
func (p *Predictor) imageInput() augment.Input {
	all := model.InputsOf[augment.Input](p.task.TaskBase().Input)
	if len(all) == 0 {
		return nil
	}
	evaluated := all[min(1, len(all)-1)]
	if records := model.InputsOf[input.FeatureOpener](p.task.TaskBase().Input); len(records) > 0 && any(records[0]) == all[0] {
		return evaluated
	}
	if own, theirs := all[0].Pipelines()[input.Inputs], evaluated.Pipelines()[input.Inputs]; own != nil && theirs != nil && theirs.Resizes() && theirs.Result() == own.Result() {
		return evaluated
	}
	return all[0]
}

// predict returns the predictions for a batch that follows so many samples.
func (p *Predictor) predict(function *engine.Function, b *input.Batch, before int) ([]Prediction, error) {
	results, err := function.Predict(b)
	if err != nil {
		// Not wrapped: the config is not at fault.
		return nil, fmt.Errorf("cannot predict for sample %d: %s", before+1, err.Error())
	}
	if p.NamesOutputs() {
		return p.split(results, b.Samples), nil
	}
	outputs := results[0].Data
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
			all = append(all, quantity(top, p.center))
		default:
			all = append(all, Prediction{Class: classes[slices.Index(row, top)], Probabilities: softmax(row)})
		}
	}
	return all, nil
}

// quantity adds to an output the digits that it prints as, and no others.
func quantity(output float32, center float64) Prediction {
	x, _ := strconv.ParseFloat(strconv.FormatFloat(float64(output), 'g', -1, 32), 64) // it is finite
	if center == 0 {
		return Prediction{Value: output, Quantity: x}
	}
	return Prediction{Value: float32(center + x), Quantity: center + x}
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
