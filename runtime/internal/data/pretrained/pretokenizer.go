package pretrained

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// A piece is a part of a text, and is never empty.
type piece struct {
	text  string
	first bool // it begins the text
}

func (p piece) slice(from, to int) piece { return piece{p.text[from:to], p.first && from == 0} }

// A preTokenizer splits a piece into words, which no token crosses.
type preTokenizer func(p piece, emit func(piece) error) error

type preTokenizerSpec struct {
	metaspace
	Type             string           `json:"type"`
	PreTokenizers    []jsontext.Value `json:"pretokenizers"`
	UseRegex         *bool            `json:"use_regex"`
	TrimOffsets      bool             `json:"trim_offsets"` // changes no id
	Pattern          patternSpec      `json:"pattern"`
	Behavior         behavior         `json:"behavior"`
	Invert           bool             `json:"invert"`
	IndividualDigits bool             `json:"individual_digits"`
	Delimiter        string           `json:"delimiter"`
}

func parsePreTokenizer(content jsontext.Value, c *config) (preTokenizer, error) {
	s := preTokenizerSpec{Behavior: isolated}
	kind, err := stageOf(content, &s, "BertPreTokenizer", "ByteLevel", "CharDelimiterSplit", "Digits", "Metaspace", "Punctuation", "Sequence", "Split", "Whitespace", "WhitespaceSplit")
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]behavior{removed, isolated, mergedWithPrevious, mergedWithNext, contiguous}, s.Behavior) {
		return nil, fmt.Errorf("the behavior %q is not implemented", s.Behavior)
	}
	spaces := splitter(characters(unicode.IsSpace), removed, false)
	switch kind {
	case "Sequence":
		inner := *c
		inner.AddPrefixSpace = nil // It is for a ByteLevel that stands alone.
		stages, err := parseAll(s.PreTokenizers, func(v jsontext.Value) (preTokenizer, error) { return parsePreTokenizer(v, &inner) })
		return chain(stages...), err
	case "BertPreTokenizer":
		return chain(spaces, splitter(characters(isPunctuation), isolated, false)), nil
	case "ByteLevel":
		return byteLevel(override(override(true, s.AddPrefixSpace), c.AddPrefixSpace), override(true, s.UseRegex))
	case "CharDelimiterSplit":
		return splitter(literal(s.Delimiter), removed, false), nil
	case "Digits":
		if !s.IndividualDigits {
			s.Behavior = contiguous
		}
		return splitter(characters(unicode.IsNumber), s.Behavior, false), nil
	case "Metaspace":
		return s.preTokenizer(), s.check()
	case "Punctuation":
		return splitter(characters(isPunctuation), s.Behavior, false), nil
	case "Split":
		p, err := s.Pattern.build()
		return splitter(p, s.Behavior, s.Invert), err
	case "Whitespace":
		return chain(spaces, splitter(characters(isWord), contiguous, false)), nil
	case "WhitespaceSplit":
		return spaces, nil
	}
	return chain(), nil
}

func chain(stages ...preTokenizer) preTokenizer {
	return func(p piece, emit func(piece) error) error {
		for _, stage := range slices.Backward(stages) {
			next := emit
			emit = func(p piece) error { return stage(p, next) }
		}
		return emit(p)
	}
}

func rewriter(rewrite func(piece) string) preTokenizer {
	return func(p piece, emit func(piece) error) error { return emit(piece{rewrite(p), p.first}) }
}

// A behavior says what becomes of the delimiters at which a text is split.
type behavior string

const (
	removed            behavior = "Removed"
	isolated           behavior = "Isolated"
	mergedWithPrevious behavior = "MergedWithPrevious"
	mergedWithNext     behavior = "MergedWithNext"
	contiguous         behavior = "Contiguous"
)

// joins reports whether a part stays with the one before it, given which of them are delimiters.
func (b behavior) joins(before, this bool) bool {
	return b == mergedWithPrevious && this && !before || b == mergedWithNext && before && !this || b == contiguous && before == this
}

// splitter splits at a pattern's matches or, inverted, at what is between them.
func splitter(delimiters pattern, b behavior, invert bool) preTokenizer {
	return func(p piece, emit func(piece) error) error {
		matches, err := delimiters(p.text)
		var from, to int // of the word so far
		var delimits bool
		flush := func() {
			if from < to && err == nil && (b != removed || !delimits) {
				err = emit(p.slice(from, to))
			}
			from = to
		}
		add := func(end int, delimiter bool) {
			if !b.joins(delimits, delimiter) {
				flush()
			}
			to, delimits = end, delimiter
		}
		for _, match := range matches {
			if to < match[0] {
				add(match[0], invert)
			}
			add(match[1], !invert)
		}
		if to < len(p.text) {
			add(len(p.text), invert)
		}
		flush()
		return err
	}
}

func byteLevel(addPrefixSpace, useRegex bool) (preTokenizer, error) {
	var stages []preTokenizer
	if addPrefixSpace {
		stages = append(stages, rewriter(func(p piece) string { return " " + strings.TrimPrefix(p.text, " ") }))
	}
	if useRegex {
		words, err := regex(gpt2Words)
		if err != nil {
			return nil, err
		}
		stages = append(stages, splitter(words, isolated, false))
	}
	return chain(append(stages, rewriter(func(p piece) string { return spellBytes(p.text) }))...), nil
}

// metaspace writes spaces as a visible character, as SentencePiece does.
type metaspace struct {
	Replacement    string `json:"replacement"`
	PrependScheme  string `json:"prepend_scheme"`
	Split          *bool  `json:"split"`
	AddPrefixSpace *bool  `json:"add_prefix_space"`
	StrRep         string `json:"str_rep"` // an old copy of Replacement
}

func (m metaspace) scheme() string {
	if !override(true, m.AddPrefixSpace) {
		return "never"
	}
	return cmp.Or(m.PrependScheme, "always")
}

func (m metaspace) check() error {
	if !slices.Contains([]string{"always", "first", "never"}, m.scheme()) {
		return fmt.Errorf("the prepend_scheme %q is not implemented", m.PrependScheme)
	} else if len([]rune(m.Replacement)) != 1 {
		return fmt.Errorf("got the replacement %q, want one character", m.Replacement)
	}
	return nil
}

func (m metaspace) preTokenizer() preTokenizer {
	scheme := m.scheme()
	replace := rewriter(func(p piece) string {
		text := strings.ReplaceAll(p.text, " ", m.Replacement)
		if (scheme == "always" || scheme == "first" && p.first) && !strings.HasPrefix(text, m.Replacement) {
			return m.Replacement + text
		}
		return text
	})
	if !override(true, m.Split) {
		return replace
	}
	return chain(replace, splitter(literal(m.Replacement), mergedWithNext, false))
}
