package text

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/lingo/lingo/registry"
)

// The two marks that every vocabulary of words has.
const (
	endOfSentence = "<eos>"
	unknownWord   = "<unk>"
)

// WordTokenizer makes a token of each word.
type WordTokenizer struct {
	learning  `doc:"Splits text into words at white space. A line end is <eos>, and a word outside the vocabulary is <unk>."`
	VocabSize *int `param:"vocab_size" min:"2" max:"16777216" doc:"Keep this many of the most frequent words, <eos> and <unk> included. None keeps them all."`
}

func init() { registry.Register(WordTokenizer{}) }

// Size implements [Tokenizer].
func (t *WordTokenizer) Size() int { return t.size(t.VocabSize) }

func (*WordTokenizer) kind() string { return kindWord }

func (t *WordTokenizer) learn(fallback Corpus) (*Vocabulary, error) {
	words := counts{endOfSentence: new(int), unknownWord: new(int)}
	err := t.corpus(fallback).Each(func(piece Piece) {
		if piece.HeldOut {
			return
		}
		for word := range bytes.FieldsSeq(piece.Text) {
			words.add(word)
		}
		if piece.EndsLine {
			*words[endOfSentence]++
		}
	})
	if err != nil {
		return nil, err
	}
	room := maxIDs - 2
	if t.VocabSize != nil {
		room = *t.VocabSize - 2
	}
	return wordVocabulary(slices.DeleteFunc(words.ranked(), func(word string) bool {
		if word == endOfSentence || word == unknownWord {
			return false
		}
		room--
		return room < 0
	}))
}

func wordVocabulary(words []string) (*Vocabulary, error) {
	ids, err := index(words, endOfSentence, unknownWord)
	if err != nil {
		return nil, err
	}
	return &Vocabulary{Encoder: wordEncoder{ids, ids[unknownWord]}, kind: kindWord, tokens: words}, nil
}

// index returns the id of each token. They must be distinct, and include the needed.
func index(tokens []string, needed ...string) (map[string]int32, error) {
	ids := make(map[string]int32, len(tokens))
	for id, token := range tokens {
		if _, ok := ids[token]; ok {
			return nil, fmt.Errorf("it has the token %q twice", token)
		}
		ids[token] = int32(id)
	}
	for _, token := range needed {
		if _, ok := ids[token]; !ok {
			return nil, fmt.Errorf("it lacks the token %q", token)
		}
	}
	return ids, nil
}

type wordEncoder struct {
	ids     map[string]int32
	unknown int32
}

func (e wordEncoder) EndOfLine() int32 { return e.ids[endOfSentence] }

func (e wordEncoder) Append(ids []int32, line []byte) ([]int32, error) {
	for word := range bytes.FieldsSeq(line) {
		id, ok := e.ids[string(word)]
		if !ok {
			id = e.unknown
		}
		ids = append(ids, id)
	}
	return ids, nil
}
