package starlark

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lingo/lingo/params"
)

// copies tracks changes to values that had already been copied, since their
// author may have expected the copy to follow.
type copies struct {
	copiedAt map[params.Value]params.Pos
	late     map[params.Pos]lateChange
}

type lateChange struct {
	origin   params.Origin
	copiedAt params.Pos
	class    string
}

// noteChange is told of each change to v.
func (c *copies) noteChange(v params.Value, o params.Origin) {
	class := ""
	for ; v != nil && o.Flag == ""; v = params.Parent(v) {
		if p, ok := v.(*params.Params); ok && class == "" {
			class = p.Class().Name
		}
		if pos, ok := c.copiedAt[v]; ok {
			c.late[o.Pos] = lateChange{o, pos, cmp.Or(class, "value")}
			return
		}
	}
}

// lostChanges warns of the late changes that left no trace in the experiment.
func (c *copies) lostChanges(root *params.Params) params.Errors {
	if len(c.late) == 0 {
		return nil
	}
	for p := range root.Nodes() {
		for o := range p.Origins() {
			delete(c.late, o.Pos)
		}
	}
	var warnings params.Errors
	for _, change := range c.late {
		warnings = append(warnings, &params.Error{Origin: change.origin, Warning: true, Msg: fmt.Sprintf(
			"this change never reaches the experiment: the %s was already copied, at %s; make the change before that, or make it to the copy",
			change.class, change.copiedAt)})
	}
	slices.SortFunc(warnings, func(a, b *params.Error) int {
		x, y := a.Origin.Pos, b.Origin.Pos
		return cmp.Or(cmp.Compare(x.File, y.File), cmp.Compare(x.Line, y.Line), cmp.Compare(x.Col, y.Col))
	})
	return warnings
}
