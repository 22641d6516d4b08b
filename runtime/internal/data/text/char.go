package text

import (
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/lingo/lingo/registry"
)

// CharTokenizer makes a token of each Unicode code point.
type CharTokenizer struct {
	learning  `doc:"Makes a token of each character, the line end included. A character outside the vocabulary is an error."`
	VocabSize *int `param:"vocab_size" min:"1" max:"1114112" doc:"Ids that the model has. More distinct characters than this is an error. None means as many as there are."`
}

func init() { registry.Register(CharTokenizer{}) }

// Size implements [Tokenizer].
func (t *CharTokenizer) Size() int { return t.size(t.VocabSize) }

func (*CharTokenizer) kind() string { return kindChar }

func (t *CharTokenizer) learn(fallback Corpus) (*Vocabulary, error) {
	seen := map[rune]bool{'\n': true}
	var seenASCII [utf8.RuneSelf]bool // spares most texts the map
	var excess error                  // names the first character for which there is no id
	err := t.corpus(fallback).Each(func(piece Piece) {
		for _, r := range string(piece.Text) {
			if r < utf8.RuneSelf {
				if seenASCII[r] {
					continue
				}
				seenASCII[r] = true
			}
			if seen[r] {
				continue
			}
			if t.VocabSize != nil && len(seen) == *t.VocabSize {
				excess = piece.Place.Errorf("%q is one too many", r)
			}
			seen[r] = true
		}
	})
	if err != nil {
		return nil, err
	}
	if excess != nil {
		return nil, t.Errorf("vocab_size", "got %d, but the text has %d distinct characters, counting the line end (%v); write that, or None",
			*t.VocabSize, len(seen), excess)
	}
	chars := make([]string, 0, len(seen))
	for _, r := range slices.Sorted(maps.Keys(seen)) {
		chars = append(chars, string(r))
	}
	return charVocabulary(chars)
}

func charVocabulary(chars []string) (*Vocabulary, error) {
	if _, err := index(chars, "\n"); err != nil {
		return nil, err
	}
	e := &charEncoder{others: map[rune]int32{}}
	for id, char := range chars {
		r, _ := utf8.DecodeRuneInString(char)
		if string(r) != char {
			return nil, fmt.Errorf("its token %q is not one character", char)
		}
		if r < utf8.RuneSelf {
			e.ascii[r].id, e.ascii[r].known = int32(id), true
		} else {
			e.others[r] = int32(id)
		}
	}
	return &Vocabulary{Encoder: e, kind: kindChar, tokens: chars}, nil
}

// A charEncoder has a table for ASCII, which is several times as fast as its map.
type charEncoder struct {
	ascii [utf8.RuneSelf]struct {
		id    int32
		known bool
	}
	others map[rune]int32
}

func (e *charEncoder) EndOfLine() int32 { return e.ascii['\n'].id }

func (e *charEncoder) Append(ids []int32, line []byte) ([]int32, error) {
	for len(line) > 0 {
		if c := line[0]; c < utf8.RuneSelf && e.ascii[c].known {
			ids, line = append(ids, e.ascii[c].id), line[1:]
			continue
		}
		r, size := utf8.DecodeRune(line)
		id, ok := e.others[r]
		if !ok {
			return ids, fmt.Errorf("the character %q (%U) is not in the vocabulary, since the text that it was learned from lacks it", r, r)
		}
		ids, line = append(ids, id), line[size:]
	}
	return ids, nil
}
