package pretrained

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// maxIDs is the most ids that float32 tells apart.
const maxIDs = 1 << 24

// A model turns a word into ids.
type model interface {
	append(ids []int32, word string) ([]int32, error)
}

type modelSpec struct {
	Type         string         `json:"type"`
	Vocab        jsontext.Value `json:"vocab"`
	Merges       jsontext.Value `json:"merges"`
	UnkToken     *string        `json:"unk_token"`
	UnkID        *int32         `json:"unk_id"`
	Prefix       *string        `json:"continuing_subword_prefix"`
	Suffix       string         `json:"end_of_word_suffix"`
	MaxChars     *int           `json:"max_input_chars_per_word"`
	Dropout      float64        `json:"dropout"`
	FuseUnk      bool           `json:"fuse_unk"`
	ByteFallback bool           `json:"byte_fallback"`
	IgnoreMerges bool           `json:"ignore_merges"`

	ids    map[string]int32
	tokens []string
}

// kind is told by the settings in older files, which name none.
func (s *modelSpec) kind() string {
	switch {
	case s.Type != "":
		return s.Type
	case s.Merges.Kind() == '[':
		return "BPE"
	case s.Vocab.Kind() == '[':
		return "Unigram"
	case s.MaxChars != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

func (s *modelSpec) build() (m model, ids map[string]int32, err error) {
	switch kind := s.kind(); kind {
	case "Unigram":
		m, err = s.unigram()
	case "BPE":
		if err = s.readVocab(); err == nil {
			m, err = s.bpe()
		}
	case "WordPiece":
		err = s.readVocab()
		m = newWordPiece(s.ids, *cmp.Or(s.Prefix, new("##")), *cmp.Or(s.MaxChars, new(100)), s.unknown())
	case "WordLevel":
		err = s.readVocab()
		m = wordLevel{s.ids, s.unknown()}
	default:
		err = fmt.Errorf("the type %q is not implemented; lingo has BPE, Unigram, WordLevel, WordPiece", kind)
	}
	return m, s.ids, err
}

func (s *modelSpec) readVocab() error {
	if s.ids != nil {
		return nil
	}
	s.ids = make(map[string]int32, bytes.Count(s.Vocab, []byte(`":`))) // about one for each token
	if err := unmarshal(s.Vocab, &s.ids); err != nil || len(s.ids) == 0 {
		return fmt.Errorf("vocab: %w", cmp.Or(err, errors.New("is empty")))
	}
	const mostUnused = 1 << 16
	s.tokens = make([]string, len(s.ids))
	for token, id := range s.ids {
		if limit := min(len(s.ids)+mostUnused, maxIDs); id < 0 || int(id) >= limit {
			return fmt.Errorf("vocab: %q has the id %d, want one from 0 to %d", token, id, limit-1)
		}
		s.tokens = append(s.tokens, make([]string, max(0, int(id)+1-len(s.tokens)))...)
		s.tokens[id] = max(s.tokens[id], token) // the same one each time, if two share an id
	}
	return nil
}

// unknown is the id for text that has no token, or noID.
type unknown int32

func (s *modelSpec) unknown() unknown {
	if id, ok := s.ids[*cmp.Or(s.UnkToken, new(""))]; ok {
		return unknown(id)
	}
	return noID
}

func (u unknown) append(ids []int32, text string) ([]int32, error) {
	if u == noID {
		return ids, fmt.Errorf("the tokenizer has no token for %.40q, and none for unknown text", text)
	}
	return append(ids, int32(u)), nil
}

// A byteFallback has the ids of the tokens that stand for single bytes, or is nil.
type byteFallback map[byte]int32

func (s *modelSpec) byteFallback() byteFallback {
	if !s.ByteFallback {
		return nil
	}
	f := byteFallback{}
	for b := range 256 {
		if id, ok := s.ids[fmt.Sprintf("<0x%02X>", b)]; ok {
			f[byte(b)] = id
		}
	}
	return f
}

// append adds the ids of the bytes of a text, if all have one.
func (f byteFallback) append(ids []int32, text string) (_ []int32, ok bool) {
	for i := range len(text) {
		id, ok := f[text[i]]
		if !ok {
			return ids[:len(ids)-i], false
		}
		ids = append(ids, id)
	}
	return ids, true
}

type wordLevel struct {
	ids     map[string]int32
	unknown unknown
}

func (m wordLevel) append(ids []int32, word string) ([]int32, error) {
	if id, ok := m.ids[word]; ok {
		return append(ids, id), nil
	}
	return m.unknown.append(ids, word)
}

// wordPiece takes the longest token again and again. A word that it cannot finish so is unknown as a whole.
type wordPiece struct {
	first, later map[string]int32 // the later ones without their prefix
	longest      int              // in bytes
	maxChars     int
	unknown      unknown
}

func newWordPiece(ids map[string]int32, prefix string, maxChars int, u unknown) *wordPiece {
	m := &wordPiece{first: ids, later: map[string]int32{}, maxChars: maxChars, unknown: u}
	for token, id := range ids {
		if rest, found := strings.CutPrefix(token, prefix); found {
			m.later[rest] = id
		}
		m.longest = max(m.longest, len(token))
	}
	return m
}

func (m *wordPiece) append(ids []int32, word string) ([]int32, error) {
	if utf8.RuneCountInString(word) > m.maxChars {
		return m.unknown.append(ids, word)
	}
	start, tokens := len(ids), m.first
	for rest := word; rest != ""; tokens = m.later {
		for end := min(len(rest), m.longest); ; end-- {
			if end == 0 {
				return m.unknown.append(ids[:start], word)
			}
			if id, ok := tokens[rest[:end]]; ok {
				ids, rest = append(ids, id), rest[end:]
				break
			}
		}
	}
	return ids, nil
}
