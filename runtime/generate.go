package runtime

import (
	"context"
	"math"
	"unicode/utf8"

	"github.com/lingo/lingo/runtime/internal/inputs"
	"github.com/lingo/lingo/runtime/internal/sampler"
	"github.com/lingo/lingo/runtime/internal/tasks"
	"github.com/lingo/lingo/runtime/task"
)

// GenerateOptions configures [Experiment.Generate].
type GenerateOptions struct {
	RunOptions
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

// Generate continues the prompt with the newest checkpoint of the experiment's
// run. For each token it gives emit the characters that this completes, which
// may be none. It opens no data, and neither locks the run folder nor changes it.
func (e *Experiment) Generate(ctx context.Context, opts GenerateOptions, emit func(text string) error) error {
	if err := opts.validate(); err != nil {
		return err
	}
	var m model
	defer m.close()
	e, err := e.loadLanguageModel(&m, opts.RunOptions)
	if err != nil {
		return err
	}
	prompt, err := e.vocabulary.Encode(opts.Prompt)
	if err != nil {
		return usagef("--prompt: %w", err)
	}
	s, err := e.newSampler(&m, opts)
	if err != nil {
		return err
	}
	s.Append(prompt...)
	decoder := e.vocabulary.NewDecoder(opts.Prompt)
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

// loadLanguageModel gives m the newest weights of e's run, and returns e with its vocabulary.
func (e *Experiment) loadLanguageModel(m *model, opts RunOptions) (*Experiment, error) {
	t, err := e.task()
	if err != nil {
		return nil, err
	}
	if _, ok := t.(*tasks.LanguageModel); !ok {
		return nil, usagef("the experiment is a %s; only a LanguageModel generates text", t.TaskBase().ClassName())
	}
	if !textOf(t).Any() {
		return nil, usagef("the experiment's input has no tokenizer, so its ids cannot be turned into text")
	}
	dir, err := e.findRun(opts.Logdir)
	if err != nil {
		return nil, err
	}
	c, err := requireNewest(dir, opts.Log)
	if err != nil {
		return nil, err
	}
	if _, err := e.trainedAlike(dir, "generate from"); err != nil {
		return nil, err
	}
	if e, err = e.withVocabularyOf(dir); err != nil {
		return nil, err
	}
	if err := m.load(e, opts, nil, false); err != nil {
		return nil, err
	}
	m.announce("generating", opts)
	return e, m.restore(dir, c)
}

func (e *Experiment) newSampler(m *model, opts GenerateOptions) (*sampler.Sampler, error) {
	t, err := e.task()
	if err != nil {
		return nil, err
	}
	decoder, err := m.engine.Decoder()
	if err != nil {
		return nil, err
	}
	_, byLine := t.TaskBase().Input[task.TrainSplit].(*inputs.TextLines)
	return sampler.New(decoder, sampler.Options{
		Vocabulary:  e.vocabulary.Len(),
		EndOfLine:   e.vocabulary.EndOfLine(),
		ByLine:      byLine,
		Temperature: opts.Temperature,
		TopK:        opts.TopK,
		Seed:        uint64(opts.Seed),
	}), nil
}
