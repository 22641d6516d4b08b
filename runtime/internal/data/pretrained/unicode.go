package pretrained

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// The tokenizers library has its categories from Unicode 8, and its normal forms from Unicode 9.
// A later character is of no category there, and no form changes it. The few that are named
// below have changed their category since.
var (
	withCategory = rangetable.Assigned("8.0.0")
	withForms    = rangetable.Assigned("9.0.0")
)

func isPunctuation(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	return unicode.IsPunct(r) && unicode.Is(withCategory, r) || r == 0x166D || r == 0x111C9
}

func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && unicode.Is(withCategory, r)
}

func isNonspacingMark(r rune) bool {
	if r < utf8.RuneSelf || r == 0x1885 || r == 0x1886 || r == 0xA9BD || r == 0x111C9 {
		return false
	}
	return unicode.Is(unicode.Mn, r) && unicode.Is(withCategory, r) || r == 0x1734
}

func isMark(r rune) bool {
	return unicode.IsMark(r) && unicode.Is(withForms, r) && r != 0x111C9 || r == 0x1CF2 || r == 0x1CF3
}

// isWord is \w of Unicode's regular expressions.
func isWord(r rune) bool {
	return unicode.IsLetter(r) || r != ' ' && unicode.In(r, unicode.Nd, unicode.M, unicode.Pc, unicode.Nl, unicode.Other_Alphabetic, unicode.Join_Control)
}

// isChinese has BERT's ranges, which are not quite Unicode's.
func isChinese(r rune) bool {
	return r >= 0x3400 && (r <= 0x4DBF || 0x4E00 <= r && r <= 0x9FFF || 0xF900 <= r && r <= 0xFAFF || 0x20000 <= r && r <= 0x2A6DF ||
		0x2A700 <= r && r <= 0x2B81F || 0x2B920 <= r && r <= 0x2CEAF || 0x2F800 <= r && r <= 0x2FA1F)
}

// lower has the one lower case that is two characters.
func lower(text string) string { return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) }

func without(text string, drop func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if drop(r) {
			return -1
		}
		return r
	}, text)
}

// A character has a combining class, which is 0 unless it is a mark that may be reordered.
type character struct {
	rune
	class    uint8
	combines bool // perhaps, with an earlier one
}

// normalForm is form.String, but for later characters, and for the joiner that that puts into a long run of marks.
func normalForm(form norm.Form, text string) string {
	if form.QuickSpanString(text) == len(text) {
		return text
	}
	decomposition := norm.NFD
	if form == norm.NFKC || form == norm.NFKD {
		decomposition = norm.NFKD
	}
	characters := make([]character, 0, len(text))
	for at, r := range text {
		if r < utf8.RuneSelf || !unicode.Is(withForms, r) {
			characters = append(characters, character{rune: r})
			continue
		}
		parts := decomposition.String(text[at : at+utf8.RuneLen(r)])
		for i, part := range parts {
			properties := norm.NFC.PropertiesString(parts[i:])
			characters = append(characters, character{part, properties.CCC(), !properties.BoundaryBefore()})
		}
	}
	for from, to := 0, 0; from < len(characters); from = to + 1 {
		for to = from; to < len(characters) && characters[to].class != 0; {
			to++
		}
		slices.SortStableFunc(characters[from:to], func(a, b character) int { return cmp.Compare(a.class, b.class) })
	}
	if form != decomposition {
		characters = compose(characters)
	}
	out := make([]byte, 0, len(text))
	for _, c := range characters {
		out = utf8.AppendRune(out, c.rune)
	}
	return string(out)
}

// compose is Unicode's canonical composition, in place.
func compose(characters []character) []character {
	out, starter := characters[:0], -1
	for _, c := range characters {
		if last := len(out) - 1; c.combines && starter >= 0 && (last == starter || out[last].class < c.class) && unicode.Is(withForms, out[starter].rune) {
			if joined := []rune(norm.NFC.String(string([]rune{out[starter].rune, c.rune}))); len(joined) == 1 {
				out[starter].rune = joined[0]
				continue
			}
		}
		if c.class == 0 {
			starter = len(out)
		}
		out = append(out, c)
	}
	return out
}
