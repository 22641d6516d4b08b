package review

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lingo/lingo/internal/codetree"
	"github.com/lingo/lingo/internal/gitrev"
	"github.com/lingo/lingo/starlark"
)

// Options say what [Since] compares.
type Options struct {
	// Base is a revision. A... or A...B stands for where A and the new side parted.
	Base  string
	Head  string   // a revision, or "" for the work tree
	Paths []string // none means the working directory
	Args  []string // each "name=value", for both sides of the experiments that take it
}

// A review is a comparison of two snapshots that is under way.
type review struct {
	before, after *snapshot
	edits         memo[[2]string, []codetree.Edit] // by the old and new name of a file
	code          memo[[2]Value, []Line]           // by the old and new version of a class

	mu       sync.Mutex
	report   *Report
	subjects []*subject
	coverage
}

// Since compares the experiments of two revisions. One that fails is an entry of the report, and no error.
func Since(opts Options) (_ *Report, err error) {
	r := &review{coverage: newCoverage(), report: &Report{
		Base: opts.Base, Head: opts.Head, narrowed: len(opts.Paths) > 0,
		Experiments: []Entry{}, Uncovered: []string{}, Advice: map[string]string{}, Skipped: []Skip{},
	}}
	if len(opts.Paths) == 0 {
		opts.Paths = []string{"."}
	}
	base, head, err := r.openRevisions(nearestFolder(filepath.Clean(opts.Paths[0])))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, base.Close(), head.Close()) }()
	r.before, r.after = newSnapshot(base, false, opts.Args), newSnapshot(head, r.report.Head == "", opts.Args)
	for _, path := range opts.Paths {
		was, errBefore := r.before.add(filepath.Clean(path))
		is, errAfter := r.after.add(filepath.Clean(path))
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return nil, err
		} else if !was && !is {
			return nil, fmt.Errorf("%s: no such file or folder in %s or in %s", path, opts.Base, r.report.headName())
		}
	}
	r.compareAll()
	if err := cmp.Or(r.before.missing.Load(), r.after.missing.Load()); err != nil {
		return nil, *err
	}
	for _, text := range opts.Args {
		if _, taken := r.after.taken.Load(text); !taken && r.report.Count(Broken) == 0 {
			return nil, fmt.Errorf("--arg %s: no experiment under the paths has that argument", text)
		}
	}
	r.cover()
	r.report.finish()
	return r.report, nil
}

// openRevisions opens the report's two sides. For the work tree, head is what git keeps off the disk.
func (r *review) openRevisions(dir string) (base, head *gitrev.Revision, err error) {
	rev := r.report.Base
	if from, to, ok := strings.Cut(rev, "..."); ok {
		if to != "" && r.report.Head != "" {
			return nil, nil, fmt.Errorf("%s names the new side, and so does --head; leave one out", rev)
		}
		r.report.Head = cmp.Or(to, r.report.Head)
		if rev, err = gitrev.MergeBase(dir, cmp.Or(from, "HEAD"), cmp.Or(r.report.Head, "HEAD")); err != nil {
			return nil, nil, err
		}
	}
	if base, err = gitrev.Open(dir, rev); err != nil {
		return nil, nil, err
	}
	if r.report.Head == "" {
		head, err = base.OffDisk()
	} else {
		head, err = gitrev.Open(dir, r.report.Head)
	}
	return base, head, err // neither has started a process yet
}

// A pair is two versions of an experiment. One may be nil.
type pair struct{ old, new *version }

// A subject is a file that defines experiment on either side, as it is without a variant.
type subject struct {
	pair
	fate string // why its file, which is still there, is an experiment no more
	// reported means that it is added, removed or broken, which covers whatever ran in it.
	reported  bool
	evaluated bool            // some call of the new side, that is
	explained []codetree.Edit // the edits whose effect its entries show
}

func (r *review) compareAll() {
	listed := maps.Clone(r.before.listed)
	maps.Copy(listed, r.after.listed)
	var (
		gone, fresh []*version
		fates       = map[*version]string{}
		variants    []func()
	)
	start := func(s *subject) {
		r.record(s, s.pair, false)
		more := r.variantsOf(s)
		for _, v := range []*version{s.old, s.new} {
			if v != nil {
				v.Experiment = nil // only its survey is of any more use
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.subjects, variants = append(r.subjects, s), append(variants, more...)
	}
	inParallel(slices.Collect(maps.Keys(listed)), func(name string) {
		p := r.open(name)
		var fate string
		if p.new != nil && p.new.isLibrary() {
			p.new, fate = nil, "it no longer defines experiment"
		}
		if p.old != nil && p.old.isLibrary() {
			p.old = nil
		}
		if p.old != nil && p.new != nil {
			start(&subject{pair: p})
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if p.old != nil {
			gone, fates[p.old] = append(gone, p.old), fate
		} else if p.new != nil {
			fresh = append(fresh, p.new)
		}
	})
	inParallel(matchRenames(gone, fresh), func(p pair) { start(&subject{pair: p, fate: fates[p.old]}) })
	inParallel(variants, func(compare func()) { compare() })
}

// open evaluates a file on the sides that list it.
func (r *review) open(name string) (p pair) {
	if r.after.listed[name] {
		p.new = r.after.open(name)
	}
	switch {
	case !r.before.listed[name]:
	case p.new != nil && (p.new.err == nil || p.new.isTemplate() || p.new.isLibrary()) && r.before.agrees(r.after, p.new.survey.Sources):
		p.old = p.new // evaluation depends on those files alone
	default:
		p.old = r.before.open(name)
	}
	return p
}

// variantsOf returns a job for each variant that either side lists.
func (r *review) variantsOf(s *subject) (jobs []func()) {
	listedBy := func(v *version) map[string]starlark.Variant {
		all := map[string]starlark.Variant{}
		if v != nil {
			for _, variant := range v.survey.Variants {
				all[variant.String()] = variant
			}
		}
		return all
	}
	before, after := listedBy(s.old), listedBy(s.new)
	for name, variant := range after {
		old, wasListed := before[name]
		if variant.IsDefault && (old.IsDefault || !wasListed) {
			continue
		}
		jobs = append(jobs, func() {
			p := pair{new: s.new.call(name)}
			if s.old == s.new {
				p.old = p.new
			} else if s.old.takesArguments() {
				// A variant that is new to the list may still be a call that has changed.
				p.old = s.old.call(name)
			}
			r.record(s, p, !wasListed)
		})
	}
	for name, variant := range before {
		_, isListed := after[name]
		unknown := s.new != nil && s.new.err != nil && !s.new.takesArguments() // it broke before it could tell
		if !isListed && !variant.IsDefault && !unknown {
			jobs = append(jobs, func() { r.record(s, pair{old: s.old.call(name)}, false) })
		}
	}
	return jobs
}

// record adds an entry for two versions of one call. If newlyListed, the old side did not list it.
func (r *review) record(s *subject, p pair, newlyListed bool) {
	reason := s.fate
	if p.new.isTemplate() {
		p.new, reason = nil, "it is now a template: an argument has no default"
	} else if p.new == nil && s.new != nil {
		reason = "it is no longer among the variants"
	}
	if p.old.isTemplate() || newlyListed && p.old != nil && p.old.err != nil {
		p.old = nil
	}
	if p == (pair{}) {
		return
	}
	e := r.judge(p, newlyListed)
	if e.Status == Removed {
		e.Reason = reason
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.add(e)
	r.noteCall(s, p, e)
}
