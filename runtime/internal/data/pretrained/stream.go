package pretrained

import (
	"slices"
	"strings"
)

// Decode returns the text of ids, without special tokens and ids that have no token.
func (t *Tokenizer) Decode(ids []int32) string {
	return t.cleanUp(t.join(slices.DeleteFunc(slices.Clone(ids), t.isSilent)))
}

func (t *Tokenizer) isSilent(id int32) bool { return id < 0 || int(id) >= t.Len() || t.IsSpecial(id) }

func (t *Tokenizer) join(ids []int32) string {
	tokens := make([]string, len(ids))
	for i, id := range ids {
		tokens[i] = t.tokens[id]
	}
	return strings.Join(t.decode(tokens), "")
}

func (t *Tokenizer) cleanUp(text string) string {
	if t.cleansUp {
		return cleanUp(text)
	}
	return text
}

// A Stream decodes ids one at a time. It holds back text that the next ids may change, such as half a character.
type Stream struct {
	tokenizer *Tokenizer
	// A token's text depends on whether others precede it, so the last that were given out stay.
	given, pending []int32
	held           string // may yet be cleaned up
}

// NewStream returns a Stream for the ids that follow some others.
func (t *Tokenizer) NewStream(after []int32) *Stream {
	return &Stream{tokenizer: t, given: slices.DeleteFunc(slices.Clone(after), t.isSilent)}
}

// Next returns the text that an id completes.
func (s *Stream) Next(id int32) string {
	if s.tokenizer.isSilent(id) {
		return ""
	}
	s.pending = append(s.pending, id)
	text := s.pendingText()
	if strings.HasSuffix(text, "\ufffd") {
		return ""
	}
	text, s.held = s.held+text, ""
	s.given, s.pending = s.pending, nil
	if s.tokenizer.cleansUp {
		settled := len(strings.TrimRight(text, cleanedUp))
		if space := strings.IndexByte(text[settled:], ' '); space >= 0 {
			text, s.held = text[:settled+space], text[settled+space:]
		}
	}
	return s.tokenizer.cleanUp(text)
}

// Flush returns what is held back, once there are no more ids.
func (s *Stream) Flush() string {
	text := s.held + s.pendingText()
	s.held, s.pending = "", nil
	return s.tokenizer.cleanUp(text)
}

func (s *Stream) pendingText() string {
	if text, found := strings.CutPrefix(s.tokenizer.join(slices.Concat(s.given, s.pending)), s.tokenizer.join(s.given)); found {
		return text
	}
	return s.tokenizer.join(s.pending) // A stray byte would spoil the whole characters before it.
}
