package review

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/codetree"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
)

const experimentName = "experiment"

// coverage is what the calls that were compared say about the edits.
type coverage struct {
	ranBefore, ranAfter map[string][]*starlark.Source // each call's, by the file's name
	explained           map[codetree.Edit]bool        // an entry of some subject shows what they do
	unrun               map[codetree.Edit]bool        // they are listed, as no call ran them
	failing             map[string]bool               // the files in which an error is reported
	reach               memo[*subject, map[*codetree.Node]bool]
}

func newCoverage() coverage {
	return coverage{
		ranBefore: map[string][]*starlark.Source{}, ranAfter: map[string][]*starlark.Source{},
		explained: map[codetree.Edit]bool{}, unrun: map[codetree.Edit]bool{}, failing: map[string]bool{},
	}
}

// A gap is an edited line whose effect no experiment shows. Its Line is 0 for a whole submodule.
type gap struct {
	params.Pos
	removed bool // only the old side has the line
	advice  string
}

// code spells the line for a reader.
func (g gap) code() string {
	if g.removed {
		return removedMark + " " + strings.TrimSpace(g.Text)
	}
	return strings.TrimSpace(g.Text)
}

// noteCall notes what ran in one call, whose entry is e.
func (c *coverage) noteCall(s *subject, p pair, e Entry) {
	if p.new != nil {
		s.evaluated = true
	}
	s.explained = append(s.explained, e.explains...)
	for _, edit := range e.explains {
		c.explained[edit] = true
	}
	if p.new != nil && p.new.err != nil && e.Status != Broken {
		return // it failed before too, and so shows nothing
	}
	if e.Variant == "" && slices.Contains([]Status{Added, Removed, Broken, Fixed}, e.Status) {
		s.reported = true
	}
	if p.new != nil {
		if err, ok := errors.AsType[*params.Error](p.new.err); ok {
			c.failing[err.Origin.Pos.File] = true
		}
	}
	noteRun(c.ranBefore, p.old)
	noteRun(c.ranAfter, p.new)
}

func noteRun(ran map[string][]*starlark.Source, v *version) {
	if v != nil {
		for _, source := range v.survey.Sources {
			ran[source.Name] = append(ran[source.Name], source)
		}
	}
}

// cover lists the edits that the report would otherwise pass over in silence.
func (r *review) cover() {
	slices.SortFunc(r.subjects, func(a, b *subject) int { return cmp.Compare(cmp.Or(a.new, a.old).name, cmp.Or(b.new, b.old).name) })
	r.coverUnrun()
	inParallel(r.subjects, r.coverOtherCalls)
	slices.SortStableFunc(r.report.gaps, func(a, b gap) int { return cmp.Compare(a.advice, b.advice) })
	// A file may have several names, and a line several edits.
	seen := map[gap]bool{}
	r.report.gaps = slices.DeleteFunc(r.report.gaps, func(g gap) bool {
		line := gap{Pos: params.Pos{File: realName(g.File), Line: g.Line}, removed: g.removed}
		defer func() { seen[line] = true }()
		return seen[line]
	})
	unread := maps.Clone(r.before.unread)
	maps.Copy(unread, r.after.unread)
	for name := range unread {
		const reason = "this submodule is not checked out; run `git submodule update --init --recursive`"
		if r.before.unread[name] == r.after.unread[name] {
			r.report.Skipped = append(r.report.Skipped, Skip{filepath.ToSlash(name), reason})
		} else {
			r.report.gaps = append(r.report.gaps, gap{Pos: params.Pos{File: name}, advice: reason})
		}
	}
}

// realName follows the symbolic links on the disk, if it has the file.
func realName(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	return absolute(name)
}

// coverUnrun lists the edited code that no call ran.
func (r *review) coverUnrun() {
	oldNames := map[string]string{} // of every file that the new side lists or loads
	for name := range r.after.listed {
		oldNames[name] = name
	}
	for name := range r.ranAfter {
		oldNames[name] = name
	}
	for _, s := range r.subjects {
		if s.new != nil {
			for _, source := range s.new.survey.Sources {
				oldNames[source.Name] = cmp.Or(oldNames[source.Name], source.Name)
			}
		}
		if s.old != nil && s.new != nil {
			oldNames[s.new.name] = s.old.name
		}
	}
	var edits []codetree.Edit
	aliases := map[string][]string{} // the names of the edited files, by their real ones
	for name, oldName := range oldNames {
		if found := r.editsIn(oldName, name); len(found) > 0 && !r.failing[name] {
			edits, aliases[realName(name)] = append(edits, found...), append(aliases[realName(name)], name)
		}
	}
	moved := r.removedCode(edits)
	for _, e := range edits {
		top, ran := e.Node(), r.ranAfter
		if e.New == nil {
			ran = r.ranBefore
		}
		var sources []*starlark.Source
		for _, name := range append(aliases[realName(top.File())], top.File()) {
			sources = append(sources, ran[name]...)
		}
		code := slices.Collect(top.All())
		if e.New == nil || e.Old == nil && moved[top.Hash()] {
			code = code[:1] // what was only removed or moved has run if it was reached
		}
		listed := map[int]bool{}
		for _, n := range code {
			if !n.IsBlock() && !listed[n.Line] && !slices.ContainsFunc(sources, func(s *starlark.Source) bool { return s.Ran(n.Line, n.Col) }) {
				r.addGap(lead{e, n}, "no experiment ran it; "+r.adviceOn(n))
				r.unrun[e], listed[n.Line] = true, true
			}
		}
	}
}

// removedCode returns the hashes of what the edits remove, and of the statements of deleted files.
func (r *review) removedCode(edits []codetree.Edit) map[uint64]bool {
	removed := map[uint64]bool{}
	for name := range r.before.listed {
		if !r.after.listed[name] {
			edits = append(slices.Clip(edits), codetree.Diff(r.before.forest.Tree(name), nil)...)
		}
	}
	for _, e := range edits {
		if e.New == nil {
			removed[e.Old.Hash()] = true
		}
	}
	return removed
}

func (r *review) addGap(l lead, advice string) {
	pos, removed := l.pos()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.gaps = append(r.report.gaps, gap{pos, removed, advice})
}

// adviceOn says what would run n.
func (r *review) adviceOn(n *codetree.Node) string {
	for _, s := range r.subjects {
		loads := s.new != nil && slices.ContainsFunc(s.new.survey.Sources, func(source *starlark.Source) bool { return source.Name == n.File() })
		if loads && s.new.takesArguments() && r.reaches(s, n) {
			return s.advice(n)
		}
	}
	return "add one that does"
}

// advice suggests variants of the subject that reach n.
func (s *subject) advice(n *codetree.Node) string {
	needed := map[string]string{}
	maps.Insert(needed, n.Conditions())
	var guessed, others []string
	for _, p := range s.new.survey.Parameters {
		others = append(others, p.Name+" = [...]")
		if needed[p.Name] != "" || p.Value == "" {
			guessed = append(guessed, fmt.Sprintf("%s = [%s]", p.Name, cmp.Or(needed[p.Name], "...")))
		}
	}
	if len(guessed) == 0 {
		guessed = others
	}
	call, file := "grid("+cmp.Or(strings.Join(guessed, ", "), "...")+")", filepath.ToSlash(s.new.name)
	if len(s.new.survey.Variants) > 0 {
		return fmt.Sprintf("add `%s` to the variants in %s", call, file)
	}
	return fmt.Sprintf("add `variants = %s` to %s", call, file)
}

// reaches reports whether the subject's experiment may use n, on either side.
func (r *review) reaches(s *subject, n *codetree.Node) bool {
	reach := r.reach.get(s, func() map[*codetree.Node]bool {
		code := map[*codetree.Node]bool{}
		for _, v := range []*version{s.old, s.new} {
			if v != nil {
				for _, n := range v.side.forest.Reach(v.name, experimentName) {
					code[n] = true
				}
			}
		}
		return code
	})
	return slices.ContainsFunc(slices.Collect(n.Upward()), func(above *codetree.Node) bool { return reach[above] })
}

// coverOtherCalls is for the calls of an experiment that were not made. An edit that ran
// to no effect may have one in those: it may be to a table's other entry, or to a condition.
func (r *review) coverOtherCalls(s *subject) {
	if s.old == s.new || s.reported || !s.old.takesArguments() && !s.new.takesArguments() {
		return
	}
	if s.new == nil { // a template
		r.skip(s.old, "this template was removed")
		return
	}
	edits := r.editsBehind(s.pair)
	pending := slices.DeleteFunc(slices.Clone(edits), func(e codetree.Edit) bool {
		// What an edit does to another experiment says nothing of this one, but a template is named anyway.
		return slices.Contains(s.explained, e) || !s.evaluated && r.explained[e] || r.unrun[e] || r.failing[e.Node().File()]
	})
	moved := s.old != nil && filepath.Dir(s.old.name) != filepath.Dir(s.new.name)
	if s.evaluated && len(pending) == 0 && !moved || s.old != nil && sameMeaning(s.old, s.new) {
		return
	}
	if !s.evaluated {
		r.skip(s.new, "it is a template; "+s.advice(nil))
	}
	if s.old == nil {
		return
	}
	if def := r.after.forest.Definition(s.new.name, experimentName); moved && def != nil {
		r.addGap(lead{codetree.Edit{New: def}, def}, "from its new folder, a relative name may mean another file with other arguments; "+s.advice(nil))
	}
	reached := func(e codetree.Edit) bool { return r.reaches(s, e.Node()) }
	if slices.ContainsFunc(edits, reached) { // or else the way to them is one that Reach does not know
		pending = slices.DeleteFunc(pending, func(e codetree.Edit) bool { return !reached(e) })
	}
	for _, e := range pending {
		r.addGap(lead{e, e.Node()}, "with other arguments it may have an effect; "+s.advice(e.Node()))
	}
}

func (r *review) skip(v *version, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Skipped = append(r.report.Skipped, Skip{filepath.ToSlash(v.name), reason})
}

// sameMeaning reports whether two experiment functions are sure to agree on every call.
func sameMeaning(a, b *version) bool {
	x, errX := starlark.Meaning(a.name, starlark.Options{ReadFile: a.side.read})
	y, errY := starlark.Meaning(b.name, starlark.Options{ReadFile: b.side.read})
	return errX == nil && errY == nil && x == y
}
