package text

import "strings"

// A Span is the bytes [From, To) of a text.
type Span struct{ From, To int }

// Words returns the parts of a text that white space separates.
func Words(text string) (words []Span) {
	at := 0
	for word := range strings.FieldsSeq(text) {
		from := at + strings.Index(text[at:], word)
		at = from + len(word)
		words = append(words, Span{from, at})
	}
	return words
}

// Align returns, for each of the first ids of a text, which of its words the token
// belongs to, and 1 if it is the first token of that word. Spaces go with the next word.
func (v *Vocabulary) Align(text string, ids []int32, words []Span) (word, starts []int) {
	word, starts = make([]int, len(ids)), make([]int, len(ids))
	var tokens []Span
	if v.kind == kindWord {
		tokens = Words(text)
	} else {
		at := 0
		for _, id := range ids {
			tokens = append(tokens, Span{at, at + len(v.tokens[id])})
			at += len(v.tokens[id])
		}
	}
	w, started := 0, -1
	for i, token := range tokens[:min(len(tokens), len(ids))] {
		for w+1 < len(words) && token.From >= words[w].To {
			w++
		}
		if word[i] = w; w < len(words) && token.To > words[w].From && started < w {
			starts[i], started = 1, w
		}
	}
	return word, starts
}
