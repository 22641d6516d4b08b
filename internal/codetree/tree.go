// Package codetree reads Starlark by its meaning: it finds the edits between two
// versions of a file, and the code that a value flows from. Comments, layout,
// documentation and the names of local variables are not part of a tree.
package codetree

import (
	"fmt"
	"hash/maphash"
	"iter"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/resolve"
	interpreter "go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
)

// A Forest holds one version of some files, and parses each when it is first needed.
// The zero value is empty. Goroutines may share it.
type Forest struct{ files sync.Map }

type file struct {
	source *starlark.Source
	tree   func() *Tree
}

// Add adds those of the sources that are new to the forest.
func (f *Forest) Add(sources []*starlark.Source) {
	for _, s := range sources {
		if f.Source(s.Name) == nil {
			f.files.LoadOrStore(s.Name, file{s, sync.OnceValue(func() *Tree { return parse(s) })})
		}
	}
}

// Source returns nil for a file that was not added.
func (f *Forest) Source(name string) *starlark.Source {
	if found, ok := f.files.Load(name); ok {
		return found.(file).source
	}
	return nil
}

// Tree returns nil for a file that was not added, or did not compile.
func (f *Forest) Tree(name string) *Tree {
	if found, ok := f.files.Load(name); ok {
		return found.(file).tree()
	}
	return nil
}

// A Tree is a parsed file.
type Tree struct {
	source    *starlark.Source
	lines     []string
	root      *Node
	variables map[*syntax.Ident]*variable // by where each is first bound
	globals   map[string]*variable
	anchors   map[[2]int]*Node // by line and column
}

// A variable is a name that a file binds.
type variable struct {
	function *Node   // that it is local to; nil for a global or a loaded name
	local    bool    // its name does not count
	writes   []*Node // the statements, clauses and parameters that bind or change it
}

// A Node is a statement, an expression or a block.
type Node struct {
	Line, Col int

	tree     *Tree
	syntax   syntax.Node // nil for a block
	parent   *Node
	parts    []*Node
	label    string // all that it means, besides its parts
	hash     uint64 // of the label and the parts
	variable *variable
}

var (
	dialect = syntax.FileOptions{Set: true, TopLevelControl: true, GlobalReassign: true}
	seed    = maphash.MakeSeed()
)

func parse(s *starlark.Source) *Tree {
	if !s.Compiled {
		return nil
	}
	f, err := dialect.Parse(s.Name, s.Text, 0)
	if err != nil || resolve.File(f, func(string) bool { return true }, interpreter.Universe.Has) != nil {
		return nil
	}
	t := &Tree{
		source: s, lines: strings.Split(s.Text, "\n"),
		variables: map[*syntax.Ident]*variable{}, globals: map[string]*variable{}, anchors: map[[2]int]*Node{},
	}
	t.root = t.block(&Node{Line: 1, Col: 1}, f.Stmts)
	t.root.parent = nil
	for n := range t.root.All() {
		if n.variable != nil {
			t.noteWrite(n)
		}
	}
	for n := range t.root.All() {
		// Where a parameter is declared its name counts, since a call may use it.
		if v := n.variable; v != nil && v.local && !n.isParameter() {
			n.label = "local"
		}
	}
	t.root.rehash()
	return t
}

func (t *Tree) block(parent *Node, stmts []syntax.Stmt) *Node {
	n := &Node{Line: parent.Line, Col: parent.Col, tree: t, parent: parent, label: "block"}
	for _, s := range stmts {
		if !doesNothing(s) {
			n.parts = append(n.parts, t.node(n, s))
		}
	}
	return n
}

func doesNothing(s syntax.Stmt) bool {
	switch s := s.(type) {
	case *syntax.ExprStmt:
		_, isDocstring := s.X.(*syntax.Literal)
		return isDocstring
	case *syntax.BranchStmt:
		return s.Token == syntax.PASS
	}
	return false
}

func (t *Tree) node(parent *Node, s syntax.Node) *Node {
	if paren, ok := s.(*syntax.ParenExpr); ok {
		return t.node(parent, paren.X)
	}
	label, at := describe(s)
	n := &Node{Line: int(at.Line), Col: int(at.Col), tree: t, syntax: s, parent: parent, label: label}
	t.anchors[[2]int{n.Line, n.Col}] = n // its parts overrule it
	var blocks [][]syntax.Stmt
	switch s := s.(type) {
	case *syntax.Ident:
		if b, ok := s.Binding.(*resolve.Binding); ok && b.First != nil {
			if t.variables[b.First] == nil {
				t.variables[b.First] = &variable{local: b.Scope != resolve.Global}
			}
			n.variable = t.variables[b.First]
		}
	case *syntax.DefStmt:
		blocks = append(blocks, s.Body)
	case *syntax.ForStmt:
		blocks = append(blocks, s.Body)
	case *syntax.IfStmt:
		blocks = append(blocks, s.True, s.False)
	}
	syntax.Walk(s, func(part syntax.Node) bool {
		if _, isExpr := part.(syntax.Expr); part != s && (isExpr || isClause(part)) && !isDoc(s, part) {
			n.parts = append(n.parts, t.node(n, part))
		}
		return part == s
	})
	for _, stmts := range blocks {
		n.parts = append(n.parts, t.block(n, stmts))
	}
	return n
}

func isClause(s syntax.Node) bool {
	switch s.(type) {
	case *syntax.ForClause, *syntax.IfClause:
		return true
	}
	return false
}

// isDoc reports whether arg documents a class or a field.
func isDoc(call, arg syntax.Node) bool {
	c, ok := call.(*syntax.CallExpr)
	if !ok || keywordOf(arg) != "doc" {
		return false
	}
	callee, ok := c.Fn.(*syntax.Ident)
	return ok && callee.Binding.(*resolve.Binding).First == nil &&
		(callee.Name == "field" || slices.ContainsFunc(starlark.Kinds(), func(k starlark.Kind) bool { return k.Name == callee.Name }))
}

// keywordOf returns the name in name = value, as an argument or a parameter, or else "".
func keywordOf(s syntax.Node) string {
	if keyword, ok := s.(*syntax.BinaryExpr); ok && keyword.Op == syntax.EQ {
		return keyword.X.(*syntax.Ident).Name
	}
	return ""
}

// describe returns a node's label, and a position that is its own and none of its parts'.
func describe(s syntax.Node) (string, syntax.Position) {
	switch s := s.(type) {
	case *syntax.Ident:
		return "name " + s.Name, s.NamePos
	case *syntax.Literal:
		return fmt.Sprint(s.Token, " ", s.Value), s.TokenPos
	case *syntax.BinaryExpr:
		return "binary " + s.Op.String() + keywordOf(s), s.OpPos
	case *syntax.UnaryExpr:
		return "unary " + s.Op.String(), s.OpPos
	case *syntax.AssignStmt:
		return "assign " + s.Op.String(), s.OpPos
	case *syntax.BranchStmt:
		return s.Token.String(), s.TokenPos
	case *syntax.CallExpr:
		return "call", s.Lparen
	case *syntax.CondExpr:
		return "choice", s.If
	case *syntax.DotExpr:
		return "dot", s.Dot
	case *syntax.IndexExpr:
		return "index", s.Lbrack
	case *syntax.SliceExpr:
		return fmt.Sprint("slice ", s.Lo != nil, s.Hi != nil, s.Step != nil), s.Lbrack
	case *syntax.Comprehension:
		return fmt.Sprint("comprehension ", s.Curly), s.Lbrack
	}
	return fmt.Sprintf("%T", s), syntax.Start(s)
}

// noteWrite records what binds or changes the variable that id names, if this use of it does.
func (t *Tree) noteWrite(id *Node) {
	v, target := id.variable, id
	for target.isTargetWithin() {
		target = target.parent
	}
	write, first := target.parent, target == target.parent.parts[0]
	switch s := write.syntax.(type) {
	case *syntax.AssignStmt, *syntax.ForStmt, *syntax.ForClause:
		if !first {
			return
		}
	case *syntax.CallExpr: // a method, such as append
		if _, alone := write.parent.syntax.(*syntax.ExprStmt); !first || target == id || !alone {
			return
		}
	case *syntax.LoadStmt:
		v.local = false
	case *syntax.DefStmt:
		if !first {
			write = target
		}
	case *syntax.LambdaExpr:
		if target == write.parts[len(s.Params)] {
			return
		}
		write = target
	default:
		return
	}
	if slices.Contains(v.writes, write) {
		return
	}
	if len(v.writes) == 0 && v.local {
		v.function = write.function()
	}
	if v.writes = append(v.writes, write); !v.local {
		t.globals[id.syntax.(*syntax.Ident).Name] = v
	}
}

// isTargetWithin reports whether binding or changing the parent would do so to n.
func (n *Node) isTargetWithin() bool {
	first := n == n.parent.parts[0]
	switch n.parent.syntax.(type) {
	case *syntax.TupleExpr, *syntax.ListExpr:
		return true
	case *syntax.DotExpr, *syntax.IndexExpr:
		return first
	}
	return first && n.parent.isParameter()
}

// isParameter reports whether n is a parameter of a def or a lambda, with any default or star.
func (n *Node) isParameter() bool {
	if expr, ok := n.syntax.(syntax.Expr); ok {
		switch fn := n.parent.syntax.(type) {
		case *syntax.DefStmt:
			return slices.Contains(fn.Params, expr)
		case *syntax.LambdaExpr:
			return slices.Contains(fn.Params, expr)
		}
	}
	return false
}

// function returns the def or lambda that n is in, or nil.
func (n *Node) function() *Node {
	for above := range n.parent.Upward() {
		switch above.syntax.(type) {
		case *syntax.DefStmt, *syntax.LambdaExpr:
			return above
		}
	}
	return nil
}

func (n *Node) rehash() {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, n.label)
	for _, part := range n.parts {
		part.rehash()
		maphash.WriteComparable(&h, part.hash)
	}
	n.hash = h.Sum64()
}

// Hash is equal for nodes that mean the same, whichever local variables they name.
func (n *Node) Hash() uint64 { return n.hash }

// IsBlock reports whether n is a list of statements, which has no position of its own.
func (n *Node) IsBlock() bool { return n.syntax == nil }

// File returns the name of the node's file.
func (n *Node) File() string { return n.tree.source.Name }

// Pos returns the node's position, with the text of its line.
func (n *Node) Pos() params.Pos {
	return params.Pos{File: n.File(), Line: n.Line, Col: n.Col, Text: n.tree.lines[n.Line-1]}
}

// All yields n and every node within it, parents first.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.parts, func(part *Node) bool { return !part.walk(yield) })
}

// Upward yields n and the nodes that it is within, the nearest first.
func (n *Node) Upward() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for above := n; above != nil && yield(above); {
			above = above.parent
		}
	}
}

// Literal returns the value of a number or string as Params would print it, or else "".
func (n *Node) Literal() string {
	if literal, ok := n.syntax.(*syntax.Literal); ok {
		switch v := literal.Value.(type) {
		case int64:
			return params.Format(params.Int(v))
		case float64:
			return params.Format(params.Float(v))
		case string:
			return params.Format(params.String(v))
		}
	}
	return ""
}

// InTable reports whether n is within a list, tuple or dict, of which a lookup may take only a part.
func (n *Node) InTable() bool {
	for above := range n.Upward() {
		switch above.syntax.(type) {
		case *syntax.ListExpr, *syntax.TupleExpr, *syntax.DictExpr:
			return true
		}
	}
	return false
}

// Conditions yields each name and literal for which n is under a test name == literal.
func (n *Node) Conditions() iter.Seq2[string, string] {
	return func(yield func(name, literal string) bool) {
		for arm := range n.Upward() {
			test := arm.test()
			if test == nil || arm != arm.parent.parts[1] || test.label != "binary ==" {
				continue
			}
			name, isName := test.parts[0].syntax.(*syntax.Ident)
			if literal := test.parts[1].Literal(); isName && literal != "" && !yield(name.Name, literal) {
				return
			}
		}
	}
}

// test returns the expression that decides whether, or how often, n runs within its parent, if any does.
func (n *Node) test() *Node {
	if n.parent == nil {
		return nil
	}
	switch parts := n.parent.parts; n.parent.syntax.(type) {
	case *syntax.IfStmt, *syntax.CondExpr:
		if n != parts[0] {
			return parts[0]
		}
	case *syntax.ForStmt:
		if n == parts[2] {
			return parts[1]
		}
	}
	return nil
}
