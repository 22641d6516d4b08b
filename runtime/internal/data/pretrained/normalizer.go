package pretrained

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"
)

// A normalizer rewrites text before it is split into words.
type normalizer func(text string) (string, error)

type normalizerSpec struct {
	Type         string           `json:"type"`
	Normalizers  []jsontext.Value `json:"normalizers"`
	CleanText    bool             `json:"clean_text"`
	ChineseChars bool             `json:"handle_chinese_chars"`
	StripAccents *bool            `json:"strip_accents"`
	Lowercase    bool             `json:"lowercase"`
	StripLeft    bool             `json:"strip_left"`
	StripRight   bool             `json:"strip_right"`
	Pattern      patternSpec      `json:"pattern"`
	Content      string           `json:"content"`
	Prepend      string           `json:"prepend"`
	Charsmap     []byte           `json:"precompiled_charsmap"`
}

func parseNormalizer(content jsontext.Value, c *config) (normalizer, error) {
	var s normalizerSpec
	kind, err := stageOf(content, &s, "BertNormalizer", "ByteLevel", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled", "Prepend", "Replace", "Sequence", "Strip", "StripAccents")
	rewrite := func(text string) string { return text }
	switch kind {
	case "Sequence":
		stages, errStages := parseAll(s.Normalizers, func(v jsontext.Value) (normalizer, error) { return parseNormalizer(v, c) })
		return func(text string) (_ string, err error) {
			for i := 0; i < len(stages) && err == nil; i++ {
				text, err = stages[i](text)
			}
			return text, err
		}, cmp.Or(err, errStages)
	case "Replace":
		p, errPattern := s.Pattern.build()
		return func(text string) (string, error) { return p.replace(text, s.Content) }, cmp.Or(err, errPattern)
	case "Precompiled":
		m, errMap := parseCharsmap(s.Charsmap)
		rewrite, err = m.normalize, cmp.Or(err, errMap)
	case "BertNormalizer":
		s.Lowercase, s.ChineseChars = override(s.Lowercase, c.DoLowerCase), override(s.ChineseChars, c.ChineseChars)
		s.StripAccents = cmp.Or(c.StripAccents, s.StripAccents, &s.Lowercase)
		rewrite = s.bert
	case "ByteLevel":
		rewrite = spellBytes
	case "Lowercase":
		rewrite = lower
	case "NFC", "NFD", "NFKC", "NFKD":
		form := map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}[kind]
		rewrite = func(text string) string { return normalForm(form, text) }
	case "Nmt":
		rewrite = func(text string) string { return strings.Map(nmt, text) }
	case "Prepend":
		rewrite = s.prepend
	case "Strip":
		rewrite = s.strip
	case "StripAccents":
		rewrite = func(text string) string { return without(text, isMark) }
	}
	return func(text string) (string, error) { return rewrite(text), nil }, err
}

func (s *normalizerSpec) bert(text string) string {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		switch {
		case s.CleanText && (r == utf8.RuneError || isControl(r)):
		case s.CleanText && unicode.IsSpace(r):
			out = append(out, ' ')
		case s.ChineseChars && isChinese(r):
			out = append(utf8.AppendRune(append(out, ' '), r), ' ')
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	if text = string(out); *s.StripAccents {
		text = without(normalForm(norm.NFD, text), isNonspacingMark)
	}
	if s.Lowercase {
		return lower(text)
	}
	return text
}

func (s *normalizerSpec) prepend(text string) string {
	if text == "" {
		return ""
	}
	return s.Prepend + text
}

func (s *normalizerSpec) strip(text string) string {
	if s.StripLeft {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if s.StripRight {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text
}

// nmt is SentencePiece's rule for control characters and odd spaces.
func nmt(r rune) rune {
	switch {
	case strings.ContainsRune("\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd", r):
		return ' '
	case 0 < r && r < ' ' || r == 0x7F || r == 0x8F || r == 0x9F:
		return -1
	}
	return r
}
