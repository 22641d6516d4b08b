package serve

import (
	"context"

	"github.com/lingo/lingo/runtime/internal/data/pretrained"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/hub"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// TokenizerOptions choose among the tokenizers of an experiment.
type TokenizerOptions struct {
	model.Options
	Logdir string // the run folder, if it is not the default
	Task   string // of a MultiTask
}

// A Tokenizer turns text into the ids that a model reads. It is safe for concurrent use.
type Tokenizer struct{ encode func(string) ([]int32, error) }

// OpenTokenizer reads that of a published model, a bundle or a run. It reads no weights of the first.
func OpenTokenizer(ctx context.Context, path string, opts TokenizerOptions) (*Tokenizer, error) {
	if hub.IsModel(path) {
		if opts.Logdir != "" || opts.Task != "" || opts.Variant != "" || len(opts.Args)+len(opts.Sets) > 0 {
			return nil, usage.Errorf("%s has one tokenizer, so the flags that choose an experiment have no effect; leave them out", path)
		}
		m, err := hub.Open(ctx, path)
		if err != nil {
			return nil, err
		}
		t, err := pretrained.Load(ctx, m)
		if err != nil {
			return nil, err
		}
		return &Tokenizer{t.Encode}, nil
	}
	c, err := model.OpenTrained(path, opts.Options)
	if err != nil {
		return nil, err
	}
	name, err := chooseTask(c, opts.Task)
	if err != nil {
		return nil, err
	}
	m, err := c.Build()
	if err != nil {
		return nil, err
	}
	if !model.ReadsText(m.Tasks.Member(name)) {
		return nil, usage.Errorf("the model does not read text")
	}
	if m, err = withSavedAssets(m, opts.Logdir); err != nil {
		return nil, err
	}
	return &Tokenizer{model.Vocabulary(m.Tasks.Member(name)).EncodeFramed}, nil
}

func withSavedAssets(m *model.Model, logdir string) (*model.Model, error) {
	if m.Bundle != nil && logdir != "" {
		return nil, usage.Errorf("%s has its own vocabulary, so --logdir has no effect; leave it out", m.Files[0])
	} else if m.Bundle != nil {
		return m, nil
	}
	dir, err := m.FindRun(logdir)
	if err != nil {
		return nil, err
	}
	if started, err := model.HasRun(dir); err != nil {
		return nil, err
	} else if !started {
		return nil, usage.Errorf("%s has no run, and so no vocabulary; train first, or name the published model whose tokenizer you mean", dir)
	}
	if _, err := m.SavedAlike(dir, "use"); err != nil {
		return nil, err
	}
	return m.WithAssetsOf(dir)
}

// Encode returns the ids of a text, with the special tokens that a published tokenizer adds.
func (t *Tokenizer) Encode(text string) ([]int32, error) { return t.encode(text) }

// EncodeFile is [Tokenizer.Encode] for all the text of a file, which may be gzip.
func (t *Tokenizer) EncodeFile(name string) ([]int32, error) {
	content, err := text.ReadAll(name)
	if err != nil {
		return nil, usage.Errorf("%w", err)
	}
	ids, err := t.encode(content)
	if err != nil {
		return nil, usage.Errorf("%s: %w", name, err)
	}
	return ids, nil
}
