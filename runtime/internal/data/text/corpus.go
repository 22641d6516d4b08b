package text

import (
	"bytes"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/registry"
)

// A Corpus is text to learn a vocabulary from.
type Corpus struct {
	// Each calls visit with every piece of it.
	Each func(visit func(Piece)) error
	// Encoding is that of its files, and so of a tokenizer's vocab_from.
	Encoding charset.Encoding

	labelled bool // lines may begin with a label and a tab
}

// A Piece is a line of a [Corpus], or a part of a long one.
type Piece struct {
	Text     []byte
	EndsLine bool
	// HeldOut marks text beyond a portion. It adds its characters, and counts for nothing else.
	HeldOut bool
	Place   interface {
		Errorf(format string, args ...any) error
	}
}

// corpus returns the text to learn from.
func (l *learning) corpus(fallback Corpus) Corpus {
	if l.VocabFrom == nil {
		return fallback
	}
	return fallback.of(l.VocabFrom, &l.Node, "vocab_from")
}

// of returns c with the lines of the files that a node's field names, less their labels.
func (c Corpus) of(patterns []registry.File, node *registry.Node, field string) Corpus {
	c.Each = func(visit func(Piece)) error {
		names, err := Files(patterns...)
		for i := 0; i < len(names) && err == nil; i++ {
			err = c.eachIn(names[i], visit)
		}
		if err != nil {
			return node.Errorf(field, "%v", err)
		}
		return nil
	}
	return c
}

func (c Corpus) eachIn(name string, visit func(Piece)) error {
	s, err := Open(name, c.Encoding)
	if err != nil {
		return err
	}
	defer s.Close() //nolint:errcheck // it is only read
	for begins := true; s.ScanPiece(); begins = s.EndsLine() {
		text := s.Bytes()
		if c.labelled && begins {
			text = withoutLabel(text)
		}
		visit(Piece{Text: text, EndsLine: s.EndsLine(), Place: s})
	}
	return s.Err()
}

// withoutLabel leaves a line that has none as it is: vocab_from may be plain
// text, and an input reports its own faults.
func withoutLabel(line []byte) []byte {
	return line[bytes.IndexByte(line, '\t')+1:]
}
