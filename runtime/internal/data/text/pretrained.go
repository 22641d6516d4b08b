package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/data/pretrained"
	"github.com/lingo/lingo/runtime/internal/store/hub"
)

// PretrainedTokenizer is that of a published model.
type PretrainedTokenizer struct {
	tokenizer `doc:"The tokenizer of a published model, with its special tokens and chat template. A run keeps a copy of its files."`
	Model     registry.File `param:"model,required" doc:"The model: hf://ORG/NAME, with an optional @REVISION, or a folder. It needs a tokenizer.json, or BERT's vocab.txt."`
	VocabSize int           `param:"vocab_size,required" min:"1" max:"16777216" doc:"Ids that the model has, as its config.json says. The tokenizer may use fewer, but not more."`
}

func init() { registry.Register(PretrainedTokenizer{}) }

// Validate checks the form of the model's name.
func (t *PretrainedTokenizer) Validate() error {
	if err := hub.CheckName(t.Model.Name); err != nil {
		return t.Errorf("model", "%v", err)
	}
	return nil
}

// Size implements [Tokenizer].
func (t *PretrainedTokenizer) Size() int { return t.VocabSize }

func (*PretrainedTokenizer) kind() string { return kindPretrained }

func (t *PretrainedTokenizer) learn(Corpus) (*Vocabulary, error) {
	v, err := t.load(context.Background())
	switch {
	case err != nil:
		return nil, t.Errorf("model", "%v", err)
	case v.Len() > t.VocabSize:
		return nil, t.Errorf("vocab_size", "got %d, but the tokenizer of %s has %d ids; write the vocab_size of the model's config.json", t.VocabSize, t.Model, v.Len())
	}
	return v, nil
}

func (t *PretrainedTokenizer) load(ctx context.Context) (*Vocabulary, error) {
	m, err := hub.Open(ctx, t.Model.Path())
	if err != nil {
		return nil, err
	}
	files, err := pretrained.ReadFiles(ctx, m)
	if err != nil {
		return nil, err
	}
	file := fileOf(files)
	go func() { _, _ = file() }() // It is asked for next, and takes a third as long as parsing.
	p, err := pretrained.Parse(files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m, err)
	}
	return pretrainedVocabulary(p, file)
}

// fileOf returns a function that gives the vocabulary file of a published tokenizer, and makes it only once.
func fileOf(files map[string][]byte) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		file := vocabularyFile{FormatVersion: formatVersion, Kind: kindPretrained, Files: map[string]string{}}
		for name, content := range files {
			file.Files[name] = string(content)
		}
		return file.marshal()
	})
}

// latest spares parsing the same files again, which every build of a model would.
var latest atomic.Pointer[Vocabulary]

// latestOf returns the latest vocabulary if content is its file, or else nil.
func latestOf(content []byte) *Vocabulary {
	if v := latest.Load(); v != nil {
		if file, err := v.file(); err == nil && bytes.Equal(file, content) {
			return v
		}
	}
	return nil
}

func parsePretrained(files map[string]string) (*Vocabulary, error) {
	if v := latest.Load(); v != nil && maps.EqualFunc(files, v.pretrained.Files(), func(a string, b []byte) bool { return a == string(b) }) {
		return v, nil
	}
	contents := map[string][]byte{}
	for name, content := range files {
		contents[name] = []byte(content)
	}
	p, err := pretrained.Parse(contents)
	if err != nil {
		return nil, err
	}
	return pretrainedVocabulary(p, fileOf(contents))
}

func pretrainedVocabulary(p *pretrained.Tokenizer, file func() ([]byte, error)) (*Vocabulary, error) {
	end, ok := p.Special("eos")
	if !ok {
		end, ok = p.Special("sep")
	}
	if !ok {
		return nil, errors.New("the tokenizer has no token that ends a text; name one as eos_token in its tokenizer_config.json")
	}
	v := &Vocabulary{Encoder: pretrainedEncoder{p, end}, kind: kindPretrained, tokens: p.Tokens(), pretrained: p, file: file}
	latest.Store(v)
	return v, nil
}

type pretrainedEncoder struct {
	tokenizer *pretrained.Tokenizer
	end       int32
}

func (e pretrainedEncoder) EndOfLine() int32 { return e.end }

func (e pretrainedEncoder) Append(ids []int32, line []byte) ([]int32, error) {
	return e.tokenizer.Append(ids, string(line))
}

// Pretrained returns the published tokenizer that v is, or nil if it was learned.
func (v *Vocabulary) Pretrained() *pretrained.Tokenizer { return v.pretrained }

// Special returns a published tokenizer's token with a role, such as "mask".
func (v *Vocabulary) Special(role string) (id int32, ok bool) {
	if v.pretrained == nil {
		return 0, false
	}
	return v.pretrained.Special(role)
}

// StartOfLine returns the id from which a language model predicts a text's first token.
func (v *Vocabulary) StartOfLine() int32 {
	if id, ok := v.Special("bos"); ok {
		return id
	}
	return v.EndOfLine()
}
