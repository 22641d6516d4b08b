package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lingo/lingo/runtime/internal/data/pretrained"
)

// Encode returns the ids of a text that may have several lines. Its last line
// gets no line end unless it has one, and no special tokens are added.
func (v *Vocabulary) Encode(text string) (ids []int32, err error) {
	if v.pretrained != nil {
		return v.pretrained.Append(nil, text)
	}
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

// Decode returns the text of ids, without a published tokenizer's special tokens.
func (v *Vocabulary) Decode(ids []int32) string {
	if v.pretrained != nil {
		return v.pretrained.Decode(ids)
	}
	var text strings.Builder
	d := v.NewDecoder("")
	for _, id := range ids {
		text.WriteString(d.Next(id))
	}
	return text.String() + d.Flush()
}

// A Decoder turns a stream of ids into valid UTF-8.
type Decoder struct {
	vocabulary *Vocabulary
	afterWord  bool   // another word needs a space
	pending    string // the first bytes of a character

	stream *pretrained.Stream // of a published tokenizer, which needs none of the above
}

// NewDecoder returns a Decoder for the ids that follow a text.
func (v *Vocabulary) NewDecoder(after string) *Decoder {
	if v.pretrained != nil {
		ids, _ := v.Encode(after) // they only tell whether a space is due
		return &Decoder{stream: v.pretrained.NewStream(ids)}
	}
	return &Decoder{vocabulary: v, afterWord: strings.TrimRightFunc(after, unicode.IsSpace) == after && after != ""}
}

// Next returns the characters that an id completes. One from [Vocabulary.Len] on has
// none. Bytes that can be part of no character come as U+FFFD.
func (d *Decoder) Next(id int32) string {
	if d.stream != nil {
		return d.stream.Next(id)
	} else if int(id) >= d.vocabulary.Len() {
		return ""
	}
	token := d.vocabulary.tokens[id]
	if d.vocabulary.kind == kindWord {
		return d.word(token)
	}
	return d.characters(token)
}

// Flush returns what is held back, once there are no more ids.
func (d *Decoder) Flush() string {
	if d.stream != nil {
		return d.stream.Flush()
	}
	rest := strings.ToValidUTF8(d.pending, "\ufffd")
	d.pending = ""
	return rest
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
