// Package reword puts the interpreter's errors in a user's terms, with hints
// for the habits that Python allows and Starlark does not.
package reword

import (
	"fmt"
	"regexp"
	"strings"

	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/source"
)

// habits are patterns that no valid line contains. The first group is where the
// caret goes, and a message may use the groups. They are compiled only when
// there is an error to explain.
var habits = []struct{ pattern, message string }{
	{`^\s*(import)\s+math\b`, "Starlark has no import, and math is always there; remove the line"},
	{`^\s*(import|from)\b`, `Starlark has no import: every class is always there, and load("other.star", "name") reads another file`},
	{`^\s*(class)\b`, "Starlark has no class statement; write a function that returns Params, or declare a class with layer()"},
	{`^\s*(try|except|finally|raise)\b`, `Starlark has no exceptions; stop with fail("message")`},
	{`^\s*(assert)\s+[^\s=(]`, `Starlark has no assert; write if not condition: fail("message")`},
	{`^\s*(del)\b`, "Starlark has no del; use pop()"},
	{`^\s*(with|yield|global|nonlocal|async|await)\b`, "Starlark has no $1 statement"},
	{`^\s*(print)\s+["'\w]`, "print is a function; write print(...)"},
	{`^\s*(else\s+if)\b`, "write elif"},
	{`^\s*(@)`, "Starlark has no decorators; call the function instead"},
	{`^\s*(//|/\*)`, "a comment starts with #"},
	{`(?:^|[^\w.])(\d[\d.]*(?:_\d+)+)`, "a number cannot contain underscores; leave them out, or write a power of ten as 1e4"},
	{`\b([fF]|[rR][fF]|[fF][rR])["']`, `Starlark has no f-strings; write "run_%d" % n or "run_{}".format(n)`},
	{`[\w)\]]\s*(\*\*)`, "Starlark has no ** operator; write math.pow(x, y), nn.pow(x, y) for a tensor, or 1 << n for a power of two"},
	{`[\w)\]]\s*(@)`, "Starlark has no @ operator; write nn.matmul(x, w)"},
	{`[\w)\]]\[[^\[\]{}()]*?(\.\.\.|:\s*,|,\s*:)`, sliceAmongIndices},
	{`\b(is\s+not)\b`, `Starlark has no "is not"; write !=`},
	{`\b(is)\b`, `Starlark has no "is"; write ==`},
	{`^\s*def\s+\w+\s*\((?:[^:{\[()]*,)?\s*\w+\s*(:)`, "Starlark has no type annotations; remove this one"},
	{`\)\s*(->)`, "Starlark has no type annotations; remove this one"},
	{`^\s*\w+\s*(:)\s*(?:int|float|str|bool|list|dict|tuple)\b`, "Starlark has no type annotations; remove this one"},
	{`(:=)`, "Starlark has no := operator; assign on a line of its own"},
	{`(&&)`, `write "and" for &&`},
	{`(\|\|)`, `write "or" for ||`},
	{`(!)[^=]`, `write "not" for !`},
	{`\[(?:[^()]*,|.*\),)?\s*(\*)`, "Starlark cannot unpack into a list; join lists with +"},
	{`\{\s*(\*\*)`, "Starlark cannot unpack into a dict; join dicts with |"},
	{`(\{)[^:{}]+\}`, "Starlark has no set literals; write set([...]), or key: value for a dict"},
}

// Syntax rewords an error of the parser.
func Syntax(f *source.File, err syntax.Error) *params.Error {
	code := mask(f.Text)
	line, col := locate(code, err)
	for _, habit := range habits {
		re := regexp.MustCompile(habit.pattern)
		if m := re.FindStringSubmatchIndex(code[line-1]); m != nil && m[2] <= col+1 {
			return f.Errorf(line, m[2]+1, "%s", re.ExpandString(nil, habit.message, code[line-1], m))
		}
	}
	got, want, unexpected := strings.Cut(strings.TrimPrefix(err.Msg, "got "), ", want ")
	if !unexpected {
		return f.Errorf(line, col, "%s", scanMessage(err.Msg))
	}
	if open, ok := unclosed(code); ok && open.line <= line {
		if got == "end of file" || open.line < line && col == 1 {
			return f.Errorf(open.line, open.col, "this %c is never closed", open.char)
		}
	}
	return f.Errorf(line, col, "%s", parseMessage(strings.TrimSuffix(got, " after expression"), want))
}

// locate returns the start of the offending token. The parser mostly reports
// the position after it.
func locate(code []string, err syntax.Error) (line, col int) {
	line = min(max(int(err.Pos.Line), 1), len(code))
	col = min(max(int(err.Pos.Col), 1), len(code[line-1])+1)
	switch {
	case !strings.HasPrefix(err.Msg, "got ") || strings.HasSuffix(err.Msg, "primary expression"):
	case col == 1 && line > 1 && strings.HasPrefix(err.Msg, "got newline"):
		line--
		col = len(strings.TrimRight(code[line-1], " \t")) + 1
	case !strings.Contains(err.Msg, "dent,"):
		token := regexp.MustCompile(`(\d[\w.]*|\w+|"+ *"+|'+ *'+|[-+*/<>=!]+|\S)$`)
		if m := token.FindStringIndex(code[line-1][:col-1]); m != nil {
			col = m[0] + 1
		}
	}
	return line, col
}

func parseMessage(got, want string) string {
	isValue := got == "identifier" || strings.HasSuffix(got, " literal")
	what := map[string]string{
		"identifier": "name", "int literal": "number", "float literal": "number", "string literal": "string",
		"bytes literal": "string", "newline": "end of line", "end of file": "end of file", "outdent": "end of block",
	}[got]
	if what == "" {
		what = `"` + strings.Trim(got, "'") + `"`
	}
	closing := strings.HasPrefix(want, "','") || strings.HasPrefix(want, "')'") ||
		strings.HasPrefix(want, "']'") || strings.HasPrefix(want, "'}'")
	switch {
	case want == "indent":
		return "want an indented block here"
	case got == "indent":
		return "this line is indented, but no block starts above it"
	case got == "for" && closing:
		return "Starlark has no generator expressions; put this one in brackets: [x for x in ...]"
	case got == "'='" && want == "':'":
		return `unexpected "="; compare with ==, or write key: value in a dict`
	case got == "'='" && want == "newline":
		return `unexpected "="; Starlark assigns one target at a time`
	case got == "':'" && closing:
		return `unexpected ":"; a keyword argument is written name = value`
	case got == "string literal" && want == "newline":
		return "unexpected string; Starlark does not join adjacent strings, so use +"
	case isValue && closing:
		return fmt.Sprintf("unexpected %s; is a comma missing before it?", what)
	case want == "primary expression":
		return fmt.Sprintf("unexpected %s; want a value here", what)
	case strings.HasPrefix(want, "'"):
		return fmt.Sprintf("unexpected %s; want %q", what, strings.Split(want, "'")[1])
	case want == "in":
		return fmt.Sprintf(`unexpected %s; want "in"`, what)
	}
	return "unexpected " + what
}

func scanMessage(msg string) string {
	const strange = "unexpected input character "
	switch {
	case strings.Contains(msg, "does not associate with"):
		return "Starlark cannot chain comparisons; write a < b and b < c"
	case msg == "excessive nesting":
		return "this is nested too deeply; move its inner parts into variables"
	case msg == "unexpected newline in string", msg == "unexpected EOF in string":
		return "this string is never closed"
	case msg == "unparenthesized tuple with trailing comma":
		return "stray comma; remove it, or for a tuple write (x,)"
	case msg == "not an identifier":
		return "want a name here"
	case strings.HasPrefix(msg, "invalid escape sequence"):
		return msg + `; in a file name write / or \\ for a backslash`
	case strings.HasPrefix(msg, "obsolete form of octal"):
		return "a whole number cannot start with 0"
	case msg == "invalid float literal", msg == "invalid int literal":
		return "this number is malformed or too large"
	case strings.HasPrefix(msg, strange) && strings.ContainsAny(msg, "“”‘’„"):
		return `this is a typographic quote; write a plain "`
	case strings.HasPrefix(msg, strange) && strings.ContainsAny(msg, "−–—"):
		return "this is a typographic dash; write a plain -"
	case strings.HasPrefix(msg, strange) && strings.Contains(msg, `'\`):
		return fmt.Sprintf("the invisible character %s is here; delete it, or write a plain space", strings.TrimPrefix(msg, strange))
	}
	return msg
}

const sliceAmongIndices = `Starlark has no slice beside other indices; for a tensor, write it as a string: x[":", 0], or x["...", "1:"]`
