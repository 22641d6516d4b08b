package pretrained

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// A charsmap is SentencePiece's table of replacements: a double-array trie,
// whose leaves point to strings that end with a NUL.
type charsmap struct {
	units        []uint32
	replacements string
}

func parseCharsmap(content []byte) (*charsmap, error) {
	if len(content) == 0 {
		return &charsmap{}, nil
	}
	if len(content) < 4 || int64(binary.LittleEndian.Uint32(content)) > int64(len(content)-4) {
		return nil, errors.New("its precompiled_charsmap is cut off")
	}
	size := binary.LittleEndian.Uint32(content)
	m := &charsmap{units: make([]uint32, size/4), replacements: string(content[4+size:])}
	_, err := binary.Decode(content[4:], binary.LittleEndian, m.units)
	return m, err
}

// unit has no label outside the array, where a damaged one may lead.
func (m *charsmap) unit(at uint32) uint32 {
	if int64(at) < int64(len(m.units)) {
		return m.units[at]
	}
	return 1 << 31
}

// find returns the replacement of the shortest key that begins text.
func (m *charsmap) find(text string) (replacement string, found bool) {
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	at := offset(m.unit(0))
	for _, b := range []byte(text) {
		at ^= uint32(b)
		unit := m.unit(at)
		if b == 0 || unit&(1<<31|0xFF) != uint32(b) {
			break
		}
		if at ^= offset(unit); unit&(1<<8) != 0 {
			replacement, _, found = strings.Cut(m.replacements[min(int(m.unit(at)&^(1<<31)), len(m.replacements)):], "\x00")
			break
		}
	}
	return replacement, found
}

// normalize replaces a short grapheme as a whole, or else each of its characters.
// That is what the tokenizers library does, and not quite what SentencePiece does.
func (m *charsmap) normalize(text string) string {
	const shortGrapheme = 5
	out := make([]byte, 0, len(text))
	for text != "" {
		grapheme := text[:1]
		if text[0] >= utf8.RuneSelf || text[0] == '\r' || len(text) > 1 && text[1] >= utf8.RuneSelf {
			grapheme, _, _, _ = uniseg.FirstGraphemeClusterInString(text, -1)
		}
		text = text[len(grapheme):]
		if replacement, found := m.find(grapheme); found && len(grapheme) <= shortGrapheme {
			out = append(out, replacement...)
			continue
		}
		for at, r := range grapheme {
			if replacement, found := m.find(grapheme[at : at+utf8.RuneLen(r)]); found {
				out = append(out, replacement...)
			} else {
				out = utf8.AppendRune(out, r)
			}
		}
	}
	return strings.ToValidUTF8(string(out), "\ufffd") // which only a damaged map needs
}
