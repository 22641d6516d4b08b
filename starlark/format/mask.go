package format

import (
	"fmt"
	"strings"

	"go.starlark.net/syntax"
)

// maskBytes puts names in the place of bytes literals, which the printer's
// parser does not know. The replacer brings them back.
func maskBytes(text string) (string, *strings.Replacer) {
	prefix := unusedName(text, "bytes_")
	var pairs []string
	text = lexemes().ReplaceAllStringFunc(text, func(lexeme string) string {
		if lexeme[0] != 'b' && lexeme[0] != 'r' {
			return lexeme
		}
		name, quote := fmt.Sprintf("%s%d_", prefix, len(pairs)), strings.IndexAny(lexeme, `"'`)
		pairs = append(pairs, name, lexeme[:quote]+doubleQuoted(lexeme[quote:]))
		return name + " "
	})
	return text, strings.NewReplacer(pairs...)
}

// maskConditionals puts a chain of "or" in the place of the keywords of each conditional that follows a comma
// of a tuple without parentheses, where the printer's parser takes none. The replacer brings them back.
func maskConditionals(text string, o outline) (string, *strings.Replacer) {
	name := unusedName(text, "keyword_")
	mask := func(keyword string) string { return " or " + name + keyword + " or " }
	keywords := map[[2]int32]string{} // by line and column
	for _, e := range o {
		for _, item := range laterItems(e.node) {
			for c, ok := item.(*syntax.CondExpr); ok; c, ok = c.False.(*syntax.CondExpr) {
				keywords[[2]int32{c.If.Line, c.If.Col}], keywords[[2]int32{c.ElsePos.Line, c.ElsePos.Col}] = "if", "else"
			}
		}
	}
	var out strings.Builder
	line, column, done := int32(1), int32(1), 0
	for at, r := range text {
		if keyword, ok := keywords[[2]int32{line, column}]; ok {
			out.WriteString(text[done:at] + mask(keyword))
			done = at + len(keyword)
		}
		if column++; r == '\n' {
			line, column = line+1, 1
		}
	}
	return out.String() + text[done:], strings.NewReplacer(mask("if"), " if ", mask("else"), " else ")
}

// laterItems returns all but the first item of the tuple without parentheses that a node has, if any.
func laterItems(n syntax.Node) []syntax.Expr {
	var x syntax.Expr
	switch n := n.(type) {
	case *syntax.AssignStmt:
		x = n.RHS
	case *syntax.ReturnStmt:
		x = n.Result
	case *syntax.ExprStmt:
		x = n.X
	case *syntax.ForStmt:
		x = n.X
	case *syntax.IndexExpr:
		x = n.Y
	}
	if tuple, ok := x.(*syntax.TupleExpr); ok && len(tuple.List) > 0 {
		return tuple.List[1:]
	}
	return nil
}

// unusedName lengthens a name until the text does not have it.
func unusedName(text, name string) string {
	for strings.Contains(text, name) {
		name += "x"
	}
	return name
}
