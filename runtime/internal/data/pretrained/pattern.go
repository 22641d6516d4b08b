package pretrained

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// A pattern returns where it matches a text, as pairs of offsets in ascending order.
type pattern func(text string) ([][]int, error)

type patternSpec struct {
	String *string `json:"String"`
	Regex  *string `json:"Regex"`
}

func (s patternSpec) build() (pattern, error) {
	switch {
	case s.Regex != nil:
		return regex(*s.Regex)
	case s.String != nil:
		return literal(*s.String), nil
	}
	return nil, errors.New("its pattern has neither a String nor a Regex")
}

// matchLimit ends a search by an expression that backtracks without end.
const matchLimit = 20 * time.Second

// regex compiles an expression of Oniguruma. Those of tokenizers look ahead, which package regexp cannot.
func regex(expression string) (pattern, error) {
	re, err := regexp2.Compile(expression, regexp2.Multiline, regexp2.OptionMaxBacktrackingStackSize(-1))
	if err != nil {
		return nil, fmt.Errorf("the pattern %q is not implemented: %w", expression, err)
	}
	re.MatchTimeout = matchLimit
	return func(text string) ([][]int, error) {
		matches, err := re.FindAllStringIndex(text, -1)
		if err != nil { // The time also runs out while a process is suspended.
			matches, err = re.FindAllStringIndex(text, -1)
		}
		if err != nil { // It quotes the whole text.
			return nil, fmt.Errorf("the tokenizer's pattern %q takes too long on %.40q", expression, text)
		}
		return matches, nil
	}, nil
}

func literal(wanted string) pattern {
	return func(text string) (matches [][]int, _ error) {
		for at := 0; wanted != ""; {
			i := strings.Index(text[at:], wanted)
			if i < 0 {
				break
			}
			at += i + len(wanted)
			matches = append(matches, []int{at - len(wanted), at})
		}
		return matches, nil
	}
}

// characters matches each character that passes a test.
func characters(test func(rune) bool) pattern {
	return func(text string) (matches [][]int, _ error) {
		for at, r := range text {
			if test(r) {
				matches = append(matches, []int{at, at + utf8.RuneLen(r)})
			}
		}
		return matches, nil
	}
}

func (p pattern) replace(text, with string) (string, error) {
	matches, err := p(text)
	if len(matches) == 0 {
		return text, err
	}
	var out strings.Builder
	done := 0
	for _, match := range matches {
		out.WriteString(text[done:match[0]])
		out.WriteString(with)
		done = match[1]
	}
	out.WriteString(text[done:])
	return out.String(), nil
}
