package outline

import (
	"math"
	"slices"
	"strings"
)

// A Role is the way in which a name is bound.
type Role int

// The roles.
const (
	Variable Role = iota + 1
	LoopVariable
	Parameter
	Function
	Loaded
)

// A Binding is one place where a name gets a value.
type Binding struct {
	Name  string
	Role  Role
	Token int
	// Value is the last token of what is assigned, looped over, the default or
	// last returned, or None if that is not plain to see.
	Value int
	// Module and Remote are the file of a loaded name, and its name there.
	Module, Remote string

	scope *scope
}

// IsExported reports whether another file may load the name.
func (b *Binding) IsExported() bool {
	return b.scope.start == None && b.Role != Loaded && !strings.HasPrefix(b.Name, "_")
}

// A Load is a load statement.
type Load struct {
	Module string
	Token  int // the string that names it
}

// A scope is a range of offsets.
type scope struct {
	start, end int
	indent     int      // of a def
	function   *Binding // of a def
}

func (f *File) bind() {
	scopes := []*scope{{start: None, end: math.MaxInt, indent: None}}
	for first := 0; first < len(f.Tokens); {
		end := first
		for f.At(end).Kind != Newline {
			end++
		}
		t := f.At(first)
		for len(scopes) > 1 && t.indent <= scopes[len(scopes)-1].indent {
			scopes[len(scopes)-1].end = t.Start - 1
			scopes = scopes[:len(scopes)-1]
		}
		in := scopes[len(scopes)-1]
		switch {
		case t.Text == "def" && f.At(first+1).Kind == Name:
			scopes = append(scopes, f.bindDef(first, in))
		case t.Text == "load" && f.At(first+2).Kind == String:
			f.bindLoad(first+1, in)
		case t.Text == "return" && in.function != nil:
			in.function.Value = end - 1
		case t.Kind != Keyword:
			if equals := slices.IndexFunc(f.Tokens[first:end], func(t Token) bool { return t.Text == "=" && t.Parent == None }); equals > 0 {
				f.bindTargets(first, first+equals, Variable, end-1, in)
			}
		}
		f.bindInner(first, end, in)
		first = end + 1
	}
}

func (f *File) add(token int, role Role, value int, in *scope) *Binding {
	b := &Binding{Name: f.At(token).Text, Role: role, Token: token, Value: value, scope: in}
	f.Bindings = append(f.Bindings, b)
	return b
}

func (f *File) bindDef(def int, in *scope) *scope {
	body := &scope{start: f.At(def + 1).End(), end: math.MaxInt, indent: f.At(def).indent}
	body.function = f.add(def+1, Function, None, in)
	items := f.Items(def + 2)
	for n, i := range items {
		value := f.At(def+2).Match - 1
		if n+1 < len(items) {
			value = items[n+1] - 1
		}
		if f.At(value).Text == "," {
			value--
		}
		if strings.HasPrefix(f.At(i).Text, "*") {
			i++
		}
		if f.At(i+1).Text != "=" {
			value = None
		}
		if f.At(i).Kind == Name {
			f.add(i, Parameter, value, body)
		}
	}
	return body
}

func (f *File) bindLoad(open int, in *scope) {
	module, _, _ := f.At(open + 1).Inside()
	f.Loads = append(f.Loads, Load{module, open + 1})
	for _, i := range f.Items(open) {
		remote := i
		if f.At(i+1).Text == "=" {
			remote += 2
		}
		if i == open+1 || f.At(remote).Kind != String {
			continue
		}
		b := f.add(i, Loaded, None, in)
		b.Module = module
		if b.Remote, _, _ = f.At(remote).Inside(); remote == i {
			b.Name = b.Remote
		}
	}
}

// bindTargets binds the names among tokens [from, to), but not those that are
// only read, as in a.b or a[i].
func (f *File) bindTargets(from, to int, role Role, value int, in *scope) {
	if to > from+1 {
		value = None // it is unpacked
	}
	for i := from; i < to; i++ {
		switch t, after := f.At(i), f.At(i+1).Text; {
		case t.Match > i && i > from && f.EndsOperand(i-1):
			i = t.Match
		case t.Kind == Name && f.At(i-1).Text != "." && after != "." && after != "[" && after != "(":
			f.add(i, role, value, in)
		}
	}
}

// EndsOperand reports whether a bracket after token i would call or index it.
func (f *File) EndsOperand(i int) bool {
	t := f.At(i)
	return t.Kind == Name || t.Kind == String || openers[t.Text] != ""
}

// bindInner binds the variables of the loops and lambdas in a statement.
func (f *File) bindInner(first, end int, statement *scope) {
	for i := first; i < end; i++ {
		t, in := f.At(i), statement
		if t.Text != "for" && t.Text != "lambda" {
			continue
		}
		if i > first {
			in = &scope{start: t.Start, end: f.At(end).Start}
			if open := f.At(t.Parent); t.Text == "for" && t.Parent != None {
				in.start = open.Start
			}
			if closer := f.At(t.Parent).Match; closer != None {
				in.end = f.At(closer).Start
			}
		}
		stop := f.clauseEnd(i)
		if t.Text == "lambda" {
			f.bindTargets(i+1, stop, Parameter, None, in)
		} else if f.At(stop).Text == "in" {
			f.bindTargets(i+1, stop, LoopVariable, f.clauseEnd(stop)-1, in)
		}
	}
}

// clauseEnd returns the keyword, colon or bracket that ends what follows token i.
func (f *File) clauseEnd(i int) int {
	for parent := f.At(i).Parent; ; {
		i++
		t := f.At(i)
		if t.Kind == Newline || t.Parent < parent || t.Text == "for" || t.Text == "lambda" ||
			t.Parent == parent && (t.Kind == Keyword || t.Text == ":") {
			return i
		}
	}
}

// Visible returns what each name means at an offset: its binding in the
// innermost scope, and of several there the last that has taken effect.
func (f *File) Visible(offset int) map[string]*Binding {
	visible := map[string]*Binding{}
	for _, b := range f.Bindings {
		if f.shadows(b, visible[b.Name], offset) {
			visible[b.Name] = b
		}
	}
	return visible
}

// Lookup returns what a name means at an offset, or nil.
func (f *File) Lookup(name string, offset int) (found *Binding) {
	for _, b := range f.Bindings {
		if b.Name == name && f.At(b.Token).Start == offset {
			return b
		}
		if b.Name == name && f.shadows(b, found, offset) {
			found = b
		}
	}
	return found
}

func (f *File) shadows(b, earlier *Binding, offset int) bool {
	switch {
	case offset < b.scope.start || offset > b.scope.end:
		return false
	case earlier == nil:
		return true
	case b.scope != earlier.scope:
		return b.scope.start > earlier.scope.start
	case b.Role == Variable && b.Value != None:
		return f.At(b.Value).End() <= offset // in x = x.copy(), the second x is the earlier
	}
	return f.At(b.Token).End() <= offset
}

// Export returns the binding that another file gets by loading name, or nil.
func (f *File) Export(name string) *Binding {
	for _, b := range slices.Backward(f.Bindings) {
		if b.Name == name && b.IsExported() {
			return b
		}
	}
	return nil
}

// Docstring returns the string that is the statement at token i, less its indentation.
func (f *File) Docstring(i int) string {
	if f.At(i).Kind != String || f.At(i+1).Kind != Newline {
		return ""
	}
	text, _, _ := f.At(i).Inside()
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return strings.TrimSpace(strings.ReplaceAll(text, "\n"+strings.Repeat(" ", max(f.At(i).indent, 0)), "\n"))
}
