package text

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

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

	state() *tokenizer
	kind() string
	// learn makes a vocabulary of the tokenizer's vocab_from, or else of fallback.
	learn(fallback corpus) (*Vocabulary, error)
}

// tokenizer is embedded in every [Tokenizer].
type tokenizer struct {
	registry.Node
	vocabulary *Vocabulary // nil until it is learned or given
}

func (t *tokenizer) state() *tokenizer { return t }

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

// corpus returns the text to learn from.
func (l *learning) corpus(fallback corpus) corpus {
	if l.VocabFrom == nil {
		return fallback
	}
	return corpus{sets: []fileSet{{l.VocabFrom, &l.Node, "vocab_from"}}, labelled: fallback.labelled}
}

// A corpus is text to learn from.
type corpus struct {
	sets     []fileSet
	labelled bool // lines may begin with a label and a tab
}

// A fileSet is the files that one param names.
type fileSet struct {
	patterns []registry.File

	// node and field are the param to blame.
	node  *registry.Node
	field string
}

func newCorpus(limits input.Limits, sets ...fileSet) corpus {
	return corpus{sets: sets, labelled: limits.NumClasses > 0}
}

// each calls visit with every piece of every line, less its label.
func (c corpus) each(visit func(s *Scanner, piece []byte)) error {
	for _, set := range c.sets {
		names, err := Files(set.patterns...)
		for i := 0; i < len(names) && err == nil; i++ {
			err = c.eachIn(names[i], visit)
		}
		if err != nil {
			return set.node.Errorf(set.field, "%v", err)
		}
	}
	return nil
}

func (c corpus) eachIn(name string, visit func(s *Scanner, piece []byte)) error {
	s, err := Open(name)
	if err != nil {
		return err
	}
	defer s.Close() //nolint:errcheck // it is only read
	for begins := true; s.ScanPiece(); begins = s.EndsLine() {
		piece := s.Bytes()
		if c.labelled && begins {
			piece = withoutLabel(piece)
		}
		visit(s, piece)
	}
	return s.Err()
}

// withoutLabel leaves a line that has none as it is: vocab_from may be plain
// text, and an input reports its own faults.
func withoutLabel(line []byte) []byte {
	return line[bytes.IndexByte(line, '\t')+1:]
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
