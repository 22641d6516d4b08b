package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// BatchOptions says which batch to inspect, and with which weights.
type BatchOptions struct {
	model.RunOptions
	Task  string // of a MultiTask
	Split string // "" for the one that trains
	Best  bool   // use the checkpoint that train.keep_best chose, not the newest
}

// An Inspection is one batch as a model sees it, and what each layer makes of it.
type Inspection struct {
	Step     int                 `json:"step"` // of the weights
	Task     string              `json:"task,omitempty"`
	Split    string              `json:"split"`
	Loss     engine.Number       `json:"loss"`
	Features []Feature           `json:"features"`
	Samples  []Sample            `json:"samples"`
	Layers   []engine.LayerStats `json:"layers"`
}

// A Feature is one tensor of the batch.
type Feature struct {
	Name string `json:"name"`
	engine.Stats
	Data []float32 `json:"-"` // augmented, but not yet normalized
}

// A Sample is the parts of one row that can be read as words.
type Sample struct {
	Classes map[string]string `json:"classes,omitempty"` // by feature
	Weight  *engine.Number    `json:"weight,omitempty"`  // in the loss, if the task gives each sample one
	Texts   []Text            `json:"texts,omitempty"`
	Columns []Column          `json:"columns,omitempty"`
}

// A Column is one value of a table's row, as the model gets it.
type Column struct {
	Name  string        `json:"name"`
	Value engine.Number `json:"value"`
}

// A Text is a sequence of tokens or tags, without its padding.
type Text struct {
	Feature string   `json:"feature"`
	IDs     []int    `json:"ids"`
	Tokens  []string `json:"tokens"`
	Counted []bool   `json:"counted,omitempty"` // in the loss; nil unless that is taken over this text
}

// Batch inspects the batch that training would take next, or the first of another split. The weights
// are those of the run's checkpoint or, without one, those that a run would start from.
func Batch(ctx context.Context, c model.Config, opts BatchOptions) (*Inspection, error) {
	if err := model.CheckOptions(opts.RunOptions); err != nil {
		return nil, err
	}
	m, err := c.Build()
	if err != nil {
		return nil, err
	}
	split, err := oneSplit(c, opts.Task, opts.Split)
	if err != nil {
		return nil, err
	}
	trained, err := m.TrainedOrFirst(opts.RunOptions, opts.Best, "inspect")
	if err != nil {
		return nil, err
	}
	defer trained.Close()
	data, err := startSplit(trained, split)
	if err != nil {
		return nil, err
	}
	defer func() { _ = data.Close() }() // It was only read.
	batch, err := data.Next()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	e, err := trained.EvaluationEngine(opts.RunOptions, nil)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	found, err := e.Examine(trained.Weights, batch, trained.Progress(split.Task), split.Name == task.TrainSplit)
	if err != nil {
		return nil, model.NameMisfit(trained.Path, m.PlaceShortage(err))
	}
	r := &Inspection{Step: trained.State.Step, Task: split.Task, Split: split.Name, Loss: found.Loss, Layers: found.Layers}
	for _, f := range batch.Features {
		r.Features = append(r.Features, Feature{f.Name, found.Features[f.Name], slices.Clone(f.Data)})
	}
	r.Samples = readSamples(trained.Tasks.Member(split.Task).Task, batch, found)
	return r, nil
}

// startSplit opens a split at the batch that is inspected.
func startSplit(trained *model.Trained, split model.Split) (*feed.Feed, error) {
	if split.Name != task.TrainSplit {
		data, err := trained.OpenEvaluation(split, 1)
		if err == nil {
			data.Eval(data.Samples)
		}
		return data.Feed, err
	}
	member := trained.Tasks.Member(split.Task)
	if !member.Trains {
		return nil, usage.Errorf("%s is not trained on; choose another with --split", split)
	}
	data, err := trained.OpenTraining(member, trained.Tasks.Root.Cluster.Size())
	if err != nil {
		return nil, err
	}
	if err := trained.SetRunLength(model.StepsPerEpoch(map[string]*feed.Feed{split.Task: data})); err != nil {
		_ = data.Close() // It was only read.
		return nil, err
	}
	at := trained.State.Of(split.Task)
	data.Train(input.Position{Epoch: at.Epoch, Batch: at.Batch})
	return data, nil
}

func readSamples(t task.Task, b *input.Batch, found *engine.Examination) []Sample {
	samples := make([]Sample, b.Features[0].Shape[0])
	for row := range samples {
		samples[row].Classes = map[string]string{}
		if w := found.Weights; w != nil && len(w.Shape) == 1 {
			samples[row].Weight = new(engine.Number(w.Data[row]))
		}
	}
	for _, f := range b.Features {
		names, lengths := namesOf(t, b, f), found.Lengths[f.Name]
		columns := model.ColumnNames(t, f.Name)
		isClass := names != nil || f.Name == input.Labels && t.InputLimits().NumClasses > 0
		for row := range samples {
			switch s := &samples[row]; {
			case len(f.Shape) == 1 && isClass:
				s.Classes[f.Name] = nameOf(int(f.Data[row]), names)
			case f.Name == input.MixedLabels:
				s.Classes[f.Name] = spellMix(f.Data[row*f.Shape[1]:][:f.Shape[1]], model.ClassNames(t))
			case len(f.Shape) == 2 && len(columns) == f.Shape[1]:
				for i, name := range columns {
					s.Columns = append(s.Columns, Column{name, engine.Number(f.Data[row*len(columns)+i])})
				}
			case len(f.Shape) == 2 && lengths != nil && (isClass || f.Vocabulary > 0):
				from := row * f.Shape[1]
				text := Text{Feature: f.Name}
				for i, id := range f.Data[from:][:int(lengths[row])] {
					text.IDs, text.Tokens = append(text.IDs, int(id)), append(text.Tokens, nameOf(int(id), names))
					if w := found.Weights; w != nil && w.Name == f.Name || w == nil && f.Name == input.Labels {
						text.Counted = append(text.Counted, w == nil || w.Data[from+i] != 0)
					}
				}
				s.Texts = append(s.Texts, text)
			}
		}
	}
	return samples
}

// spellMix words the share of each class, as in "0.75 cat + 0.25 dog".
func spellMix(shares []float32, names []string) string {
	var parts []string
	for class, share := range shares {
		if share > 0 {
			parts = append(parts, fmt.Sprintf("%.3g %s", share, nameOf(class, names)))
		}
	}
	return strings.Join(parts, " + ")
}

// namesOf returns what the ids of a feature stand for, or nil. Next tokens are those of their text.
func namesOf(t task.Task, b *input.Batch, f input.Feature) []string {
	names := model.IDNames(t, f.Name)
	for _, text := range b.Features {
		if names == nil && input.NextTokensOf(text.Name) == f.Name && text.Vocabulary > 0 && text.Vocabulary == f.Vocabulary {
			return model.IDNames(t, text.Name)
		}
	}
	return names
}

func nameOf(id int, names []string) string {
	if id >= 0 && id < len(names) {
		return names[id]
	}
	return strconv.Itoa(id)
}
