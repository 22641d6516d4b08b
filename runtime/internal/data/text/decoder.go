package text

import (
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
