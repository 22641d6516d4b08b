package params

import (
	"errors"
	"fmt"
	"strings"
)

// An Error is a mistake in a config, or a warning about one.
type Error struct {
	Origin  Origin
	Path    string // of the param concerned, if any
	Msg     string
	Warning bool
	Note    bool  // with Warning: it is worth knowing, and calls for no change
	Err     error // the cause, for errors.Is and errors.As
}

// ErrorAt returns err as an *Error, located at o unless it has an origin.
func ErrorAt(o Origin, err error) *Error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return &Error{Origin: o, Msg: err.Error(), Err: err}
	}
	located := *e
	if located.Origin.IsZero() {
		located.Origin = o
	}
	return &located
}

// Unwrap returns the cause, if any.
func (e *Error) Unwrap() error { return e.Err }

// Headline returns the error on one line: "exp.star:3:7: path: message".
func (e *Error) Headline() string {
	var b strings.Builder
	if where := e.Origin.where(); where != "" {
		b.WriteString(where + ": ")
	}
	if e.Note {
		b.WriteString("note: ")
	} else if e.Warning {
		b.WriteString("warning: ")
	}
	if e.Path != "" {
		b.WriteString(e.Path + ": ")
	}
	return b.String() + e.Msg
}

// Error returns the headline, the source line with a caret, and the callers.
func (e *Error) Error() string {
	var b strings.Builder
	b.WriteString(e.Headline())
	if pos := e.Origin.Pos; strings.TrimSpace(pos.Text) != "" {
		line, col := excerpt(pos)
		fmt.Fprintf(&b, "\n    %s\n    %*s", line, col, "^")
	}
	for f := e.Origin.Stack; f != nil && f.Caller != nil; f = f.Caller {
		if f.Func == "" {
			fmt.Fprintf(&b, "\n    loaded from %s", f.Caller.Pos)
		} else {
			fmt.Fprintf(&b, "\n    in %s, called from %s", f.Func, f.Caller.Pos)
		}
	}
	return b.String()
}

// excerpt returns the part of a line around pos, and pos's column within it.
func excerpt(pos Pos) (line string, col int) {
	const reach, ellipsis = 100, "..."
	runes := []rune(pos.Text)
	at := min(max(pos.Col-1, 0), len(runes))
	before, after := string(runes[max(at-reach, 0):at]), string(runes[at:min(at+reach, len(runes))])
	if at > reach {
		before = ellipsis + before
	}
	if at+reach < len(runes) {
		after += ellipsis
	}
	before = printable(strings.TrimLeft(before, " \t"))
	return before + printable(after), len([]rune(before)) + 1
}

// printable blanks control characters, which would move the caret.
func printable(text string) string {
	return strings.Map(func(r rune) rune { return max(r, ' ') }, text)
}

// Errors is several errors, in the order in which to report them.
type Errors []*Error

// Error returns every error, each starting on a new line.
func (errs Errors) Error() string {
	lines := make([]string, len(errs))
	for i, e := range errs {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the errors, so that errors.As finds the first *Error.
func (errs Errors) Unwrap() []error {
	all := make([]error, len(errs))
	for i, e := range errs {
		all[i] = e
	}
	return all
}

// Err returns errs as an error, or nil if there are none.
func (errs Errors) Err() error {
	if len(errs) == 0 {
		return nil
	}
	return errs
}
