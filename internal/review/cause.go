package review

import (
	"maps"
	"slices"

	"github.com/lingo/lingo/internal/codetree"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
)

// editsIn returns the edits to a file of the new side. Those to a file that does not compile are not known.
func (r *review) editsIn(oldName, name string) []codetree.Edit {
	return r.edits.get([2]string{oldName, name}, func() []codetree.Edit {
		if oldName == name && !r.before.differs(r.after, name) {
			return nil
		}
		after := r.after.tree(name)
		if after == nil {
			return nil
		}
		return codetree.Diff(r.before.tree(oldName), after)
	})
}

// editsBehind returns the edits to the files that the new side of a pair has read.
func (r *review) editsBehind(p pair) (all []codetree.Edit) {
	for _, source := range p.new.survey.Sources {
		oldName := source.Name
		if source.Name == p.new.name && p.old != nil {
			oldName = p.old.name
		}
		all = append(all, r.editsIn(oldName, source.Name)...)
	}
	return all
}

// editsRun returns those of them that the call ran.
func (r *review) editsRun(p pair) []codetree.Edit {
	return slices.DeleteFunc(r.editsBehind(p), func(e codetree.Edit) bool { return !p.ran(e) })
}

// ran reports whether the call ran an edit, on the side that has it.
func (p pair) ran(e codetree.Edit) bool {
	v, n := p.new, e.Node()
	if e.New == nil {
		v = p.old
	}
	return v != nil && slices.ContainsFunc(v.survey.Sources, func(s *starlark.Source) bool { return s.Name == n.File() && s.Ran(n.Line, n.Col) })
}

// A lead is an edit that a value may depend on, and the node at which it does.
type lead struct {
	codetree.Edit
	at *codetree.Node
}

// pos is in the new file, unless the line was removed.
func (l lead) pos() (pos params.Pos, removed bool) {
	if l.New != nil && slices.Contains(slices.Collect(l.at.Upward()), l.New) {
		return l.at.Pos(), false
	}
	if pos, removed = l.Pos(); removed {
		pos = l.at.Pos()
	}
	return pos, removed
}

// An editIndex finds the edits that touch some code.
type editIndex struct {
	of     map[*codetree.Node]codetree.Edit   // by their old and new nodes
	within map[*codetree.Node][]codetree.Edit // by those and all above them
}

func indexOf(edits []codetree.Edit) editIndex {
	index := editIndex{map[*codetree.Node]codetree.Edit{}, map[*codetree.Node][]codetree.Edit{}}
	for _, e := range edits {
		for _, side := range []*codetree.Node{e.Old, e.New} {
			for n := range side.Upward() {
				index.of[side], index.within[n] = e, append(index.within[n], e)
			}
		}
	}
	return index
}

// covering returns the edit that n is a part of, if any.
func (index editIndex) covering(n *codetree.Node) []lead {
	for above := range n.Upward() {
		if e, ok := index.of[above]; ok {
			return []lead{{e, n}}
		}
	}
	return nil
}

// touching returns the edits in the order of the code that they touch.
func (index editIndex) touching(code []*codetree.Node) (leads []lead) {
	for _, n := range code {
		covering := index.covering(n)
		if leads = append(leads, covering...); covering == nil {
			leads = append(leads, leadsOf(index.within[n])...)
		}
	}
	return leads
}

func leadsOf(edits []codetree.Edit) []lead {
	return each(edits, func(e codetree.Edit) lead { return lead{e, e.Node()} })
}

// blame finds the edited line behind each change, and returns the edits that this accounts for.
func (r *review) blame(changes []Change, p pair) []codetree.Edit {
	before, after := &r.before.forest, &r.after.forest
	edits := r.editsRun(p)
	index, used := indexOf(edits), map[codetree.Edit]bool{}
	// Values go first. The flow into a node or a list is wide, and takes in their edits too.
	for _, structural := range []bool{false, true} {
		for i := range changes {
			c := &changes[i]
			if c.structural != structural {
				continue
			}
			c.locate(after, p.new.variant == "" && len(p.new.args) == 0)
			if c.recoded {
				c.Lines = r.code.get([2]Value{c.Old, c.New}, func() []Line { return c.changedLines(before, after) })
			}
			sites := slices.Concat(index.covering(after.Site(c.setAt.Pos)), index.covering(before.Site(c.oldSetAt.Pos)))
			flow := index.touching(slices.Concat(after.Flow(c.setAt), before.Flow(c.oldSetAt)))
			cause, found := c.choose(sites, flow, used)
			if !found {
				callers := index.touching(slices.Concat(after.Callers(c.setAt), before.Callers(c.oldSetAt)))
				cause, found = c.choose(nil, slices.Concat(callers, leadsOf(edits), flow), used)
			}
			if !found && len(edits) > 0 {
				cause, found = slices.Concat(flow, leadsOf(edits))[0], true
			}
			if !found {
				continue
			}
			pos, removed := cause.pos()
			c.Cause, c.CauseRemoved, used[cause.Edit] = lineOf(pos), removed, true
			for _, l := range flow {
				// Other edits feed the value too, unless a lookup passed them over.
				if c.recoded || l.Old == nil || l.New == nil || !structural && !l.New.InTable() {
					used[l.Edit] = true
				}
			}
		}
	}
	return slices.Collect(maps.Keys(used))
}

// choose returns the likeliest cause: an edit of the very site that set the value, or
// one that spells the value, or else the nearest. That of a node or list is a fresh one.
func (c *Change) choose(sites, flow []lead, used map[codetree.Edit]bool) (lead, bool) {
	if len(sites) > 0 && !c.recoded {
		return sites[0], true
	}
	i := slices.IndexFunc(flow, func(l lead) bool { return l.New != nil && c.New.text != "" && l.New.Literal() == c.New.text })
	if i < 0 {
		i = slices.IndexFunc(flow, func(l lead) bool { return !c.structural || !used[l.Edit] })
	}
	if i < 0 {
		return lead{}, false
	}
	return flow[i], true
}

// locate blames a value that comes from a constant on the constant's line.
func (c *Change) locate(files *codetree.Forest, defaults bool) {
	if constant := files.Constant(c.setAt, defaults); constant != nil {
		c.SetAt, c.Origin = c.Origin, lineOf(constant.Pos())
	}
	c.Cause = c.Origin
}

// changedLines compares all the code that the two versions of a class use.
func (c *Change) changedLines(before, after *codetree.Forest) []Line {
	removed, added := codetree.Lines(codetree.DiffNodes(before.Flow(c.oldSetAt), after.Flow(c.setAt)))
	return slices.Concat(
		each(removed, func(pos params.Pos) Line { return Line{params.Removed, lineOf(pos), pos.Text} }),
		each(added, func(pos params.Pos) Line { return Line{params.Added, lineOf(pos), pos.Text} }),
	)
}
