package starlark

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
)

// seal settles the code of the classes that an experiment uses: it freezes what
// they refer to, and gives them their digests and their listing.
func (ev *evaluator) seal(root *params.Params) error {
	var used []*declaration
	use := func(d *declaration) {
		if d != nil && !slices.Contains(used, d) {
			used = append(used, d)
		}
	}
	for p := range root.Nodes() {
		use(declarationOf(p.Class()))
	}
	for sealed := 0; sealed < len(used); { // the list grows, as a class may use others
		d := used[sealed]
		sealed++
		code := d.class.Code
		g, byMeaning := ev.newDigester(code.Origin, nil), ev.newDigester(code.Origin, newLocals())
		g.declared(d)
		byMeaning.declared(d)
		if err := cmp.Or(g.err, byMeaning.err); err != nil {
			return err
		}
		code.Digest, code.Meaning = g.digest(), byMeaning.digest()
		for _, other := range g.classes {
			use(other)
		}
	}
	listing, err := ev.listing(root, used)
	for _, d := range used {
		d.class.Code.Listing = listing
	}
	return err
}

// A digester hashes a class with all that it uses. What a function takes from
// outside counts by its value, so neither its name nor its file matters. Runs
// are named by the result, unless it is by meaning: it must stay the same from
// release to release.
type digester struct {
	speller
	sum       hash.Hash
	buffer    []byte
	functions map[*starlark.Function]int
	classes   []*declaration
	origin    params.Origin // of what is being hashed
	locals    *locals       // nil unless the digest is by meaning
}

func (ev *evaluator) newDigester(o params.Origin, l *locals) *digester {
	g := &digester{sum: sha256.New(), functions: map[*starlark.Function]int{}, origin: o, locals: l}
	g.speller = speller{ev: ev, names: g}
	return g
}

func (g *digester) digest() string {
	if g.locals != nil && g.locals.byName {
		g.write(g.locals.parameters...)
	}
	return hex.EncodeToString(g.sum.Sum(nil))
}

func (g *digester) write(parts ...string) {
	for _, part := range parts {
		g.buffer = append(append(strconv.AppendInt(g.buffer[:0], int64(len(part)), 10), ':'), part...)
		g.sum.Write(g.buffer)
	}
}

func (*digester) predeclared(name string) string { return name }

func (g *digester) declared(d *declaration) string {
	if e, ok := d.export(); ok {
		g.write(e.String())
		return e.String()
	}
	if !slices.Contains(g.classes, d) {
		g.classes = append(g.classes, d)
		g.write(d.kind.Name, d.class.Name)
		for _, f := range slices.SortedFunc(slices.Values(d.fields), func(a, b *params.Field) int { return strings.Compare(a.Name, b.Name) }) {
			g.write(f.Name, g.essence(f, d.class.Code.Origin))
			if g.relative != nil { // they decide which calls fail, though not what one computes
				g.write(g.limits(f, d.class.Code.Origin))
			}
		}
		g.write(g.function(d.fn))
		if names := parameterNames(d.fn); g.locals != nil { // a caller may pass the further ones by name
			g.write(names[min(len(d.kind.Params), len(names)-d.fn.NumKwonlyParams()):]...)
		}
	}
	namesakes := 0
	for _, other := range g.classes[:slices.Index(g.classes, d)] {
		if other.class.Name == d.class.Name {
			namesakes++
		}
	}
	return "class " + d.class.Name + strings.Repeat("'", namesakes)
}

func (g *digester) function(fn *starlark.Function) string {
	if e, ok := g.ev.functionExport(fn); ok {
		if g.relative != nil {
			g.relative.indirect = true // it may take file names
		}
		return e.String()
	}
	if _, seen := g.functions[fn]; !seen && g.err == nil {
		g.functions[fn] = len(g.functions)
		d, err := g.ev.definitionOf(fn)
		if g.fail(g.origin, err); err == nil {
			g.definition(d)
		}
	}
	return fmt.Sprint("function ", g.functions[fn])
}

func (g *digester) definition(d definition) {
	if g.locals != nil {
		g.locals.noteParameters(d.syntax)
	} else if t := d.module.trace; t != nil {
		t.sealed = append(t.sealed, spanOf(d.node))
	}
	g.write("def")
	for _, param := range d.syntax.Params {
		if expr, v := d.defaultOf(param); v != nil {
			g.walk(d, param.(*syntax.BinaryExpr).X)
			g.write("=", g.used(v, d.origin(expr)))
		} else {
			g.walk(d, param)
		}
	}
	for _, stmt := range d.syntax.Body {
		g.walk(d, stmt)
	}
	g.write("end")
}

func (g *digester) walk(d definition, root syntax.Node) {
	var open []syntax.Node
	syntax.Walk(root, func(n syntax.Node) bool {
		if g.relative != nil {
			g.relative.noteSyntax(g, d, n)
		}
		if g.locals != nil && g.byMeaning(d, n) {
			return false
		}
		switch n := n.(type) {
		case nil:
			if _, isParen := open[len(open)-1].(*syntax.ParenExpr); !isParen {
				g.write(")")
			}
			open = open[:len(open)-1]
			return true
		case *syntax.Ident:
			if v := g.outside(d, n); v != nil {
				g.write("value", g.used(v, d.origin(n)))
			} else if g.locals != nil {
				g.write("name", g.locals.spell(n))
			} else {
				g.write("name", n.Name)
			}
			return false
		case *syntax.ExprStmt:
			if isDocstring(n) {
				return false
			}
		}
		if _, isParen := n.(*syntax.ParenExpr); !isParen {
			g.write(reflect.TypeOf(n).Elem().Name(), detail(n))
		}
		open = append(open, n)
		return true
	})
}

func isDocstring(s syntax.Stmt) bool {
	expr, ok := s.(*syntax.ExprStmt)
	if ok {
		_, ok = expr.X.(*syntax.Literal)
	}
	return ok
}

// detail returns what a node means beyond its type and the sequence of its children.
func detail(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Literal:
		return fmt.Sprint(n.Token, " ", n.Value)
	case *syntax.AssignStmt:
		return n.Op.String()
	case *syntax.BinaryExpr:
		return n.Op.String()
	case *syntax.UnaryExpr:
		return n.Op.String()
	case *syntax.BranchStmt:
		return n.Token.String()
	case *syntax.IfStmt:
		return fmt.Sprint(len(slices.DeleteFunc(slices.Clone(n.True), isDocstring)))
	case *syntax.SliceExpr:
		return fmt.Sprint(n.Lo != nil, n.Hi != nil, n.Step != nil)
	case *syntax.Comprehension:
		return fmt.Sprint(n.Curly)
	}
	return ""
}
