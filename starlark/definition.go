package starlark

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
)

// A definition is a function with its syntax, as it was written.
type definition struct {
	fn     *starlark.Function
	module *module
	node   syntax.Node // a def or a lambda
	syntax *resolve.Function
	outer  starlark.StringDict // its globals, and the variables that it captures
}

// definitionOf finds a function's syntax. That takes a second parse of its file,
// since the tree that ran was rewritten.
func (ev *evaluator) definitionOf(fn *starlark.Function) (definition, error) {
	m := ev.modules[fn.Position().Filename()]
	if m.flag != "" {
		return definition{}, fmt.Errorf("a class cannot use a function from %s; move it to a file", m.flag)
	}
	if m.functions == nil {
		if err := m.findFunctions(); err != nil {
			return definition{}, err
		}
	}
	d := m.functions[lineColOf(fn.Position())]
	d.fn, d.outer = fn, fn.Globals()
	for i := range fn.NumFreeVars() {
		binding, v := fn.FreeVar(i)
		d.outer[binding.Name] = v
	}
	const entrySize = 64
	return d, ev.guard.Charge(len(d.outer) * entrySize)
}

func (m *module) findFunctions() error {
	tree, err := dialect.Parse(m.Name, m.Text, 0)
	if err != nil {
		return err
	}
	// The file has run, so whatever it does not define is predeclared.
	if err := resolve.File(tree, func(string) bool { return true }, starlark.Universe.Has); err != nil {
		return err
	}
	m.functions = map[lineCol]definition{}
	syntax.Walk(tree, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.DefStmt:
			m.functions[lineColOf(n.Def)] = definition{module: m, node: n, syntax: n.Function.(*resolve.Function)}
		case *syntax.LambdaExpr:
			m.functions[lineColOf(n.Lambda)] = definition{module: m, node: n, syntax: n.Function.(*resolve.Function)}
		}
		return true
	})
	return nil
}

func (d definition) origin(n syntax.Node) params.Origin {
	return d.module.origin(lineColOf(syntax.Start(n)))
}

// defaultOf returns the expression and the value of a parameter's default, or nils.
func (d definition) defaultOf(param syntax.Expr) (syntax.Expr, starlark.Value) {
	assignment, ok := param.(*syntax.BinaryExpr)
	if !ok {
		return nil, nil
	}
	return assignment.Y, d.fn.ParamDefault(slices.Index(parameterNames(d.fn), assignment.X.(*syntax.Ident).Name))
}

// outside returns the value of a name that the function takes from outside
// itself, and nil for any other name.
func (s *speller) outside(d definition, id *syntax.Ident) starlark.Value {
	b, ok := id.Binding.(*resolve.Binding)
	if !ok {
		return nil // an attribute or a keyword
	}
	if b.Scope == resolve.Predeclared {
		if v := s.ev.builtin(id.Name); v != nil {
			return v
		}
		return starlark.Universe[id.Name]
	}
	if b.Scope != resolve.Global && (b.Scope != resolve.Free || d.binds(b.First)) {
		return nil
	}
	v := d.outer[id.Name]
	if v == nil {
		s.fail(d.origin(id), fmt.Errorf("%s is never given a value", id.Name))
	}
	return v
}

// binds reports whether a variable that is first bound at id is the function's own.
func (d definition) binds(id *syntax.Ident) bool {
	if def, ok := d.node.(*syntax.DefStmt); ok && def.Name == id {
		return false
	}
	at := lineColOf(id.NamePos)
	return at.compare(lineColOf(syntax.Start(d.node))) > 0 && at.compare(lineColOf(syntax.End(d.node))) < 0
}

// An edit replaces a span of source.
type edit struct {
	from, to lineCol
	text     string
}

func replacement(n syntax.Node, text string) edit {
	return edit{lineColOf(syntax.Start(n)), endOf(n), text}
}

// endOf is syntax.End, which stops short of the bracket that closes an index.
func endOf(n syntax.Node) lineCol {
	end := lineColOf(syntax.End(n))
	syntax.Walk(n, func(part syntax.Node) bool {
		switch part.(type) {
		case *syntax.IndexExpr, *syntax.SliceExpr:
			if bracket := lineColOf(syntax.End(part)); bracket == end {
				end.col++
			}
		}
		return true
	})
	return end
}

// source returns the function's text with the edits made, moved to the left margin.
func (d definition) source(edits []edit) string {
	whole := replacement(d.node, "")
	if _, isDef := d.node.(*syntax.DefStmt); isDef {
		whole.to.col = int32(len(d.line(whole.to.line))) + 1 // with any comment
		edits = append(edits, d.dedents(whole, edits)...)
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.from.compare(b.from) })
	var b strings.Builder
	at := whole.from
	for _, e := range append(edits, edit{from: whole.to}) {
		for ; at.line < e.from.line; at = (lineCol{at.line + 1, 1}) {
			b.WriteString(string(d.line(at.line)[at.col-1:]) + "\n")
		}
		b.WriteString(string(d.line(at.line)[at.col-1:e.from.col-1]) + e.text)
		at = e.to
	}
	return b.String()
}

func (d definition) line(n int32) []rune { return []rune(d.module.Pos(int(n), 1).Text) }

// dedents returns the edits that take a def's indentation from its other lines,
// but for those that start within a string or one of the other edits.
func (d definition) dedents(whole edit, others []edit) (edits []edit) {
	kept := slices.Clone(others)
	syntax.Walk(d.node, func(n syntax.Node) bool {
		if literal, ok := n.(*syntax.Literal); ok {
			kept = append(kept, replacement(literal, ""))
		}
		return true
	})
	indent := string(d.line(whole.from.line)[:whole.from.col-1])
	for line := whole.from.line + 1; line <= whole.to.line && indent != ""; line++ {
		within := slices.ContainsFunc(kept, func(e edit) bool { return e.from.line < line && line <= e.to.line })
		if !within && strings.HasPrefix(string(d.line(line)), indent) {
			edits = append(edits, edit{from: lineCol{line, 1}, to: lineCol{line, whole.from.col}})
		}
	}
	return edits
}
