package runtime

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/classes/tasks"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/serve/sampler"
	"github.com/lingo/lingo/runtime/task"
)

// GenerateOptions configures [Experiment.Generate].
type GenerateOptions struct {
	RunOptions
	Task        string  // of a MultiTask; "" if it has only one language model
	Best        bool    // use the checkpoint that train.keep_best chose, not the newest
	Prompt      string  // "" starts as after a line end
	MaxTokens   int     // how many to draw
	Temperature float64 // divides the logits; 0 takes the likeliest token
	TopK        int     // draw among this many of the likeliest; 0 for all
	Seed        int64
}

func (o GenerateOptions) validate() error {
	switch {
	case !utf8.ValidString(o.Prompt):
		return usagef("--prompt: got %.40q, which is not valid UTF-8", o.Prompt)
	case o.MaxTokens < 0:
		return usagef("--max-tokens: got %d, want at least 0", o.MaxTokens)
	case o.Temperature < 0 || math.IsNaN(o.Temperature) || math.IsInf(o.Temperature, 0):
		return usagef("--temperature: got %v, want a finite number of at least 0", o.Temperature)
	case o.TopK < 0:
		return usagef("--top-k: got %d, want at least 1, or 0 for all tokens", o.TopK)
	}
	return o.RunOptions.validate()
}

// Generate continues the prompt with the experiment's bundle, or the newest checkpoint of its
// run. For each token it gives emit the characters that this completes, which
// may be none. It opens no data, and neither locks the run folder nor changes it.
func (e *Experiment) Generate(ctx context.Context, opts GenerateOptions, emit func(text string) error) error {
	if err := opts.validate(); err != nil {
		return err
	}
	if e.bundle != nil {
		opts.Task = cmp.Or(opts.Task, e.bundle.Task)
	}
	author, err := e.languageModel(opts.Task)
	if err != nil {
		return err
	}
	p, err := e.predictor(PredictorOptions{opts.RunOptions, author.Name, opts.Best}, "generate from")
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.start("generating"); err != nil {
		return err
	}
	vocabulary := p.experiment.vocabularies[author.Name]
	prompt, err := vocabulary.Encode(opts.Prompt)
	if err != nil {
		return usagef("--prompt: %w", err)
	}
	s, err := newSampler(&p.model, author, vocabulary, opts)
	if err != nil {
		return err
	}
	s.Append(prompt...)
	decoder := vocabulary.NewDecoder(opts.Prompt)
	for range opts.MaxTokens {
		id, err := s.Next(ctx)
		if err != nil {
			return err
		}
		if err := emit(decoder.Next(id)); err != nil {
			return err
		}
	}
	return nil
}

// languageModel returns the task of that name or, given none, the only language model.
func (e *Experiment) languageModel(name string) (none multitask.Member, err error) {
	t, err := e.task()
	if err != nil {
		return none, err
	}
	candidates, subject := multitask.Of(t).Members, "the experiment"
	if name != "" {
		i := slices.Index(e.Tasks(), name)
		if i < 0 {
			return none, usagef("--task: the experiment has no task %q%s", name, params.Hint(name, e.Tasks()))
		}
		t, candidates, subject = candidates[i].Task, candidates[i:i+1], "the task "+name
	}
	candidates = slices.DeleteFunc(candidates, func(m multitask.Member) bool { return !isLanguageModel(m.Task) })
	switch {
	case len(candidates) == 0:
		return none, usagef("%s is a %s; only a LanguageModel generates text", subject, t.TaskBase().ClassName())
	case len(candidates) > 1:
		var names []string
		for _, m := range candidates {
			names = append(names, m.Name)
		}
		return none, usagef("the experiment has %d language models; choose one with --task: %s", len(names), strings.Join(names, ", "))
	case !textOf(candidates[0]).Any():
		return none, usagef("%s's input has no tokenizer, so its ids cannot be turned into text", subject)
	}
	return candidates[0], nil
}

func isLanguageModel(t task.Task) bool {
	if d, ok := t.(*tasks.Distillation); ok {
		t = d.Student
	}
	_, ok := t.(*tasks.LanguageModel)
	return ok
}

func newSampler(m *model, author multitask.Member, vocabulary *text.Vocabulary, opts GenerateOptions) (*sampler.Sampler, error) {
	decoder, err := m.engine.Decoder(author.Name)
	if err != nil {
		return nil, err
	}
	_, byLine := input.Leaves(author.TaskBase().Input[task.TrainSplit])[0].(*inputs.TextLines)
	return sampler.New(decoder, sampler.Options{
		Vocabulary:  vocabulary.Len(),
		EndOfLine:   vocabulary.EndOfLine(),
		ByLine:      byLine,
		Temperature: opts.Temperature,
		TopK:        opts.TopK,
		Seed:        uint64(opts.Seed),
	}), nil
}
