// Package params is the typed tree that describes an experiment.
//
// A [Params] is a node: an instance of a [Class], whose fields are closed and
// typed. Storing a value copies it, so two places never share a node; reading
// gives the live value. Every field remembers each [Origin] that set it.
//
// A tree may be read by many goroutines, provided that none changes it.
package params

import (
	"path/filepath"
	"slices"
	"strings"
)

// A Value is one of [None], [Bool], [Int], [Float], [String], [File], *[List],
// *[Map] and *[Params].
type Value interface{ isValue() }

type (
	// None is the absence of a value.
	None struct{}
	// Bool is True or False.
	Bool bool
	// Int is a whole number.
	Int int64
	// Float is a finite number.
	Float float64
	// String is UTF-8 text.
	String string
)

// A File is the name of a file, or a pattern of names.
type File struct {
	// Name is what is printed, hashed and compared: a slash-separated name
	// relative to Dir, an absolute name, or one with a scheme, such as data://.
	Name string
	// Dir is the experiment's folder. Empty means the working directory.
	Dir string
}

// String returns the name as it is printed.
func (f File) String() string { return f.Name }

// IsRelative reports whether the name is relative to Dir.
func (f File) IsRelative() bool {
	return f.Name != "" && f.Name[0] != '/' && !filepath.IsAbs(f.Name) && !strings.Contains(f.Name, "://")
}

// Path returns the name to open. A name with a scheme is returned untouched.
func (f File) Path() string {
	if !f.IsRelative() {
		return f.Name
	}
	return filepath.Join(f.Dir, filepath.FromSlash(f.Name))
}

func (None) isValue()    {}
func (Bool) isValue()    {}
func (Int) isValue()     {}
func (Float) isValue()   {}
func (String) isValue()  {}
func (File) isValue()    {}
func (*List) isValue()   {}
func (*Map) isValue()    {}
func (*Params) isValue() {}

func isNone(v Value) bool { return v == None{} }

// Equal reports whether two values are the same, whatever their origins.
func Equal(a, b Value) bool {
	switch a := a.(type) {
	case File:
		b, ok := b.(File)
		return ok && a.Name == b.Name
	case *List:
		b, ok := b.(*List)
		return ok && slices.EqualFunc(a.items, b.items, Equal)
	case *Map:
		b, ok := b.(*Map)
		return ok && slices.Equal(a.keys, b.keys) && slices.EqualFunc(a.items, b.items, Equal)
	case *Params:
		b, ok := b.(*Params)
		return ok && a.class.Is(b.class) && sameFields(a, b)
	}
	return a == b
}
