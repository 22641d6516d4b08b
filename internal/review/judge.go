package review

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// judge returns the entry for two versions of one call.
func (r *review) judge(p pair, newlyListed bool) (e Entry) {
	v := cmp.Or(p.new, p.old)
	e = Entry{File: filepath.ToSlash(v.name), Variant: v.variant, Comparison: Comparison{Changes: []Change{}}}
	if p.old != nil && p.new != nil && p.old.name != p.new.name {
		e.OldFile = filepath.ToSlash(p.old.name)
	}
	defer func() {
		// A fault in one model's classes must not hide the report on the others.
		if fault := recover(); fault != nil {
			e.Status, e.Error = Broken, fmt.Sprintf("internal error: %v", fault)
		}
	}()
	var err error
	if e.Status, err = r.compare(&e, p); e.Status == unchanged && newlyListed {
		e.OldFile = ""
		e.Status, err = r.compare(&e, pair{new: p.new})
	}
	if err != nil {
		e.Error = err.Error()
	}
	if e.OldFile != "" && (e.Status == Changed || e.Status == unchanged || e.Status == AlreadyBroken) {
		e.Status = Renamed
	}
	return e
}

// compare fills in e as far as the versions allow. The error is the new version's.
func (r *review) compare(e *Entry, p pair) (Status, error) {
	switch {
	case p.new == nil:
		return Removed, nil
	case p.new.err != nil && p.old != nil && (p.old == p.new || sameMistake(p.old.err, p.new.err)):
		return AlreadyBroken, p.new.err
	case p.new.err != nil:
		e.explains = r.editsRun(p) // any of them may be why
		return Broken, p.new.err
	case p.old == p.new:
		return unchanged, nil
	}
	var (
		before    *runtime.Description
		errBefore error
		old       *runtime.Experiment
	)
	if p.old != nil && p.old.err == nil {
		// Both sides are in one tree, so from another folder a name means another file.
		old = p.old.seenFrom(filepath.Dir(p.new.name))
		e.Changes = changes(old, p.new.Experiment)
		// Another name for the same data is no change, but it does name another run.
		if len(e.Changes) == 0 && (e.OldFile == "" || p.new.ProspectOf(p.old.Experiment).TrainFinds) {
			return unchanged, nil
		}
		e.explains = r.blame(e.Changes, p)
		before, errBefore = p.old.Describe()
	}
	after, err := p.new.Describe()
	if before != nil && after != nil {
		e.Effect = effect(before, after, compareVocabularies(old, p.new.Experiment), p.new.ProspectOf(p.old.Experiment))
		e.Effect.swept = len(p.new.survey.Variants) > 0
	}
	switch {
	case err != nil && sameMistake(errBefore, err):
		return Changed, err
	case err != nil:
		return Broken, err
	case p.old == nil:
		e.Size = sizeOf(after)
		return Added, nil
	case before == nil:
		return Fixed, nil
	}
	return Changed, nil
}

// sameMistake disregards positions, which move with any edit.
func sameMistake(a, b error) bool {
	x, okX := errors.AsType[*params.Error](a)
	y, okY := errors.AsType[*params.Error](b)
	return okX && okY && x.Path == y.Path && x.Msg == y.Msg && x.Origin.Pos.Text == y.Origin.Pos.Text
}
