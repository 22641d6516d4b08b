package starlark

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
)

// A lister writes classes as one file that needs no other but the library's. Functions keep their
// text. What they take from outside is frozen, so it can be written as a global
// with its value, whichever file or enclosing function it came from.
type lister struct {
	speller
	sealed     []*declaration
	statements map[string]*statement // by the global that they define
	order      []string
	classes    map[*declaration]string // the globals that hold them
	functions  map[*starlark.Function]string
	constants  map[[2]string]string // by their names in the source, and their values
	aliases    map[string]string    // of the predeclared names that classes shadow
	needs      *[]string            // of the statement being written
}

// A statement defines a global.
type statement struct {
	text  string
	needs []string // the globals that must be defined before it
}

// listing writes the classes, which must include all that they use.
func (ev *evaluator) listing(root *params.Params, classes []*declaration) (*params.Listing, error) {
	l := &lister{
		sealed: classes, statements: map[string]*statement{}, classes: map[*declaration]string{}, functions: map[*starlark.Function]string{},
		constants: map[[2]string]string{}, aliases: map[string]string{}, needs: new([]string),
	}
	l.speller = speller{ev: ev, names: l}
	listing := &params.Listing{Aliases: map[*params.Class]string{}}
	for p := range root.Nodes() {
		if name := l.class(p.Class()); name != p.Class().Name {
			listing.Aliases[p.Class()] = name
		}
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(l.aliases)) {
		parts = append(parts, l.aliases[name]+" = "+name+"\n")
	}
	for _, name := range l.order {
		parts = l.emit(parts, name)
	}
	listing.Text = strings.Join(parts, "\n")
	return listing, l.err
}

// emit appends a statement, unless that is done, after those that it needs.
func (l *lister) emit(parts []string, name string) []string {
	s, pending := l.statements[name]
	if !pending {
		return parts
	}
	delete(l.statements, name)
	for _, need := range s.needs {
		parts = l.emit(parts, need)
	}
	return append(parts, s.text+"\n")
}

// define makes the text that write returns the definition of a global.
func (l *lister) define(name string, write func() string) {
	s := new(statement)
	l.statements[name] = s
	l.noting(&s.needs, func() { s.text = write() })
	l.order = append(l.order, name)
	l.fail(fileOrigin(l.ev.path), l.ev.guard.Charge(len(s.text)))
}

// noting adds to needs the globals that f refers to.
func (l *lister) noting(needs *[]string, f func()) {
	outer := l.needs
	l.needs = needs
	f()
	l.needs = outer
}

func (l *lister) need(name string) string {
	*l.needs = append(*l.needs, name)
	return name
}

// fresh returns name if it is free. Otherwise it returns one that no file has,
// so that no local variable can hide it.
func (l *lister) fresh(name string) string {
	taken := func(name string) bool {
		return l.statements[name] != nil || l.declares(name) || l.ev.builtin(name) != nil ||
			starlark.Universe.Has(name) || name == experimentName || slices.Contains(slices.Collect(maps.Values(l.aliases)), name)
	}
	if strings.HasPrefix(name, "_part") { // params.Star has helpers of such names
		name = "_" + name
	} else if !taken(name) {
		return name
	}
	for n := 2; ; n++ {
		numbered := fmt.Sprintf("%s_%d", name, n)
		written := func(m *module) bool { return strings.Contains(m.Text, numbered) }
		if !taken(numbered) && !slices.ContainsFunc(slices.Collect(maps.Values(l.ev.modules)), written) {
			return numbered
		}
	}
}

func (l *lister) declares(name string) bool {
	return slices.ContainsFunc(l.sealed, func(d *declaration) bool { return d.class.Name == name })
}

func (l *lister) predeclared(name string) string {
	if !l.declares(name) {
		return name
	}
	if l.aliases[name] == "" {
		l.aliases[name] = l.fresh("_builtin_" + name)
	}
	return l.aliases[name]
}

// declared returns the global that holds a class. That has the class's name, unless another
// class does too, or it is one of the library's that only a function uses.
func (l *lister) declared(d *declaration) string {
	if l.classes[d] == "" {
		name, global := d.class.Name, d.class.Name
		if !slices.Contains(l.sealed, d) || slices.ContainsFunc(l.sealed, func(other *declaration) bool { return other != d && other.class.Name == name }) {
			global = l.fresh(name)
		}
		l.classes[d] = global
		l.define(global, func() string {
			if e, ok := d.export(); ok {
				return e.load(global)
			}
			if global != name {
				return l.declaration(d) + "\n" + global + " = " + name
			}
			return l.declaration(d)
		})
	}
	return l.need(l.classes[d])
}

func (l *lister) declaration(d *declaration) string {
	o := d.class.Code.Origin
	text := fmt.Sprintf("%s = %s(\n", d.class.Name, l.predeclared(d.kind.Name))
	if d.class.Doc != "" {
		text += fmt.Sprintf("    doc = %s,\n", l.value(starlark.String(d.class.Doc), o))
	}
	var fields strings.Builder
	for _, f := range d.fields {
		fmt.Fprintf(&fields, "        %q: %s,\n", f.Name, l.field(f, o))
	}
	if fields.Len() > 0 {
		text += "    fields = {\n" + fields.String() + "    },\n"
	}
	return text + fmt.Sprintf("    %s = %s,\n)", d.kind.Function, l.function(d.fn))
}

func (l *lister) function(fn *starlark.Function) string {
	if l.functions[fn] == "" {
		name := fn.Name()
		if !params.IsIdentifier(name) {
			name = "_" + name // a lambda
		}
		name = l.fresh(name)
		l.functions[fn] = name
		l.define(name, func() string { return l.functionText(fn, name) })
	}
	return l.need(l.functions[fn])
}

func (l *lister) functionText(fn *starlark.Function, name string) string {
	if e, ok := l.ev.functionExport(fn); ok {
		return e.load(name)
	}
	d, err := l.ev.definitionOf(fn)
	if l.fail(fileOrigin(l.ev.path), err); l.err != nil {
		return ""
	}
	var edits []edit
	for _, param := range d.syntax.Params {
		if expr, v := d.defaultOf(param); v != nil {
			edits = append(edits, replacement(expr, l.used(v, d.origin(expr))))
		}
	}
	for _, stmt := range d.syntax.Body {
		syntax.Walk(stmt, func(n syntax.Node) bool {
			if id, ok := n.(*syntax.Ident); ok {
				if v := l.outside(d, id); v != nil {
					edits = append(edits, replacement(id, l.global(id.Name, v, d.origin(id))))
				}
			}
			return true
		})
	}
	if def, ok := d.node.(*syntax.DefStmt); ok {
		return d.source(append(edits, replacement(def.Name, name)))
	}
	text := d.source(edits)
	if strings.Contains(text, "\n") {
		text = "(" + text + ")"
	}
	return name + " = " + text
}

// global returns the name of a global that holds v, which a function calls name.
func (l *lister) global(name string, v starlark.Value, o params.Origin) string {
	var text string
	var needs []string
	l.noting(&needs, func() { text = l.used(v, o) })
	if text == name {
		return name
	}
	key := [2]string{name, text}
	if l.constants[key] == "" {
		l.constants[key] = l.fresh(name)
		l.define(l.constants[key], func() string {
			*l.needs = needs
			return l.constants[key] + " = " + text
		})
	}
	return l.constants[key]
}
