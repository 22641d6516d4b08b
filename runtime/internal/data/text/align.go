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

// Align returns, for each of the ids of a text, which of its words the token
// belongs to, and 1 if it is the first token of that word. Spaces go with the next word.
func (v *Vocabulary) Align(text string, ids []int32, words []Span) (word, starts []int, err error) {
	if v.pretrained != nil {
		return v.alignByCount(text, len(ids), words)
	}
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
	return word, starts, nil
}

// alignByCount is for a tokenizer that normalizes, and whose tokens so do not spell the text.
func (v *Vocabulary) alignByCount(text string, total int, words []Span) (word, starts []int, err error) {
	parts, from := make([]string, max(1, len(words))), 0
	for i := range len(parts) - 1 {
		parts[i], from = text[from:words[i].To], words[i].To
	}
	parts[len(parts)-1] = text[from:]
	counts, err := v.pretrained.CountByWord(parts, total)
	for w, count := range counts {
		for i := range count {
			if word, starts = append(word, w), append(starts, 0); i == 0 && w < len(words) {
				starts[len(starts)-1] = 1
			}
		}
	}
	return word, starts, err
}
