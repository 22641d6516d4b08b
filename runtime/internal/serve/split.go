package serve

import (
	"context"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/bundle"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// PredictSplit is [Predictor.Predict] for all the samples of one of the task's
// splits, read as evaluation reads them. Each prediction has its Labels.
func (p *Predictor) PredictSplit(ctx context.Context, name string, emit func(Prediction) error) error {
	switch {
	case p.trained.Bundle != nil || p.trained.AsPublished:
		return usage.Errorf("--split: %s has no data; name a run, or give a FILE", p.trained.Files[0])
	case p.generator != nil, task.Generates(p.task.Task):
		return usage.Errorf("--split: the model writes text, and has no one prediction to set beside a label; use lingo eval with an eval.decoder")
	}
	if p.task.Name != "" {
		name = model.Split{Task: p.task.Name, Name: strings.TrimPrefix(name, p.task.Name+"/")}.String()
	}
	splits, err := p.trained.FindSplits(name)
	if err != nil {
		return err
	}
	source, err := p.task.TaskBase().Input[splits[0].Name].Open(p.task.InputLimits())
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // It was only read.
	if source.Size().Endless {
		return usage.Errorf("--split: %s is endless; name one that ends", name)
	}
	return p.predictAll(ctx, source, name, p.selected, true, emit)
}

// labelsOf returns a sample's labels, and any other features that the model does not read.
func (p *Predictor) labelsOf(b *input.Batch, row int) (labels []Output) {
	find := func(name string) int {
		return slices.IndexFunc(b.Features, func(f input.Feature) bool { return f.Name == name })
	}
	for _, f := range b.Features {
		label := Output{Name: "label", Classes: model.ClassNamesOf(p.task.Task, f.Name)}
		switch read := slices.ContainsFunc(p.manifest.Inputs, func(port bundle.Port) bool { return port.Name == f.Name }); {
		case f.Name == input.Labels && len(f.Shape) == 1:
			label.Classes = p.Classes()
			if len(label.Classes) == 0 {
				label.Classes = model.ClassNamesOf(p.task.Task, f.Name)
			}
		case f.Name == input.Labels:
			if limits := p.task.InputLimits(); limits.SoftLabels || limits.MultiLabel {
				label.Classes = nil // The values are probabilities.
			}
		case read || strings.Contains(f.Name, "/") || slices.Contains([]string{input.Inputs, input.Lengths, input.Continues}, f.Name):
			continue
		default:
			label.Name += "_" + f.Name
		}
		width := len(f.Data) / f.Shape[0]
		label.Tensor = Tensor{slices.Clone(f.Shape[1:]), slices.Clone(f.Data[row*width:][:width])}
		lengths := find(input.LengthsOf(f.Name))
		if text := find(input.Inputs); lengths < 0 && text >= 0 && slices.Equal(b.Features[text].Shape, f.Shape) { // one for each token
			lengths = max(find(input.LengthsOf(input.Inputs)), find(input.Lengths))
		}
		if lengths >= 0 && len(f.Shape) > 1 {
			length := int(b.Features[lengths].Data[row])
			label.Sequence, label.Shape[0], label.Data = true, length, label.Data[:width/f.Shape[1]*length]
		}
		labels = append(labels, label)
	}
	return labels
}
