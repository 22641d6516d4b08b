package model

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/task"
)

// OpenTraining opens a task's training data, in batches for so many ranks together.
func (m *Model) OpenTraining(t multitask.Member, ranks int) (*feed.Feed, error) {
	in, err := m.input(m.Params, Split{t.Name, task.TrainSplit}, ranks)
	if err != nil {
		return nil, err
	}
	data, err := feed.Open(in, t.InputLimits())
	if train := t.TaskBase().Train; err == nil && data.Size().Endless && train.MaxSteps == nil && train.MaxEpochs != nil {
		_ = data.Close() // It was only read.
		return nil, t.TaskBase().Errorf("train.max_epochs", "is never reached, since the training input is endless; set max_steps")
	}
	return data, err
}

// TrainingWarnings reports the samples of data that training never sees, and the data's notes.
func TrainingWarnings(data *feed.Feed) params.Errors {
	return AddWarnings(nil, append(data.Notes(), data.Skips())...)
}

// AddWarnings adds those that are new. Splits that read one file have the same to say of it.
func AddWarnings(all params.Errors, found ...error) params.Errors {
	for _, err := range found {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			all = AddWarnings(all, joined.Unwrap()...)
			continue
		} else if err == nil {
			continue
		}
		warning := params.ErrorAt(params.Origin{}, err)
		warning.Warning = true
		if !slices.ContainsFunc(all, func(other *params.Error) bool { return other.Msg == warning.Msg }) {
			all = append(all, warning)
		}
	}
	return all
}

// EvalData is a split that is open for evaluation.
type EvalData struct {
	*feed.Feed
	Samples   int           // how many to evaluate, skipped ones included
	Available int           // how many there are, or 0 if that is not known
	Texts     []inputs.Text // the rows that are decoded, if any
}

// OpenEvaluation opens a split with the settings that are derived for it, in batches
// for so many ranks together.
func (m *Model) OpenEvaluation(split Split, ranks int) (EvalData, error) {
	t := m.Tasks.Member(split.Task)
	derived, err := deriveEval(m.Params, split, func() (int, error) {
		return feed.Count(t.TaskBase().Input[split.Name], t.InputLimits())
	})
	if err != nil {
		return EvalData{}, err
	}
	in, err := m.input(derived, split, ranks)
	if err != nil {
		return EvalData{}, err
	}
	data, err := feed.Open(in, t.InputLimits())
	if err != nil {
		return EvalData{}, err
	}
	samples := intAt(derived, split.TaskPath(SamplesPerSummary))
	texts, err := m.textsToDecode(derived, split)
	if err := cmp.Or(data.CheckEval(samples), err); err != nil {
		_ = data.Close() // It was only read.
		return EvalData{}, err
	}
	return EvalData{data, samples, cmp.Or(in.InputBase().NumSamples, data.Size().Samples), texts}, nil
}

// batchFields are the params of inputs that count the rows of one rank; see [input.Input].
var batchFields = []string{"batch_size", "bucket_batch_limit"}

// input returns that of a split as p has it, where p is the model's Params or is derived
// from them. Its batches are those of so many ranks together.
func (m *Model) input(p *params.Params, split Split, ranks int) (input.Input, error) {
	t := m.Tasks.Member(split.Task)
	own := t.TaskBase().Input[split.Name]
	if p == m.Params && ranks == 1 {
		return own, nil
	}
	value, err := m.With(p).Resolved().Get(split.InputPath(""))
	if err != nil {
		return nil, err
	}
	node := value.(*params.Params)
	if err := multiplyBatches(node, ranks); err != nil {
		return nil, err
	}
	in, err := registry.Build[input.Input](node)
	if err != nil {
		return nil, err
	}
	for _, r := range registry.Find[input.Replicator](in) {
		r.Replicate(ranks)
	}
	if err := m.Assets.bind(t.Name, map[string]input.Input{split.Name: in}); err != nil {
		return nil, err
	}
	if ranks > 1 && !slices.EqualFunc(own.Layouts(t.InputLimits()), in.Layouts(t.InputLimits()), func(one, all []input.Feature) bool {
		return all[0].Shape[0] == ranks*one[0].Shape[0]
	}) {
		return nil, own.InputBase().Errorf("", "cannot feed %d replicas, since no param named batch_size or bucket_batch_limit sets the rows of its batches; "+
			"give its class one, or set cluster.worker.replicas = 1", ranks)
	}
	return in, nil
}

// multiplyBatches scales the batches of an input, and of any within it.
func multiplyBatches(in *params.Params, ranks int) error {
	for node := range in.Nodes() {
		for _, field := range batchFields {
			if ranks == 1 || node.Class().Field(field) == nil || !slices.Contains(node.Class().Families, "input") {
				continue
			}
			value, _ := node.Get(field)
			if err := node.Set(field, times(value, ranks), params.RuleOrigin("replicas")); err != nil {
				return err
			}
		}
	}
	return nil
}

// times multiplies an int, or those of a list.
func times(value params.Value, n int) params.Value {
	switch value := value.(type) {
	case params.Int:
		return value * params.Int(n)
	case *params.List:
		items := make([]params.Value, value.Len())
		for i := range items {
			items[i] = times(value.Index(i), n)
		}
		return params.NewList(items...)
	}
	return value
}
