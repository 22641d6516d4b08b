// Package pretrained is the tokenizer of a published model. It gives the ids that Hugging
// Face's tokenizers library gives for a tokenizer.json, and refuses what it does not implement.
//
// Text passes through stages, each of which has a file: added tokens are split off, and the rest is
// normalized, split into words, turned into ids by a model, and framed with special tokens.
package pretrained

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// A Tokenizer turns text into ids and back. It is safe for concurrent use.
type Tokenizer struct {
	files  map[string][]byte
	tokens []string // by id

	added        addedTokens
	normalize    normalizer
	preTokenize  preTokenizer
	model        model
	single, pair frame
	decode       decoder

	roles     map[string]int32
	maxLength int
	cutsStart bool
	cleansUp  bool // of spaces before punctuation, in decoded text
	chat      chatTemplate
}

// Files returns those that the tokenizer was read from, by name. The caller must not change them.
func (t *Tokenizer) Files() map[string][]byte { return t.files }

// Len returns the number of ids, which the model's may exceed.
func (t *Tokenizer) Len() int { return len(t.tokens) }

// Tokens returns each id's token, as the files spell it. The caller must not change them.
func (t *Tokenizer) Tokens() []string { return t.tokens }

// Special returns the token with a role: "bos", "eos", "unk", "sep", "pad", "cls" or "mask".
func (t *Tokenizer) Special(role string) (id int32, ok bool) {
	id, ok = t.roles[role]
	return id, ok
}

// IsSpecial reports whether an id is a mark, which decoding leaves out.
func (t *Tokenizer) IsSpecial(id int32) bool { return t.added.special[id] }

// MaxLength returns the most tokens that the files say the model takes, or 0.
func (t *Tokenizer) MaxLength() int { return t.maxLength }

// CutsStart reports whether transformers would cut a text that is too long at its start.
func (t *Tokenizer) CutsStart() bool { return t.cutsStart }

// Encode returns the ids of a text, within the special tokens that the model expects.
func (t *Tokenizer) Encode(text string) ([]int32, error) {
	ids, err := t.Append(nil, text)
	if err != nil {
		return nil, err
	}
	ids, _ = t.Frame(ids)
	return ids, nil
}

// Append adds the ids of a text to ids, and no special tokens but those that it spells.
func (t *Tokenizer) Append(ids []int32, text string) (_ []int32, err error) {
	if !utf8.ValidString(text) {
		return ids, errors.New("the text is not valid UTF-8")
	}
	for raw, id := range t.added.raw.split(piece{text, true}) {
		if id != noID {
			ids = append(ids, id)
			continue
		}
		if raw.text, err = t.normalize(raw.text); err != nil {
			return ids, err
		}
		for p, id := range t.added.normalized.split(raw) {
			if id != noID {
				ids = append(ids, id)
			} else if ids, err = t.appendWords(ids, p); err != nil {
				return ids, err
			}
		}
	}
	return ids, nil
}

func (t *Tokenizer) appendWords(ids []int32, p piece) ([]int32, error) {
	err := t.preTokenize(p, func(word piece) (err error) {
		ids, err = t.model.append(ids, word.text)
		return err
	})
	return ids, err
}

// CountByWord returns how many tokens each of the words has in the text that they make,
// which has total tokens. Each word but the first begins with the spaces before it.
func (t *Tokenizer) CountByWord(words []string, total int) ([]int, error) {
	counts := make([]int, len(words))
	var before string // A word's tokens may depend on whether it begins the text.
	for i, word := range words {
		without, errWithout := t.Append(nil, before)
		with, errWith := t.Append(nil, before+word)
		if err := errors.Join(errWithout, errWith); err != nil {
			return nil, err
		}
		if len(with) < len(without) || !slices.Equal(with[:len(without)], without) {
			return nil, fmt.Errorf("one token spans the words of %.60q", before+word)
		}
		counts[i], before = len(with)-len(without), word
		total -= counts[i]
	}
	if total != 0 {
		return nil, errors.New("a token spans several of the words")
	}
	return counts, nil
}
