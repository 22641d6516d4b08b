package params

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// ClassKey is the name under which a node's class appears beside its fields.
const ClassKey = "cls"

// A Path leads from a node to a value beneath it.
type Path []Step

// A Step is a field's name, a map's key or a layer's name; or a list index.
type Step struct {
	Name    string
	Index   int
	IsIndex bool
}

func index(i int) Step { return Step{Index: i, IsIndex: true} }

// String spells the path as Starlark: layers[0].filters, input["dev set"].
func (p Path) String() string {
	var b []byte
	for _, step := range p {
		b = step.appendTo(b)
	}
	return string(b)
}

func (s Step) appendTo(path []byte) []byte {
	switch {
	case s.IsIndex:
		return append(strconv.AppendInt(append(path, '['), int64(s.Index), 10), ']')
	case !IsIdentifier(s.Name):
		return append(strconv.AppendQuote(append(path, '['), s.Name), ']')
	case len(path) > 0:
		path = append(path, '.')
	}
	return append(path, s.Name...)
}

// JoinPath joins two spelled paths, either of which may be empty.
func JoinPath(outer, inner string) string {
	if outer == "" || inner == "" || inner[0] == '[' {
		return outer + inner
	}
	return outer + "." + inner
}

var keywords = strings.Fields(`and as assert async await break class continue def del elif else except finally
	for from global if import in is lambda load nonlocal not or pass raise return try while with yield`)

// IsIdentifier reports whether Starlark allows the name after a dot.
func IsIdentifier(name string) bool {
	for i, r := range name {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return name != "" && !slices.Contains(keywords, name)
}

// ParsePath reads a path as [Path.String] spells it. It also takes negative
// indices, single quotes, and an index after a dot.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := strings.TrimSpace(text); rest != ""; {
		var step Step
		var ok bool
		if rest[0] == '[' {
			step, rest, ok = cutBracket(rest[1:])
		} else if name, dotted := strings.CutPrefix(rest, "."); dotted == (len(path) > 0) {
			step, rest, ok = cutName(name)
		}
		if !ok {
			return nil, &Error{Msg: fmt.Sprintf(`%q is not a path; want one such as layers[0].filters or input["train"].batch_size`, text)}
		}
		path = append(path, step)
	}
	return path, nil
}

func cutName(text string) (step Step, rest string, ok bool) {
	end := strings.IndexAny(text, ".[]")
	if end < 0 {
		end = len(text)
	}
	if end > 0 && text[0] <= '9' { // Atoi would allocate an error for each name.
		if i, err := strconv.Atoi(text[:end]); err == nil {
			return index(i), text[end:], true
		}
	}
	return Step{Name: text[:end]}, text[end:], end > 0
}

func cutBracket(text string) (step Step, rest string, ok bool) {
	if strings.HasPrefix(text, "'") {
		step.Name, rest, ok = strings.Cut(text[1:], "']")
		return step, rest, ok
	}
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		step.Name, err = strconv.Unquote(quoted)
		rest, ok = strings.CutPrefix(text[len(quoted):], "]")
		return step, rest, ok && err == nil
	}
	inside, rest, ok := strings.Cut(text, "]")
	if i, err := strconv.Atoi(inside); err == nil {
		return index(i), rest, ok
	}
	// A shell strips the quotes from input["train"].
	return Step{Name: inside}, rest, ok && inside != "" && inside[0] != '"'
}
