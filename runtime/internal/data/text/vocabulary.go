package text

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/data/pretrained"
)

// A Vocabulary is what a [Tokenizer] has learned, or has read from a published model. It never changes.
type Vocabulary struct {
	Encoder
	kind   string
	tokens []string // the text of each id
	merges []pair   // of byte pairs: what the ids from 256 on are made of

	pretrained *pretrained.Tokenizer  // or nil
	file       func() ([]byte, error) // that of a pretrained one
}

// The kinds of vocabulary, as its file names them.
const (
	kindWord = "word"
	kindChar = "char"
	kindByte = "byte"
	kindBPE  = "bpe"

	kindPretrained = "pretrained"
)

// Len returns the number of ids in use, which the model's may exceed.
func (v *Vocabulary) Len() int { return len(v.tokens) }

// Tokens returns the text of each id, which the caller must not change.
func (v *Vocabulary) Tokens() []string { return v.tokens }

const formatVersion = 1

// ErrNewer is the error for a vocabulary that a later lingo wrote.
var ErrNewer = errors.New("its format is newer than this lingo reads; upgrade lingo")

type vocabularyFile struct {
	FormatVersion int               `json:"format_version"`
	Kind          string            `json:"kind"`
	Tokens        []string          `json:"tokens,omitempty"`
	Merges        []pair            `json:"merges,omitempty"`
	Files         map[string]string `json:"files,omitempty"`
}

// Marshal returns the content of v's file, which the caller must not change.
func (v *Vocabulary) Marshal() ([]byte, error) {
	if v.pretrained != nil {
		return v.file()
	}
	file := vocabularyFile{FormatVersion: formatVersion, Kind: v.kind, Merges: v.merges}
	if v.kind == kindWord || v.kind == kindChar {
		file.Tokens = v.tokens
	}
	return file.marshal()
}

func (file vocabularyFile) marshal() ([]byte, error) {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false) // for the sake of <eos> and <unk>
	err := encoder.Encode(file)
	return content.Bytes(), err
}

// ParseVocabulary is the inverse of [Vocabulary.Marshal].
func ParseVocabulary(content []byte) (*Vocabulary, error) {
	if v := latestOf(content); v != nil {
		return v, nil
	}
	// A later format may change the other fields, so the version is judged first.
	var file vocabularyFile
	err := json.Unmarshal(content, &file)
	switch {
	case file.FormatVersion > formatVersion:
		return nil, ErrNewer
	case err != nil || file.FormatVersion < 1:
		return nil, errors.New("it is damaged")
	}
	switch file.Kind {
	case kindWord:
		return wordVocabulary(file.Tokens)
	case kindChar:
		return charVocabulary(file.Tokens)
	case kindByte:
		return byteVocabulary(), nil
	case kindBPE:
		return bpeVocabulary(file.Merges)
	case kindPretrained:
		return parsePretrained(file.Files)
	}
	return nil, fmt.Errorf("its kind, %q, is unknown", file.Kind)
}

// Equal reports whether each id stands for the same text in v and in other.
func (v *Vocabulary) Equal(other *Vocabulary) bool { return slices.Equal(v.tokens, other.tokens) }
