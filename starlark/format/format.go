// Package format lays .star files out in one style: that of Bazel's buildifier,
// without its sorting.
package format

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/bazelbuild/buildtools/build"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/starlark/internal/reword"
	"github.com/lingo/lingo/starlark/internal/source"
)

// MaxSize is the size of the largest file that [Source] takes, in bytes.
const MaxSize = source.MaxSize

// Source returns src formatted, as UTF-8 with "\n" for newlines. The result has
// the syntax tree and the comments of src, or else there is an error, which is
// a *params.Error. The filename is only used in errors.
func Source(filename string, src []byte) ([]byte, error) {
	file, err := source.Decode(filename, src)
	if err != nil {
		return nil, err
	}
	before, err := parse(file)
	if err != nil {
		return nil, err
	}
	text, unmaskConditionals := maskConditionals(file.Text, before)
	text, unmaskBytes := maskBytes(expandTabs(text))
	// Unlike Parse, this does not sort the arguments in a file named build.star.
	tree, err := build.ParseDefault(filename, []byte(text))
	if failure, ok := errors.AsType[build.ParseError](err); ok {
		return nil, file.Errorf(failure.Pos.Line, failure.Pos.LineRune, "cannot format this: %s", failure.Message)
	} else if err != nil {
		return nil, file.Errorf(0, 0, "cannot format this: %v", err)
	}
	build.Walk(tree, requote)
	out := unmaskConditionals.Replace(unmaskBytes.Replace(string(build.FormatWithoutRewriting(tree))))
	if err := verify(file, before, out); err != nil {
		return nil, err
	}
	return []byte(out), nil
}

// requote puts a string in double quotes. The printer would do so too, but with
// octal escapes for text beyond ASCII, which Starlark refuses.
func requote(x build.Expr, _ []build.Expr) {
	if s, ok := x.(*build.StringExpr); ok {
		s.Token = doubleQuoted(s.Token)
	}
}

// doubleQuoted leaves a literal alone if it has a prefix, or holds a double quote.
func doubleQuoted(literal string) string {
	if !strings.HasPrefix(literal, "'") || strings.Contains(literal, `"`) {
		return literal
	}
	quote := `"`
	if strings.HasPrefix(literal, "'''") {
		quote = `"""`
	}
	return quote + literal[len(quote):len(literal)-len(quote)] + quote
}

func parse(file *source.File) (outline, error) {
	tree, err := new(syntax.FileOptions).Parse(file.Name, file.Text, 0)
	if failure, ok := errors.AsType[syntax.Error](err); ok {
		return nil, reword.Syntax(file, failure)
	} else if err != nil {
		return nil, file.Errorf(0, 0, "%v", err)
	}
	return outlineOf(file, tree)
}

// verify checks that out says all that file does. The printer has a parser of
// its own, which does not always agree with Starlark's.
func verify(file *source.File, before outline, out string) error {
	after, err := parse(source.New(file.Name, out))
	if err != nil {
		return file.Errorf(0, 0, "cannot format the file without breaking its syntax")
	}
	if pos, differs := before.firstDifference(after); differs {
		return file.Errorf(int(pos.Line), int(pos.Col), "cannot format this without changing its meaning; write it another way")
	}
	return verifyComments(file, commentsOf(file.Text, before), commentsOf(out, after))
}

// textLexemes matches comments and strings, within which nothing else counts.
const textLexemes = `(?s)#[^\n]*|(?:\br?b)?(?:"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\])*"` +
	`|'''(?:\\.|[^\\])*?'''|'(?:\\.|[^'\\])*')`

// lexemes matches those, brackets, and line ends with the indentation that follows.
var lexemes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(textLexemes + `|[][(){}]|\\\n|\n[ \t]*`)
})

// expandTabs indents with spaces alone, since the printer's parser counts no tabs.
func expandTabs(text string) string {
	const tabStop = 8
	if !strings.Contains(text, "\t") {
		return text
	}
	return lexemes().ReplaceAllStringFunc(text, func(lexeme string) string {
		if lexeme[0] != '\n' {
			return lexeme
		}
		// As Starlark's scanner has it, the characters so far decide a tab's width.
		width := 0
		for i, c := range lexeme[1:] {
			if c == '\t' {
				width += tabStop - i%tabStop
			} else {
				width++
			}
		}
		return "\n" + strings.Repeat(" ", width)
	})
}
