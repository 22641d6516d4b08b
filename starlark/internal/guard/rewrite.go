package guard

import (
	"fmt"
	"math/big"

	"go.starlark.net/syntax"
)

// maxTreeDepth protects the resolver's and compiler's stacks. The parser limits
// brackets, but not chains such as 1 + 1 + 1.
const maxTreeDepth = 2000

// Rewrite changes a parsed file so that its costly steps call [Builtins], at the
// positions that they had. It shows visit each expression first. Its error is a
// syntax.Error.
func Rewrite(f *syntax.File, visit func(syntax.Expr)) error {
	r := rewriter{visit: visit}
	r.stmts(f.Stmts)
	return r.err
}

type rewriter struct {
	visit func(syntax.Expr)
	depth int
	err   error
}

// enter reports whether to go n levels deeper. If so, the caller must undo it.
func (r *rewriter) enter(node syntax.Node, n int) bool {
	if r.err == nil && r.depth+n > maxTreeDepth {
		r.err = syntax.Error{Pos: position(node), Msg: fmt.Sprintf("this has more than the limit of %d nested or chained parts", maxTreeDepth)}
	}
	if r.err != nil {
		return false
	}
	r.depth += n
	return true
}

// position avoids Span, which recurses, on the nodes that can form a chain.
func position(node syntax.Node) syntax.Position {
	switch node := node.(type) {
	case *syntax.BinaryExpr:
		return node.OpPos
	case *syntax.CallExpr:
		return node.Lparen
	case *syntax.DotExpr:
		return node.Dot
	case *syntax.IndexExpr:
		return node.Lbrack
	case *syntax.SliceExpr:
		return node.Lbrack
	case *syntax.IfStmt:
		return node.If
	}
	return syntax.Start(node)
}

func callAt(pos syntax.Position, name string, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: pos, Name: name}, Lparen: pos, Args: args, Rparen: pos}
}

func (r *rewriter) stmts(stmts []syntax.Stmt) {
	for _, s := range stmts {
		if r.enter(s, 1) {
			r.stmt(s)
			r.depth--
		}
	}
}

func (r *rewriter) stmt(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.AssignStmt:
		r.target(s.LHS)
		s.RHS = r.expr(s.RHS)
		if s.Op != syntax.EQ {
			s.RHS = callAt(s.OpPos, updateName(s.Op-syntax.PLUS_EQ+syntax.PLUS), s.RHS)
			s.Op = syntax.CIRCUMFLEX_EQ
		}
	case *syntax.DefStmt:
		r.stmts(s.Body)
		if keep := r.params(s.Params); keep != nil {
			s.Body = append([]syntax.Stmt{&syntax.ExprStmt{X: keep}}, s.Body...)
		}
	case *syntax.ExprStmt:
		s.X = r.expr(s.X)
	case *syntax.IfStmt:
		s.Cond = r.expr(s.Cond)
		r.stmts(s.True)
		r.stmts(s.False)
	case *syntax.ForStmt:
		r.target(s.Vars)
		s.X = r.expr(s.X)
		r.stmts(s.Body)
	case *syntax.WhileStmt:
		s.Cond = r.expr(s.Cond)
		r.stmts(s.Body)
	case *syntax.ReturnStmt:
		s.Result = r.expr(s.Result)
	}
}

// params rewrites a function's defaults. If the function has **kwargs, it
// returns an expression that pays for that dict.
func (r *rewriter) params(params []syntax.Expr) (keep syntax.Expr) {
	for _, param := range params {
		switch param := param.(type) {
		case *syntax.BinaryExpr:
			param.Y = r.expr(param.Y)
		case *syntax.UnaryExpr:
			if name, ok := param.X.(*syntax.Ident); ok && param.Op == syntax.STARSTAR {
				keep = callAt(param.OpPos, keepName, &syntax.Ident{NamePos: name.NamePos, Name: name.Name})
			}
		}
	}
	return keep
}

func (r *rewriter) target(e syntax.Expr) {
	switch e := e.(type) {
	case *syntax.DotExpr:
		e.X, e.Dot = r.expr(e.X), e.Name.NamePos // so that an assignment is located at the name
	case *syntax.IndexExpr:
		e.X, e.Y = r.expr(e.X), r.key(e.Lbrack, e.Y)
	case *syntax.ParenExpr:
		r.target(e.X)
	case *syntax.ListExpr:
		for _, item := range e.List {
			r.target(item)
		}
	case *syntax.TupleExpr:
		for _, item := range e.List {
			r.target(item)
		}
	default:
		r.expr(e) // a name, or else not assignable; its depth matters all the same
	}
}

// key rewrites an expression that may be hashed.
func (r *rewriter) key(pos syntax.Position, e syntax.Expr) syntax.Expr {
	if _, ok := e.(*syntax.Literal); ok {
		return r.expr(e)
	}
	return callAt(pos, keyName, r.expr(e))
}

func (r *rewriter) exprs(list []syntax.Expr) {
	for i, e := range list {
		list[i] = r.expr(e)
	}
}

func (r *rewriter) expr(e syntax.Expr) syntax.Expr {
	if e == nil || !r.enter(e, 1) {
		return e
	}
	defer func() { r.depth-- }()
	r.visit(e)
	switch e := e.(type) {
	case *syntax.Literal:
		if n, ok := e.Value.(*big.Int); ok && n.BitLen() > maxIntBits {
			r.err = syntax.Error{Pos: e.TokenPos, Msg: errBigInt.Error()}
		}
	case *syntax.BinaryExpr:
		e.X, e.Y = r.expr(e.X), r.expr(e.Y)
		if e.Op != syntax.AND && e.Op != syntax.OR {
			return callAt(e.OpPos, operatorName(e.Op), e.X, e.Y)
		}
	case *syntax.UnaryExpr:
		e.X = r.expr(e.X)
	case *syntax.ParenExpr:
		e.X = r.expr(e.X)
	case *syntax.CondExpr:
		e.Cond, e.True, e.False = r.expr(e.Cond), r.expr(e.True), r.expr(e.False)
	case *syntax.DotExpr:
		name := &syntax.Literal{Token: syntax.STRING, TokenPos: e.Name.NamePos, Value: e.Name.Name}
		return callAt(e.Name.NamePos, attrName, r.expr(e.X), name)
	case *syntax.IndexExpr:
		r.target(e)
	case *syntax.SliceExpr:
		e.X, e.Lo, e.Hi, e.Step = r.expr(e.X), r.expr(e.Lo), r.expr(e.Hi), r.expr(e.Step)
		return callAt(e.Lbrack, keepName, e)
	case *syntax.ListExpr:
		r.exprs(e.List)
	case *syntax.TupleExpr:
		r.exprs(e.List)
	case *syntax.DictExpr:
		r.exprs(e.List)
		return callAt(e.Lbrace, keepName, e)
	case *syntax.DictEntry:
		e.Key, e.Value = r.key(e.Colon, e.Key), r.expr(e.Value)
	case *syntax.Comprehension:
		r.comprehension(e)
		return callAt(e.Lbrack, keepName, e)
	case *syntax.CallExpr:
		r.call(e)
	case *syntax.LambdaExpr:
		e.Body = r.expr(e.Body)
		if keep := r.params(e.Params); keep != nil {
			second := &syntax.Literal{Token: syntax.INT, TokenPos: e.Lambda, Value: int64(1)}
			e.Body = &syntax.IndexExpr{X: &syntax.TupleExpr{List: []syntax.Expr{keep, e.Body}}, Lbrack: e.Lambda, Y: second, Rbrack: e.Lambda}
		}
	}
	return e
}

func (r *rewriter) comprehension(e *syntax.Comprehension) {
	if !r.enter(e, len(e.Clauses)) {
		return
	}
	for _, clause := range e.Clauses {
		switch clause := clause.(type) {
		case *syntax.ForClause:
			r.target(clause.Vars)
			clause.X = r.expr(clause.X)
		case *syntax.IfClause:
			clause.Cond = r.expr(clause.Cond)
		}
	}
	e.Body = r.expr(e.Body)
	r.depth -= len(e.Clauses)
}

func (r *rewriter) call(e *syntax.CallExpr) {
	e.Fn = r.expr(e.Fn)
	for i, arg := range e.Args {
		if keyword, ok := arg.(*syntax.BinaryExpr); ok && keyword.Op == syntax.EQ {
			keyword.Y = r.expr(keyword.Y)
		} else if spread, ok := arg.(*syntax.UnaryExpr); ok && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
			spread.X = callAt(spread.OpPos, spreadName, r.expr(spread.X))
		} else {
			e.Args[i] = r.expr(arg)
		}
	}
}
