// Package text reads text files and turns their lines into token ids.
//
// A [Tokenizer] is config. Learning from a corpus makes a [Vocabulary] of it,
// which encodes and decodes, and is saved with a run.
package text

import (
	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
)

// Base holds the params that every text input has. Embed it after the input's own base.
type Base struct {
	FilePattern []registry.File  `param:"file_pattern,required,oneorlist" doc:"Text files, plain or gzip: a name, a glob, or a list of them."`
	Tokenizer   Tokenizer        `param:"tokenizer,required" affects:"model" doc:"Turns the text into ids. Every split must have the same."`
	Encoding    charset.Encoding `param:"encoding" doc:"The encoding of files without a byte order mark, such as \"windows-1251\". Empty means UTF-8."`
}

// Tokenizers implements [Input].
func (b *Base) Tokenizers() []Tokenizer { return []Tokenizer{b.Tokenizer} }

// Corpus implements [Input]. The files have labels if the limits have classes.
func (b *Base) Corpus(limits input.Limits, blame *registry.Node) Corpus {
	return Corpus{Encoding: b.Encoding, labelled: limits.NumClasses > 0}.of(b.FilePattern, blame, "file_pattern")
}

// Encoder returns the vocabulary that the tokenizer was given. Without one it
// learns one, by default from b's own files.
func (b *Base) Encoder(limits input.Limits) (*Vocabulary, error) {
	t := b.Tokenizer.state()
	if t.vocabulary == nil {
		v, err := b.Tokenizer.learn(b.Corpus(limits, &registry.Node{}))
		if err != nil {
			return nil, err
		}
		t.vocabulary = v
	}
	return t.vocabulary, nil
}

// An Encoder turns text into ids. It is safe for concurrent use.
type Encoder interface {
	// Append adds the ids of a line, or of a [Scanner]'s piece of one, without
	// the line end. Its error names no file: see [Scanner.Errorf].
	Append(ids []int32, line []byte) ([]int32, error)
	// EndOfLine returns the id of a line end.
	EndOfLine() int32
}

// Files returns the names of the files that match the patterns: in the order of
// the patterns, and sorted within each. A glob that matches nothing is an error.
func Files(patterns ...registry.File) ([]string, error) {
	var all []string
	for _, pattern := range patterns {
		names, err := dataset.Glob(pattern.Path())
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}
