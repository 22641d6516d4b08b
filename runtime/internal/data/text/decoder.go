package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Encode returns the ids of a text that may have several lines. Its last line
// gets no line end unless it has one.
func (v *Vocabulary) Encode(text string) (ids []int32, err error) {
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		line, ended := strings.CutSuffix(line, "\n")
		if ids, err = v.Append(ids, []byte(line)); err != nil {
			return nil, err
		}
		if ended {
			ids = append(ids, v.EndOfLine())
		}
	}
	return ids, nil
}

// Extensions returns, for each of the last few ids, the tokens that could stand in the
// place of it and all after it, and add more text. It is empty unless ids may end inside a token.
func (v *Vocabulary) Extensions(ids []int32) (extensions [][]int32) {
	if v.kind != kindBPE {
		return nil
	}
	var tail string
	var found [][]int32 // from the last id backwards
	for _, id := range slices.Backward(ids) {
		if tail = v.tokens[id] + tail; len(tail) >= maxChunk {
			break
		}
		var longer []int32
		for other, token := range v.tokens {
			if len(token) > len(tail) && strings.HasPrefix(token, tail) {
				longer = append(longer, int32(other))
			}
		}
		if found = append(found, longer); longer != nil {
			extensions = found
		}
	}
	slices.Reverse(extensions)
	return extensions
}

// A Decoder turns a stream of ids into valid UTF-8.
type Decoder struct {
	vocabulary *Vocabulary
	afterWord  bool   // another word needs a space
	pending    string // the first bytes of a character
}

// NewDecoder returns a Decoder for the ids that follow a text.
func (v *Vocabulary) NewDecoder(after string) *Decoder {
	return &Decoder{vocabulary: v, afterWord: strings.TrimRightFunc(after, unicode.IsSpace) == after && after != ""}
}

// Next returns the characters that an id completes. The id must be below
// [Vocabulary.Len]. Bytes that can be part of no character come as U+FFFD.
func (d *Decoder) Next(id int32) string {
	token := d.vocabulary.tokens[id]
	if d.vocabulary.kind == kindWord {
		return d.word(token)
	}
	return d.characters(token)
}

// Extend is Next for an id that [Vocabulary.Extensions] gave in the place of others.
func (d *Decoder) Extend(replaced []int32, id int32) string {
	token := d.vocabulary.tokens[id]
	for _, old := range replaced {
		token = token[len(d.vocabulary.tokens[old]):]
	}
	return d.characters(token)
}

func (d *Decoder) characters(token string) string {
	var text strings.Builder
	for d.pending += token; utf8.FullRuneInString(d.pending); {
		r, size := utf8.DecodeRuneInString(d.pending)
		text.WriteRune(r)
		d.pending = d.pending[size:]
	}
	return text.String()
}

func (d *Decoder) word(word string) string {
	spaced := d.afterWord
	d.afterWord = word != endOfSentence
	switch {
	case word == endOfSentence:
		return "\n"
	case spaced:
		return " " + word
	}
	return word
}
