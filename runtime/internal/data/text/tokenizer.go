package text

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
)

func init() { registry.Family[Tokenizer]("tokenizer") }

// maxIDs is the most ids that float32 tells apart.
const maxIDs = 1 << 24

// A Tokenizer is a class that says how text becomes ids.
type Tokenizer interface {
	// Size returns the number of ids that the model has: vocab_size or, without
	// that, [input.UnknownVocabulary] until there is a vocabulary.
	Size() int
	// Vocabulary returns the one that it was given, or nil.
	Vocabulary() *Vocabulary

	state() *tokenizer
	kind() string
	// learn makes a vocabulary of the tokenizer's vocab_from, or else of fallback.
	learn(fallback Corpus) (*Vocabulary, error)
}

// tokenizer is embedded in every [Tokenizer].
type tokenizer struct {
	registry.Node
	vocabulary *Vocabulary // nil until it is learned or given
}

func (t *tokenizer) state() *tokenizer { return t }

// Vocabulary implements [Tokenizer].
func (t *tokenizer) Vocabulary() *Vocabulary { return t.vocabulary }

// Equal reports whether two tokenizers have the same params, and so can share a vocabulary.
func Equal(a, b Tokenizer) bool { return params.Equal(a.state().Params(), b.state().Params()) }

// Learn makes a vocabulary of t's vocab_from, or else of fallback.
func Learn(t Tokenizer, fallback Corpus) (*Vocabulary, error) { return t.learn(fallback) }

// Give gives t a vocabulary, which may be nil.
func Give(t Tokenizer, v *Vocabulary) error {
	t.state().vocabulary = v
	if v != nil && (v.kind != t.kind() || v.Len() > t.Size()) {
		return fmt.Errorf("its %d tokens of the kind %q do not fit %s", v.Len(), v.kind, params.Format(t.state().Params()))
	}
	return nil
}

func (t *tokenizer) size(vocabSize *int) int {
	switch {
	case vocabSize != nil:
		return *vocabSize
	case t.vocabulary != nil:
		return t.vocabulary.Len()
	}
	return input.UnknownVocabulary
}

// learning is embedded in the tokenizers that learn from text.
type learning struct {
	tokenizer
	VocabFrom []registry.File `param:"vocab_from,oneorlist" doc:"Text files to learn the vocabulary from: a name, a glob, or a list of them. None means those of the train split."`
}

// counts is how often each piece of text occurs. Its values are pointers so that
// counting a known one allocates no key.
type counts map[string]*int

func (c counts) add(text []byte) {
	n := c[string(text)]
	if n == nil {
		n = new(int)
		c[string(text)] = n
	}
	*n++
}

// ranked returns the texts by descending count, and then in byte order.
func (c counts) ranked() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(cmp.Compare(*c[b], *c[a]), cmp.Compare(a, b)) })
}
