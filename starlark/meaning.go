package starlark

import (
	"fmt"
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
)

// Meaning evaluates a file whose experiment is a function, and returns a digest of that
// function with all that it uses. Files with equal digests give equal experiments for
// any arguments. The error, if any, is a [params.Errors].
func Meaning(path string, opts Options) (string, error) {
	result, err := evaluate(path, opts, (*evaluator).meaning)
	if err != nil {
		return "", err
	}
	return result.meaning, nil
}

func (ev *evaluator) meaning() (*Result, params.Errors) {
	main, err := ev.runMain()
	if err != nil {
		return nil, ev.explain(err)
	}
	origin := main.definition(experimentName)
	fn, ok := main.globals[experimentName].(*starlark.Function)
	if !ok {
		return nil, params.Errors{{Origin: origin, Msg: "experiment is not a function"}}
	}
	g := ev.newDigester(origin, newLocals())
	g.relative = ev.newRelativeNames()
	g.write(g.function(fn))
	g.write(parameterNames(fn)...)
	g.write(g.relative.folders()...)
	digest := g.digest()
	if g.err != nil {
		return nil, ev.explain(g.err)
	}
	return &Result{meaning: digest}, nil
}

// locals spells local variables by number, so that their names do not count.
type locals struct {
	numbers    map[*syntax.Ident]int    // by where each is first bound
	keywords   map[*syntax.Ident]string // those whose parameter is known
	parameters []string                 // of every function so far
	byName     bool                     // some call may pass any of those by its name
}

func newLocals() *locals {
	return &locals{numbers: map[*syntax.Ident]int{}, keywords: map[*syntax.Ident]string{}}
}

// spell returns what counts of a name that a function does not take from outside.
func (l *locals) spell(id *syntax.Ident) string {
	if parameter, ok := l.keywords[id]; ok {
		return parameter
	}
	b, ok := id.Binding.(*resolve.Binding)
	if !ok {
		return id.Name // an attribute or a keyword
	}
	if _, seen := l.numbers[b.First]; !seen {
		l.numbers[b.First] = len(l.numbers)
	}
	return fmt.Sprint("local ", l.numbers[b.First])
}

func (l *locals) noteParameters(fn *resolve.Function) {
	for _, param := range fn.Params {
		if assignment, ok := param.(*syntax.BinaryExpr); ok {
			param = assignment.X
		}
		if id, ok := param.(*syntax.Ident); ok {
			l.parameters = append(l.parameters, id.Name)
		}
	}
}

// noteCall matches the keywords of a call with the parameters of its callee, which
// is nil if only running the call would tell.
func (l *locals) noteCall(call *syntax.CallExpr, callee starlark.Value) {
	fn, isFunction := callee.(*starlark.Function)
	if _, isMethod := call.Fn.(*syntax.DotExpr); isMethod || callee != nil && !isFunction {
		return // a built-in has no local names
	}
	for _, arg := range call.Args {
		switch arg := arg.(type) {
		case *syntax.UnaryExpr:
			l.byName = l.byName || arg.Op == syntax.STARSTAR
		case *syntax.BinaryExpr:
			if arg.Op != syntax.EQ {
				continue
			}
			keyword := arg.X.(*syntax.Ident)
			if !isFunction {
				l.byName = true
			} else if i := slices.Index(parameterNames(fn), keyword.Name); i >= 0 {
				l.keywords[keyword] = fmt.Sprint("parameter ", i)
			}
		}
	}
}

// byMeaning is told of each node of a digest by meaning. It reports whether it has
// written all that there is to write of the node.
func (g *digester) byMeaning(d definition, n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.DefStmt:
		g.locals.noteParameters(n.Function.(*resolve.Function))
	case *syntax.LambdaExpr:
		g.locals.noteParameters(n.Function.(*resolve.Function))
	case *syntax.CallExpr:
		var callee starlark.Value
		if id, ok := n.Fn.(*syntax.Ident); ok {
			callee = g.outside(d, id)
		}
		g.locals.noteCall(n, callee)
	}
	v := g.constant(d, n)
	if v != nil {
		g.write("value", v.String())
	}
	return v != nil
}

// constant returns the value of a literal, of a number or string from outside the
// function, or of arithmetic on such numbers. Otherwise it returns nil.
func (g *digester) constant(d definition, n syntax.Node) (v starlark.Value) {
	switch n := n.(type) {
	case *syntax.ParenExpr:
		return g.constant(d, n.X)
	case *syntax.Ident:
		v = g.outside(d, n)
	case *syntax.Literal:
		v = literalValue(n)
	case *syntax.UnaryExpr:
		if x := g.constant(d, n.X); isSmallNumber(x) && n.Op == syntax.MINUS {
			v, _ = starlark.Unary(n.Op, x) // any number has a negative
		}
	case *syntax.BinaryExpr:
		if !slices.Contains([]syntax.Token{syntax.PLUS, syntax.MINUS, syntax.STAR, syntax.SLASH, syntax.SLASHSLASH}, n.Op) {
			return nil
		}
		if y := g.constant(d, n.Y); isSmallNumber(y) {
			if x := g.constant(d, n.X); isSmallNumber(x) {
				v, _ = starlark.Binary(n.Op, x, y) // a division by zero is no constant
			}
		}
	}
	if _, isString := v.(starlark.String); isString || isSmallNumber(v) {
		return v
	}
	return nil
}

func literalValue(literal *syntax.Literal) starlark.Value {
	switch value := literal.Value.(type) {
	case int64:
		return starlark.MakeInt64(value)
	case float64:
		return starlark.Float(value)
	case string:
		if literal.Token == syntax.STRING {
			return starlark.String(value)
		}
	}
	return nil
}

func isSmallNumber(v starlark.Value) bool {
	if n, ok := v.(starlark.Int); ok {
		_, small := n.Int64()
		return small
	}
	_, isFloat := v.(starlark.Float)
	return isFloat
}
