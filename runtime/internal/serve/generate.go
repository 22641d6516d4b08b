package serve

import (
	"context"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/serve/sampler"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// GenerateOptions says which model continues a text, and how.
type GenerateOptions struct {
	model.RunOptions
	Task        string  // of a MultiTask; "" if it has only one language model
	Best        bool    // use the checkpoint that train.keep_best chose, not the newest
	Prompt      string  // "" starts as after a line end
	MaxTokens   int     // how many to sample
	Temperature float64 // divides the logits; 0 takes the likeliest token
	TopK        int     // sample among this many of the likeliest; 0 for all
	Seed        int64
}

func (o GenerateOptions) validate() error {
	switch {
	case !utf8.ValidString(o.Prompt):
		return usage.Errorf("--prompt: got %.40q, which is not valid UTF-8", o.Prompt)
	case o.MaxTokens < 0:
		return usage.Errorf("--max-tokens: got %d, want at least 0", o.MaxTokens)
	case o.Temperature < 0 || math.IsNaN(o.Temperature) || math.IsInf(o.Temperature, 0):
		return usage.Errorf("--temperature: got %v, want a finite number of at least 0", o.Temperature)
	case o.TopK < 0:
		return usage.Errorf("--top-k: got %d, want at least 1, or 0 for all tokens", o.TopK)
	}
	return model.CheckOptions(o.RunOptions)
}

// Generate continues the prompt with the experiment's bundle or run. For each token it
// gives emit the characters that this completes.
func Generate(ctx context.Context, c model.Config, opts GenerateOptions, emit func(text string) error) error {
	if err := opts.validate(); err != nil {
		return err
	}
	m, err := c.Build()
	if err != nil {
		return err
	}
	name, err := chooseGenerator(m, opts.Task)
	if err != nil {
		return err
	}
	trained, err := m.Trained(opts.RunOptions, opts.Best, "generate from")
	if err != nil {
		return err
	}
	defer trained.Close()
	e, err := trained.Start(opts.RunOptions, "generating")
	if err != nil {
		return err
	}
	defer e.Close()
	return model.NameMisfit(trained.Path, generate(ctx, e, trained.Tasks.Member(name), opts, emit))
}

func generate(ctx context.Context, e *model.Engine, t multitask.Member, opts GenerateOptions, emit func(text string) error) error {
	vocabulary := model.Vocabulary(t)
	prompt, err := vocabulary.Encode(opts.Prompt)
	if err != nil {
		return usage.Errorf("--prompt: %w", err)
	}
	decoder, err := e.Decoder(t.Name)
	if err != nil {
		return err
	}
	_, byLine := model.InputsOf[text.Input](t.TaskBase().Input)[0].(text.LineInput)
	s := sampler.New(decoder, sampler.Options{
		Vocabulary:  vocabulary.Len(),
		EndOfLine:   vocabulary.EndOfLine(),
		ByLine:      byLine,
		Temperature: opts.Temperature,
		TopK:        opts.TopK,
		Seed:        uint64(opts.Seed),
	})
	left := opts.MaxTokens
	if left == 0 {
		return nil
	}
	begun, err := s.Begin(ctx, prompt, vocabulary.Extensions(prompt))
	if err != nil {
		return err
	}
	characters := vocabulary.NewDecoder(opts.Prompt)
	if !slices.Equal(begun, prompt) {
		left--
		if err := emit(characters.Extend(prompt[len(begun)-1:], begun[len(begun)-1])); err != nil {
			return err
		}
	}
	for range left {
		id, err := s.Next(ctx)
		if err != nil {
			return err
		}
		if err := emit(characters.Next(id)); err != nil {
			return err
		}
	}
	return nil
}

// chooseGenerator checks the name of a task or, given none, finds the only one that generates.
func chooseGenerator(m *model.Model, name string) (_ string, err error) {
	if m.Bundle != nil || name != "" {
		if name, err = chooseTask(m.Config, name); err != nil {
			return "", err
		}
	}
	subject, class, candidates := "the experiment", m.Tasks.Root.ClassName(), m.Tasks.Members
	if name != "" {
		t := m.Tasks.Member(name)
		subject, class, candidates = "the task "+name, t.TaskBase().ClassName(), []multitask.Member{t}
	}
	var names []string
	for _, t := range candidates {
		if task.Generates(t.Task) {
			names = append(names, t.Name)
		}
	}
	switch {
	case len(names) == 0:
		return "", usage.Errorf("%s is a %s; only a LanguageModel generates text", subject, class)
	case len(names) > 1:
		return "", usage.Errorf("the experiment has %d language models; choose one with --task: %s", len(names), strings.Join(names, ", "))
	case !model.ReadsText(m.Tasks.Member(names[0])):
		return "", usage.Errorf("%s's input has no tokenizer, so its ids cannot be turned into text", subject)
	}
	return names[0], nil
}
