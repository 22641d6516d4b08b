package text

import (
	"fmt"
	"iter"
	"unicode"
	"unicode/utf8"

	"github.com/lingo/lingo/registry"
)

// BPETokenizer is byte-pair encoding (Sennrich et al., 2016), over bytes.
type BPETokenizer struct {
	learning  `doc:"Byte-pair encoding: starts from the 256 bytes, and keeps joining the most frequent pair of tokens within words. It encodes any text exactly."`
	VocabSize int `param:"vocab_size,required" min:"256" max:"16777216" doc:"Ids that the model has, the 256 bytes included."`
}

func init() { registry.Register(BPETokenizer{}) }

// Size implements [Tokenizer].
func (t *BPETokenizer) Size() int { return t.VocabSize }

func (*BPETokenizer) kind() string { return kindBPE }

func (t *BPETokenizer) learn(fallback Corpus) (*Vocabulary, error) {
	all := counts{}
	err := t.corpus(fallback).Each(func(piece Piece) {
		if piece.HeldOut {
			return
		}
		for chunk := range chunks(piece.Text) {
			all.add(chunk)
		}
	})
	if err != nil {
		return nil, err
	}
	return bpeVocabulary(learnMerges(all, t.VocabSize-numBytes))
}

// A pair is two ids, one after the other.
type pair [2]int32

func bpeVocabulary(merges []pair) (*Vocabulary, error) {
	tokens, merged := byteVocabulary().tokens, make(bpeEncoder, len(merges))
	for _, p := range merges {
		id := int32(len(tokens))
		if min(p[0], p[1]) < 0 || max(p[0], p[1]) >= id || len(tokens[p[0]])+len(tokens[p[1]]) > maxChunk {
			return nil, fmt.Errorf("its token %d cannot be made of %d and %d", id, p[0], p[1])
		}
		tokens, merged[p] = append(tokens, tokens[p[0]]+tokens[p[1]]), id
	}
	return &Vocabulary{Encoder: merged, kind: kindBPE, tokens: tokens, merges: merges}, nil
}

// A bpeEncoder has the id that each pair becomes. Lower ids were learned first.
type bpeEncoder map[pair]int32

func (bpeEncoder) EndOfLine() int32 { return '\n' }

func (e bpeEncoder) Append(ids []int32, line []byte) ([]int32, error) {
	for chunk := range chunks(line) {
		start := len(ids)
		ids = appendBytes(ids, chunk)
		ids = ids[:start+len(e.mergeAll(ids[start:]))]
	}
	return ids, nil
}

// mergeAll applies the merges in the order in which they were learned, in place.
func (e bpeEncoder) mergeAll(ids []int32) []int32 {
	for {
		first, firstID := pair{}, int32(maxIDs)
		for p := range pairs(ids) {
			if id, ok := e[p]; ok && id < firstID {
				first, firstID = p, id
			}
		}
		if firstID == maxIDs {
			return ids
		}
		ids = merge(ids, first, firstID)
	}
}

// merge replaces each p by id, in place and from the left.
func merge(ids []int32, p pair, id int32) []int32 {
	out := ids[:0]
	for i := 0; i < len(ids); i++ {
		if i+1 < len(ids) && ids[i] == p[0] && ids[i+1] == p[1] {
			out = append(out, id)
			i++
		} else {
			out = append(out, ids[i])
		}
	}
	return out
}

func pairs(ids []int32) iter.Seq[pair] {
	return func(yield func(pair) bool) {
		for i := 1; i < len(ids); i++ {
			if !yield(pair{ids[i-1], ids[i]}) {
				return
			}
		}
	}
}

// maxChunk bounds a chunk's bytes, since merging takes time quadratic in them.
const maxChunk = 64

// chunks cuts text into the parts that no token spans: any spaces, and then a
// run of letters, of digits or of other characters. Saved vocabularies depend
// on these cuts.
func chunks(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start, run := 0, space
		for i := 0; i < len(text); {
			r, size := utf8.DecodeRune(text[i:])
			class := classOf(r)
			if run != space && class != run || i+size-start > maxChunk {
				if !yield(text[start:i]) {
					return
				}
				start = i
			}
			run, i = class, i+size
		}
		if start < len(text) {
			yield(text[start:])
		}
	}
}

type charClass int

const (
	space charClass = iota
	letter
	digit
	other
)

func classOf(r rune) charClass {
	switch {
	case r == ' ':
		return space
	case unicode.IsLetter(r), unicode.IsMark(r):
		return letter
	case unicode.IsNumber(r):
		return digit
	}
	return other
}
