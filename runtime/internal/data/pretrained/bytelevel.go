package pretrained

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// gpt2Words splits text for a byte-level model.
const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

// A byte-level vocabulary spells each byte as a printable character: itself, or else the next from U+0100 on.
var byteSpelling, spelledByte = func() (spelling [256]rune, spelled [0x144]int16) {
	for r := range spelled {
		spelled[r] = -1
	}
	next := rune(0x100)
	for b := range rune(256) {
		if spelling[b] = b; b <= ' ' || 0x7F <= b && b <= 0xA0 || b == 0xAD {
			spelling[b] = next
			next++
		}
		spelled[spelling[b]] = int16(b)
	}
	return spelling, spelled
}()

func spellBytes(text string) string {
	var out strings.Builder
	out.Grow(2 * len(text))
	for i := range len(text) {
		out.WriteRune(byteSpelling[text[i]])
	}
	return out.String()
}

// appendSpelled adds the bytes that a token spells, or its own if it is not such a spelling.
func appendSpelled(out []byte, token string) []byte {
	start := len(out)
	for _, r := range token {
		if int(r) >= len(spelledByte) || spelledByte[r] < 0 {
			return append(out[:start], token...)
		}
		out = append(out, byte(spelledByte[r]))
	}
	return out
}

// validText has one U+FFFD for each broken character.
func validText(content []byte) string {
	if !utf8.Valid(content) {
		content, _ = unicode.UTF8.NewDecoder().Bytes(content) // it cannot fail
	}
	return string(content)
}
