package review

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lingo/lingo/internal/units"
)

// A section is the changes that one set of experiments, and no other, has in common.
type section struct {
	files   []string
	changes []sharedChange
	// outcomes cover the experiments that are in no later section.
	outcomes []outcome
	// continued means that all of them are in an earlier section too.
	continued bool
}

// A sharedChange has the origin of the first experiment to have it.
type sharedChange struct {
	Change
	otherOrigins int
}

// An outcome is an effect that reads the same for some experiments.
type outcome struct {
	files []string
	*Effect
}

// onlyEffect returns the effect on all of the section's experiments, if they agree.
func (s section) onlyEffect() *Effect {
	if len(s.outcomes) == 1 && len(s.outcomes[0].files) == len(s.files) {
		return s.outcomes[0].Effect
	}
	return nil
}

// groupBy keeps the order of the items, and of each group's first.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// sections holds each distinct change once, the most widely shared first.
func sections(entries []Entry) []section {
	type sighting struct {
		Change
		file string
	}
	var sightings []sighting
	for _, e := range entries {
		for _, c := range e.Changes {
			sightings = append(sightings, sighting{c, e.File})
		}
	}
	files := func(seen []sighting) []string { return each(seen, func(s sighting) string { return s.file }) }
	distinct := groupBy(sightings, func(s sighting) [4]string { return [...]string{s.Path, string(s.Kind), s.Old.text, s.New.text} })
	var all []section
	for _, together := range groupBy(distinct, func(seen []sighting) string { return strings.Join(files(seen), "\x00") }) {
		all = append(all, section{files: files(together[0]), changes: each(together, func(seen []sighting) sharedChange {
			return sharedChange{seen[0].Change, len(groupBy(seen, func(s sighting) string { return s.Origin })) - 1}
		})})
	}
	slices.SortStableFunc(all, func(a, b section) int { return cmp.Compare(len(b.files), len(a.files)) })

	last := map[string]int{}
	for i, s := range all {
		all[i].continued = true
		for _, file := range s.files {
			if _, ok := last[file]; !ok {
				all[i].continued = false
			}
			last[file] = i
		}
	}
	affected := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Effect == nil })
	for _, ending := range groupBy(affected, func(e Entry) int { return last[e.File] }) {
		all[last[ending[0].File]].outcomes = outcomes(ending)
	}
	return all
}

// outcomes puts those first that break checkpoints, so that no cut hides them.
func outcomes(entries []Entry) []outcome {
	var breaking, others []outcome
	for _, alike := range groupBy(entries, func(e Entry) [len(effectLabels)]string { return e.Effect.words() }) {
		if o := (outcome{filesOf(alike), alike[0].Effect}); o.breaksCheckpoints() {
			breaking = append(breaking, o)
		} else {
			others = append(others, o)
		}
	}
	return append(breaking, others...)
}

func (c Comparison) section() section {
	s := section{changes: each(c.Changes, func(c Change) sharedChange { return sharedChange{Change: c} })}
	if c.Effect != nil {
		s.outcomes = []outcome{{Effect: c.Effect}}
	}
	return s
}

// failures groups the broken experiments by the first line of their error.
func (r *Report) failures() [][]Entry {
	return groupBy(r.with(Broken), func(e Entry) string {
		headline, _, _ := strings.Cut(e.Error, "\n")
		return headline
	})
}

// An event is a line about a file as a whole.
type event struct{ verb, oldFile, file, reason string }

func (r *Report) events() (all []event) {
	for _, e := range r.Experiments {
		if e.OldFile != "" {
			all = append(all, event{verb: string(Renamed), oldFile: e.OldFile, file: e.File})
		}
		switch {
		case e.Status == Added, e.Status == Removed, e.Status == Fixed:
			all = append(all, event{verb: string(e.Status), file: e.File, reason: e.Reason})
		case e.Status != Broken && e.Error != "":
			all = append(all, event{verb: "still broken", file: e.File})
		}
	}
	slices.SortStableFunc(all, func(a, b event) int { return cmp.Compare(a.verb, b.verb) })
	return all
}

// aside is what follows the file's name.
func (e event) aside() string {
	if e.reason == "" {
		return ""
	}
	return " (" + e.reason + ")"
}

// hint is advice on a report whose paths hold no experiment, or else empty.
func (r *Report) hint() string {
	if !r.narrowed || len(r.Experiments)+r.Unchanged > 0 {
		return ""
	}
	return "Paths choose the experiments to compare. To see what a shared file changes, give a wider path, or none."
}

// summary counts the experiments by status.
func (r *Report) summary() string {
	var parts []string
	note := func(n int, status Status) {
		if n > 0 {
			parts = append(parts, units.Count(int64(n))+" "+strings.ReplaceAll(string(status), "_", " "))
		}
	}
	for _, status := range []Status{Broken, Changed, Added, Removed, Renamed, Fixed, AlreadyBroken} {
		note(r.Count(status), status)
	}
	note(r.Unchanged, unchanged)
	return cmp.Or(strings.Join(parts, ", "), "no experiments")
}

func (r *Report) headName() string { return cmp.Or(revisionName(r.Head), "the work tree") }

// revisionName shortens a full object ID.
func revisionName(rev string) string {
	if len(rev) >= 40 && strings.Trim(rev, "0123456789abcdef") == "" {
		return rev[:8]
	}
	return rev
}

func each[T, U any](items []T, f func(T) U) []U {
	all := make([]U, len(items))
	for i, item := range items {
		all[i] = f(item)
	}
	return all
}

func filesOf(entries []Entry) []string { return each(entries, func(e Entry) string { return e.File }) }

// first returns at most n items, and the number left out.
func first[T any](items []T, n int) ([]T, int) {
	n = min(n, len(items))
	return items[:n], len(items) - n
}

// someOf names up to n files, and counts the rest.
func someOf(files []string, n int, spell func(string) string) string {
	shown, more := first(files, n)
	return strings.Join(each(shown, spell), ", ") + andMore(more)
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return " and " + units.Count(int64(n)) + " more"
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%s %s", units.Count(int64(n)), noun)
}

// printable quotes a name that would otherwise disturb the lines around it.
func printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// pathName names the root too.
func (c Change) pathName() string { return cmp.Or(c.Path, "experiment") }
