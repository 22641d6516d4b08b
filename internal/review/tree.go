package review

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lingo/lingo/internal/gitrev"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// A Status is what became of an experiment.
type Status string

// The statuses, in the order in which a summary counts them.
const (
	Broken        Status = "broken"
	Changed       Status = "changed"
	Added         Status = "added"
	Removed       Status = "removed"
	Renamed       Status = "renamed" // with or without changes
	Fixed         Status = "fixed"
	AlreadyBroken Status = "already_broken" // fails as it did at the base
	unchanged     Status = "unchanged"
)

// A Report is what changed in the experiments of a tree.
type Report struct {
	Base        string  `json:"base"`
	Head        string  `json:"head,omitempty"` // empty for the work tree
	Experiments []Entry `json:"experiments"`    // sorted by file, without the unchanged
	Unchanged   int     `json:"unchanged"`

	narrowed bool // by paths
}

// An Entry is what became of one experiment.
type Entry struct {
	File    string `json:"file"`
	OldFile string `json:"old_file,omitempty"` // if it was renamed
	Status  Status `json:"status"`
	Error   string `json:"error,omitempty"`
	Reason  string `json:"reason,omitempty"` // why it counts as removed, if its file is still there
	Comparison
}

// Count returns how many experiments have a status.
func (r *Report) Count(status Status) int { return len(r.with(status)) }

// Differs reports whether anything changed.
func (r *Report) Differs() bool { return len(r.Experiments) > r.Count(AlreadyBroken) }

func (r *Report) with(statuses ...Status) []Entry {
	return slices.DeleteFunc(slices.Clone(r.Experiments), func(e Entry) bool { return !slices.Contains(statuses, e.Status) })
}

// Since compares the experiments under paths at the revision base with those at
// head. An empty head is the work tree, and no paths is the working directory.
// An experiment that fails is an entry of the report, and no error.
func Since(base, head string, paths []string) (_ *Report, err error) {
	report := &Report{Base: base, Head: head, Experiments: []Entry{}, narrowed: len(paths) > 0}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	dir := nearestFolder(filepath.Clean(paths[0]))
	before, after := newSnapshot(nil), newSnapshot(nil)
	if before.revision, err = gitrev.Open(dir, base); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, before.revision.Close()) }()
	if head != "" {
		if after.revision, err = gitrev.Open(dir, head); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, after.revision.Close()) }()
	}
	for _, path := range paths {
		was, errBefore := before.add(filepath.Clean(path))
		is, errAfter := after.add(filepath.Clean(path))
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return nil, err
		} else if !was && !is {
			return nil, fmt.Errorf("%s: no such file or folder in %s or in %s", path, base, report.headName())
		}
	}
	for _, e := range compareAll(before, after) {
		if e.Status == unchanged {
			report.Unchanged++
		} else {
			report.Experiments = append(report.Experiments, e)
		}
	}
	slices.SortFunc(report.Experiments, func(a, b Entry) int { return cmp.Compare(a.File, b.File) })
	return report, nil
}

// A pair is two versions of an experiment. One may be nil.
type pair struct{ old, new *version }

func compareAll(before, after *snapshot) []Entry {
	listed := maps.Clone(before.listed)
	maps.Copy(listed, after.listed)
	var (
		mu          sync.Mutex
		entries     []Entry
		gone, fresh []*version
	)
	record := func(p pair) {
		e := judge(p)
		mu.Lock()
		defer mu.Unlock()
		entries = append(entries, e)
	}
	inParallel(slices.Collect(maps.Keys(listed)), func(name string) {
		current, whyNot := after.open(name)
		p := pair{new: current}
		if p.new != nil && p.new.err == nil && before.listed[name] && before.agrees(after, p.new.Files) {
			p.old = p.new // evaluation depends on those files alone
		} else {
			p.old, _ = before.open(name)
		}
		if p.old != nil && p.new != nil {
			record(p)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if p.old != nil {
			p.old.fate = whyNot
			gone = append(gone, p.old)
		} else if p.new != nil {
			fresh = append(fresh, p.new)
		}
	})
	inParallel(matchRenames(gone, fresh, before, after), record)
	return entries
}

func inParallel[T any](items []T, do func(T)) {
	var (
		workers sync.WaitGroup
		taken   atomic.Int64
	)
	for range goruntime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= int64(len(items)); n = taken.Add(1) {
				do(items[n-1])
			}
		})
	}
	workers.Wait()
}

func judge(p pair) (e Entry) {
	e = Entry{File: filepath.ToSlash(cmp.Or(p.new, p.old).name), Comparison: Comparison{Changes: []Change{}}}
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
	if e.Status, err = e.compare(p); err != nil {
		e.Error = err.Error()
	}
	if e.Status == Removed {
		e.Reason = p.old.fate
	} else if e.OldFile != "" && (e.Status == Changed || e.Status == unchanged || e.Status == AlreadyBroken) {
		e.Status = Renamed
	}
	return e
}

// compare fills in c as far as the versions allow. The error is the new version's.
func (c *Comparison) compare(p pair) (Status, error) {
	switch {
	case p.new == nil:
		return Removed, nil
	case p.old == p.new:
		return unchanged, nil
	case p.new.err != nil && p.old != nil && sameMistake(p.old.err, p.new.err):
		return AlreadyBroken, p.new.err
	case p.new.err != nil:
		return Broken, p.new.err
	}
	var (
		before     *runtime.Description
		errBefore  error
		vocabulary vocabularyChange
	)
	if p.old != nil && p.old.err == nil {
		// Both sides are in one tree, so from another folder a name means another file.
		old := p.old.seenFrom(filepath.Dir(p.new.name))
		if c.Changes = changes(old, p.new.Experiment); len(c.Changes) == 0 {
			return unchanged, nil
		}
		before, errBefore = p.old.Describe()
		vocabulary = compareVocabularies(old, p.new.Experiment)
	}
	after, err := p.new.Describe()
	c.Effect = effect(before, after, vocabulary)
	switch {
	case err != nil && sameMistake(errBefore, err):
		return Changed, err
	case err != nil:
		return Broken, err
	case p.old == nil:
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
