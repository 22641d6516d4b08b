package format

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/lingo/lingo/starlark/internal/source"
)

// A comment has its place among the code in terms that layout does not alter.
type comment struct {
	text string
	line int
	// operands is how many names and literals come before it.
	operands int
	// Of the blocks that end between the statements around it, it is outside
	// some and inside the rest.
	outside, inside int
}

func verifyComments(file *source.File, before, after []comment) error {
	for i, c := range before {
		switch {
		case i >= len(after) || c.text != after[i].text || c.operands != after[i].operands:
			return file.Errorf(c.line, 1, "cannot format this without parting the comment %q from its code; put it on a line of its own, above the statement", c.text)
		// One count may change alone, as when "else: if" becomes "elif".
		case c.outside != after[i].outside && c.inside != after[i].inside:
			return file.Errorf(c.line, 1, "cannot format this without moving the comment %q to another block; put it above a statement in the block that it is about", c.text)
		}
	}
	return nil
}

// commentsOf returns the comments of a text, whose outline is o.
func commentsOf(text string, o outline) (all []comment) {
	text = "\n" + expandTabs(text)
	var (
		operands       = o.operandLines()
		blocks         = []int{0} // the indentation of each open block
		pending        []int      // that of each comment on its own line since the last statement
		line, brackets int
	)
	startStatement := func(indent int) {
		outer, continues := slices.BinarySearch(blocks, indent)
		ending := blocks[min(outer+1, len(blocks)):]
		for i, at := range pending {
			c := &all[len(all)-len(pending)+i]
			c.inside, _ = slices.BinarySearch(ending, at+1)
			c.outside = len(ending) - c.inside
		}
		if pending, blocks = nil, blocks[:len(blocks)-len(ending)]; !continues {
			blocks = append(blocks, indent)
		}
	}
	for _, span := range lexemes().FindAllStringIndex(text, -1) {
		lexeme, rest := text[span[0]:span[1]], text[span[1]:]
		line += strings.Count(lexeme, "\n")
		switch lexeme[0] {
		case '(', '[', '{':
			brackets++
		case ')', ']', '}':
			brackets--
		case '#':
			before, _ := slices.BinarySearch(operands, line+1)
			all = append(all, comment{text: strings.TrimSpace(lexeme), line: line, operands: before})
		case '\n':
			if brackets > 0 || rest == "" || rest[0] == '\n' {
				continue
			}
			if indent := len(lexeme) - 1; rest[0] == '#' {
				pending = append(pending, indent)
			} else {
				startStatement(indent)
			}
		}
	}
	startStatement(0)
	return all
}

// operandLines returns, sorted, the line of each name, literal and bare statement.
func (o outline) operandLines() (lines []int) {
	for _, e := range o {
		switch e.node.(type) {
		case *syntax.Ident, *syntax.Literal, *syntax.BranchStmt, *syntax.ReturnStmt:
			lines = append(lines, int(syntax.Start(e.node).Line))
		}
	}
	slices.Sort(lines)
	return lines
}
