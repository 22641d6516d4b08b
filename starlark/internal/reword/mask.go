package reword

import (
	"strings"
	"unicode/utf8"
)

// mask returns the lines of a file with comments and the insides of strings
// blanked, and one byte for each rune, so that an offset is a column.
func mask(text string) []string {
	var out strings.Builder
	closer := "" // what ends the string or comment that we are in
	escaped := false
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			if len(closer) == 1 && !escaped {
				closer = ""
			}
			out.WriteByte('\n')
		case closer != "" && !escaped && strings.HasPrefix(text, closer):
			out.WriteString(closer)
			size, closer = len(closer), ""
		case closer != "":
			out.WriteByte(' ')
		case r == '#':
			closer = "\n"
			out.WriteByte(' ')
		case r == '"' || r == '\'':
			if closer = strings.Repeat(text[:1], 3); !strings.HasPrefix(text, closer) {
				closer = text[:1]
			}
			out.WriteString(closer)
			size = len(closer)
		case r >= utf8.RuneSelf:
			out.WriteByte('?')
		default:
			out.WriteRune(r)
		}
		escaped = r == '\\' && !escaped && closer != "\n"
		text = text[size:]
	}
	return strings.Split(out.String(), "\n")
}

type bracket struct {
	char      rune
	line, col int
}

// unclosed returns the last bracket that masked code leaves open.
func unclosed(code []string) (bracket, bool) {
	var open []bracket
	for i, line := range code {
		for j, r := range line {
			if strings.ContainsRune("([{", r) {
				open = append(open, bracket{r, i + 1, j + 1})
			} else if strings.ContainsRune(")]}", r) && len(open) > 0 {
				open = open[:len(open)-1]
			}
		}
	}
	if len(open) == 0 {
		return bracket{}, false
	}
	return open[len(open)-1], true
}
