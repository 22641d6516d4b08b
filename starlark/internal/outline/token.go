// Package outline reads the structure of Starlark that may be unfinished: its
// tokens, brackets and names. It never fails, and evaluates nothing.
package outline

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Kind is a sort of token.
type Kind int

// The kinds. A Newline ends a statement, so none is found within brackets.
const (
	Name Kind = iota + 1
	Keyword
	Number
	String
	Operator
	Newline
)

// None is the index of no token.
const None = -1

// A Token is a word, a literal or a mark.
type Token struct {
	Kind   Kind
	Text   string
	Start  int // in bytes
	Parent int // the bracket that it is within
	Match  int // of a bracket, its partner
	indent int // of the first token in a line; None for the rest
}

// End returns the offset that follows the token.
func (t Token) End() int { return t.Start + len(t.Text) }

// Inside returns the text within a string's quotes, its offset, and whether the
// string is closed.
func (t Token) Inside() (text string, start int, closed bool) {
	body := strings.TrimLeft(t.Text, "rb")
	quote := quoteOf(body)
	text, closed = strings.CutSuffix(body[len(quote):], quote)
	return text, t.End() - len(body) + len(quote), closed
}

// A File is the outline of one file.
type File struct {
	Text     string
	Tokens   []Token
	Bindings []*Binding
	Loads    []Load
	comments []Token
}

// Parse returns the outline of text.
func Parse(text string) *File {
	f := &File{Text: text}
	words := f.scan()
	if !f.nest(words, false) {
		f.nest(words, true)
	}
	f.bind()
	return f
}

// At returns token i. Beyond either end of the file, that is a Newline.
func (f *File) At(i int) Token {
	if i < 0 || i >= len(f.Tokens) {
		return Token{Kind: Newline, Start: len(f.Text), Parent: None, Match: None}
	}
	return f.Tokens[i]
}

// Before returns the last token that starts before an offset, or None.
func (f *File) Before(offset int) int {
	return sort.Search(len(f.Tokens), func(i int) bool { return f.Tokens[i].Start >= offset }) - 1
}

// InComment reports whether what is typed at an offset would join a comment.
func (f *File) InComment(offset int) bool {
	i := sort.Search(len(f.comments), func(i int) bool { return f.comments[i].End() >= offset })
	return i < len(f.comments) && f.comments[i].Start < offset
}

// Items returns the first token of each comma-separated item in a bracket.
func (f *File) Items(open int) (items []int) {
	for i := open + 1; f.At(i).Parent >= open; i++ {
		if f.At(i).Parent == open && (i == open+1 || f.At(i-1).Text == "," && f.At(i-1).Parent == open) {
			items = append(items, i)
		}
	}
	return items
}

// ItemStart returns the first token of the item or statement that token i is in.
func (f *File) ItemStart(i int) int {
	parent := f.At(i).Parent
	for ; i-1 > parent; i-- {
		if t := f.At(i - 1); t.Parent == parent && (t.Kind == Newline || t.Text == ",") {
			break
		}
	}
	return i
}

var keywords = map[string]bool{
	"and": true, "break": true, "continue": true, "def": true, "elif": true, "else": true, "for": true, "if": true,
	"in": true, "lambda": true, "load": true, "not": true, "or": true, "pass": true, "return": true,
}

// scan returns the tokens, with a Newline for each line that has any.
func (f *File) scan() (tokens []Token) {
	lineStart, fresh := 0, true
	for at := 0; at < len(f.Text); {
		rest := f.Text[at:]
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == '\n' || r == '\r':
			if !fresh {
				tokens = append(tokens, Token{Kind: Newline, Text: rest[:1], Start: at, indent: None})
			}
			lineStart, fresh = at+1, true
		case r == '\\':
			size = escapeSize(rest)
		case r == '#':
			size = span(rest, func(r rune) bool { return r != '\n' && r != '\r' })
			f.comments = append(f.comments, Token{Text: rest[:size], Start: at})
		case r == '\ufeff':
			lineStart += size
		case !unicode.IsSpace(r):
			t := Token{Start: at, indent: None}
			t.Kind, size = next(rest)
			if t.Text = rest[:size]; fresh {
				t.indent, fresh = at-lineStart, false
			}
			tokens = append(tokens, t)
		}
		at += size
	}
	return tokens
}

// Width returns the size of the token that text starts with.
func Width(text string) int {
	_, size := next(text)
	return size
}

func next(text string) (Kind, int) {
	r, size := utf8.DecodeRuneInString(text)
	word := span(text, isWord)
	switch {
	case word <= 2 && strings.Trim(text[:word], "rb") == "" && quoteOf(text[word:]) != "":
		return String, word + stringSize(text[word:])
	case unicode.IsDigit(r):
		return Number, span(text, func(r rune) bool { return isWord(r) || r == '.' })
	case keywords[text[:word]]:
		return Keyword, word
	case word > 0:
		return Name, word
	case strings.ContainsRune("=!<>+-*/%&|^", r) && strings.HasPrefix(text[size:], "="), strings.HasPrefix(text, "**"):
		return Operator, 2
	}
	return Operator, size
}

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func span(text string, within func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, within))
}

func quoteOf(text string) string {
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if strings.HasPrefix(text, quote) {
			return quote
		}
	}
	return ""
}

func escapeSize(text string) int {
	if strings.HasPrefix(text, "\\\r\n") {
		return 3
	}
	return min(2, len(text))
}

// stringSize lets a short string that is not closed end with its line.
func stringSize(text string) int {
	quote := quoteOf(text)
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i += escapeSize(text[i:]) - 1
		case strings.HasPrefix(text[i:], quote):
			return i + len(quote)
		case len(quote) == 1 && (text[i] == '\n' || text[i] == '\r'):
			return i
		}
	}
	return len(text)
}

var openers = map[string]string{")": "(", "]": "[", "}": "{"}

// nest pairs the brackets, and reports whether all were closed. With repair, a
// line that is indented like a new statement closes those that are open.
func (f *File) nest(words []Token, repair bool) bool {
	f.Tokens = make([]Token, 0, len(words))
	open, indent := None, 0
	count := map[string]int{} // of the open brackets
	for i, t := range words {
		if t.Kind == Newline && open != None {
			if !repair || i+1 == len(words) || words[i+1].indent > indent || words[i+1].Kind > Keyword {
				continue
			}
			// It goes last, so that the blank lines before it stay within the brackets.
			t.Start, t.Text, open = words[i+1].Start, "", None
			clear(count)
		}
		if open == None && t.indent != None {
			indent = t.indent
		}
		t.Parent, t.Match = open, None
		switch opener := openers[t.Text]; {
		case t.Text == "(" || t.Text == "[" || t.Text == "{":
			open = len(f.Tokens)
			count[t.Text]++
		case count[opener] > 0:
			for t.Match == None {
				inner := &f.Tokens[open]
				if count[inner.Text]--; inner.Text == opener {
					t.Match, inner.Match = open, len(f.Tokens)
				}
				t.Parent, open = inner.Parent, inner.Parent
			}
		}
		f.Tokens = append(f.Tokens, t)
	}
	return open == None
}
