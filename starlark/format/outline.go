package format

import (
	"fmt"

	"go.starlark.net/syntax"

	"github.com/lingo/lingo/starlark/internal/source"
)

// maxDepth keeps the printer, which recurses, within its stack.
const maxDepth = 2000

// An outline is a syntax tree without its layout, quoting and parentheses. It
// lists each node before those within it.
type outline []entry

type entry struct {
	node  syntax.Node
	depth int
	label string
}

func outlineOf(file *source.File, tree *syntax.File) (outline, error) {
	var (
		entries outline
		depths  = []int{0} // of the children of each open node
		tooDeep bool
	)
	syntax.Walk(tree, func(n syntax.Node) bool {
		if n == nil {
			depths = depths[:len(depths)-1]
			return true
		}
		if tooDeep = tooDeep || len(depths) > maxDepth; tooDeep {
			return false
		}
		depth := depths[len(depths)-1]
		if _, isParen := n.(*syntax.ParenExpr); !isParen {
			entries = append(entries, entry{n, depth, label(n)})
			depth++
		}
		depths = append(depths, depth)
		return true
	})
	if tooDeep {
		return nil, file.Errorf(0, 0, "cannot format an expression more than %d levels deep; split it up", maxDepth)
	}
	return entries, nil
}

// label spells all of a node that its children do not show.
func label(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Ident:
		return "name " + n.Name
	case *syntax.Literal:
		return fmt.Sprint(n.Token, " ", n.Value)
	case *syntax.UnaryExpr:
		return fmt.Sprint("unary ", n.Op)
	case *syntax.BinaryExpr:
		return fmt.Sprint("binary ", n.Op)
	case *syntax.AssignStmt:
		return fmt.Sprint("assign ", n.Op)
	case *syntax.BranchStmt:
		return fmt.Sprint("branch ", n.Token)
	case *syntax.IfStmt:
		return fmt.Sprint("if ", len(n.True))
	case *syntax.SliceExpr:
		return fmt.Sprint("slice ", n.Lo != nil, n.Hi != nil, n.Step != nil)
	case *syntax.Comprehension:
		return fmt.Sprint("comprehension ", n.Curly)
	}
	return fmt.Sprintf("%T", n)
}

// firstDifference returns where o and other first part, as a position in o.
func (o outline) firstDifference(other outline) (pos syntax.Position, differs bool) {
	for i, e := range o {
		if i == len(other) || e.depth != other[i].depth || e.label != other[i].label {
			return syntax.Start(e.node), true
		}
	}
	return pos, len(other) > len(o)
}
