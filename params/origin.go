package params

import (
	"fmt"
	"strings"
)

// A Pos is a position in a source file.
type Pos struct {
	File      string
	Line, Col int    // from 1, with Col in runes; 0 if only the file is known
	Text      string // the whole line
}

// String returns file:line:col.
func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Col)
}

// A Frame is one function in a call stack.
type Frame struct {
	Func   string // empty at the top level of a file
	Pos    Pos    // how far the function had got
	Caller *Frame
}

// An Origin is what set a value: a line of a file, a flag or a rule. The zero
// Origin stands for a default.
type Origin struct {
	Pos   Pos
	Stack *Frame // the function that Pos is in, and through it the callers
	Flag  string // as typed: "--set train.max_steps=10"
	Rule  string // Pos or Flag, if any, is what set the value that the rule took
}

// RuleOrigin returns the origin of values that the named rule derives.
func RuleOrigin(name string) Origin { return Origin{Rule: name} }

// IsZero reports whether o stands for a default.
func (o Origin) IsZero() bool { return o == Origin{} }

// String returns the position, the flag or the rule, or "default".
func (o Origin) String() string {
	switch where := o.where(); {
	case o.Rule != "" && where != "":
		return fmt.Sprintf("%s (rule: %s)", where, o.Rule)
	case o.Rule != "":
		return "rule: " + o.Rule
	case where != "":
		return where
	}
	return "default"
}

// outsideLibrary moves an origin within the library, whose files begin with "@", to the user's
// call that led there, if there is one. That is the line which the user can change.
func (o Origin) outsideLibrary() Origin {
	inLibrary := func(p Pos) bool { return strings.HasPrefix(p.File, "@") }
	for f := o.Stack; inLibrary(o.Pos) && f != nil && f.Func != "" && f.Caller != nil; f = f.Caller {
		if !inLibrary(f.Caller.Pos) {
			o.Pos, o.Stack = f.Caller.Pos, f.Caller
		}
	}
	return o
}

func (o Origin) where() string {
	if o.Pos.File != "" {
		return o.Pos.String()
	}
	return o.Flag
}
