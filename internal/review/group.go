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

// A section is the edits that reach one set of experiments, and no other.
type section struct {
	names []string
	rows  []row
	// outcomes cover the experiments that are in no later section.
	outcomes []outcome
	// continued means that all of them are in an earlier section too.
	continued bool
}

// A row stands for the changes that one line makes to one param.
type row struct {
	Change             // the first of them
	label       string // their path, or their param if they have several
	reach       string
	otherValues int
}

// An outcome is an effect that reads the same for some experiments, or sums up theirs.
type outcome struct {
	names     []string
	figures   [len(figures)]string
	runs      Verdict
	verdict   string
	misfit    string
	published []string // lines on the published weights
}

// isUniform reports whether one outcome covers all of the section's experiments.
func (s section) isUniform() bool {
	return len(s.outcomes) == 1 && len(s.outcomes[0].names) == len(s.names)
}

// columns returns the indices of the figures that changed in some outcome.
func (s section) columns() (changed []int) {
	for i := range figures {
		if slices.ContainsFunc(s.outcomes, func(o outcome) bool { return o.figures[i] != "" }) {
			changed = append(changed, i)
		}
	}
	return changed
}

// A sighting is a change in the named experiment.
type sighting struct {
	*Change
	name string
}

func sightingsIn(name string, changes []Change) []sighting {
	all := make([]sighting, len(changes))
	for i := range changes {
		all[i] = sighting{&changes[i], name}
	}
	return all
}

// namesIn expects the sightings of each experiment to be together.
func namesIn(seen []sighting) []string {
	return slices.Compact(each(seen, func(s sighting) string { return s.name }))
}

// sections holds each cause once, the most widely felt first. With paths, nothing is summed up.
func sections(entries []Entry, paths bool) []section {
	var seen []sighting
	for _, e := range entries {
		seen = append(seen, sightingsIn(e.name(), e.Changes)...)
	}
	var all []section
	causes := groupBy(seen, func(s sighting) string { return s.causeText() })
	for _, together := range groupBy(causes, func(seen []sighting) string { return strings.Join(namesIn(seen), "\x00") }) {
		all = append(all, section{names: namesIn(together[0]), rows: rows(slices.Concat(together...), paths)})
	}
	slices.SortStableFunc(all, func(a, b section) int { return cmp.Compare(len(b.names), len(a.names)) })

	last := map[string]int{}
	for i, s := range all {
		all[i].continued = true
		for _, name := range s.names {
			if _, ok := last[name]; !ok {
				all[i].continued = false
			}
			last[name] = i
		}
	}
	affected := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Effect == nil || len(e.Changes) == 0 })
	for _, ending := range groupBy(affected, func(e Entry) int { return last[e.name()] }) {
		all[last[ending[0].name()]].outcomes = outcomes(ending, paths)
	}
	return all
}

// maxAlike is how many values of one param, or effects of one edit, are shown one by one.
const maxAlike = 4

func rows(seen []sighting, paths bool) (all []row) {
	byParam := func(s sighting) [3]string {
		if paths {
			return [...]string{s.causeText(), s.Path, string(s.Kind)}
		}
		if s.replaces() {
			return [...]string{s.causeText(), s.replaced[0], s.replaced[1]}
		}
		return [...]string{s.causeText(), s.Param, string(s.Kind)}
	}
	for _, ofParam := range groupBy(seen, byParam) {
		byValue := groupBy(ofParam, func(s sighting) [2]string { return [...]string{s.Old.text, s.New.text} })
		if (len(byValue) > maxAlike || ofParam[0].replaces()) && !paths {
			all = append(all, rowOf(ofParam, len(byValue)-1))
			continue
		}
		for _, alike := range byValue {
			all = append(all, rowOf(alike, 0))
		}
	}
	return all
}

func (c *Change) replaces() bool { return c.replaced[0] != "" }

// count returns the number of changes. A line that replaces each layer of a class makes one.
func (c Comparison) count() (n int) {
	counted := map[[3]string]bool{}
	for _, change := range c.Changes {
		key := [...]string{change.causeText(), change.replaced[0], change.replaced[1]}
		if !change.replaces() || !counted[key] {
			n, counted[key] = n+1, true
		}
	}
	return n
}

func rowOf(seen []sighting, otherValues int) row {
	r := row{Change: *seen[0].Change, label: cmp.Or(seen[0].Path, "experiment"), otherValues: otherValues}
	experiments := len(namesIn(seen))
	var reach []string
	if slices.ContainsFunc(seen, func(s sighting) bool { return s.Path != r.Path }) {
		noun := "place"
		if r.inLayer {
			noun = "layer"
		}
		r.label, reach = r.Param, append(reach, plural(len(seen), noun))
		if r.replaces() {
			r.label = r.replaced[0]
		}
	}
	if experiments > 1 {
		reach = append(reach, plural(experiments, "experiment"))
	}
	r.reach = strings.Join(reach, " in ")
	return r
}

// aside is what follows the row's values.
func (r row) aside() string {
	if r.otherValues == 0 {
		return ""
	}
	return " (and " + plural(r.otherValues, "other value") + ")"
}

// outcomes puts the gravest first. Many are summed up as one for each verdict, unless all are wanted.
func outcomes(entries []Entry, all bool) []outcome {
	type wording struct {
		figures            [len(figures)]string
		verdict, published string
	}
	published := func(e Entry) string { return strings.Join(e.Effect.Published.lines(), "\n") }
	groups := groupBy(entries, func(e Entry) wording { return wording{e.Effect.words(), e.Effect.verdict(), published(e)} })
	if len(groups) > maxAlike && !all {
		groups = groupBy(entries, func(e Entry) string { return e.Effect.verdict() + published(e) })
	}
	return slices.SortedStableFunc(slices.Values(each(groups, outcomeOf)), func(a, b outcome) int {
		return cmp.Compare(slices.Index(verdicts, a.runs), slices.Index(verdicts, b.runs))
	})
}

// outcomeOf sums up entries that have one verdict.
func outcomeOf(entries []Entry) outcome {
	first := entries[0].Effect
	o := outcome{each(entries, Entry.name), first.words(), first.Runs, first.verdict(), first.misfit, first.Published.lines()}
	for i, f := range figures {
		if slices.ContainsFunc(entries, func(e Entry) bool { return f.of(e.Effect).words(f.spell) != o.figures[i] }) {
			o.figures[i] = spread(each(entries, func(e Entry) *Figure { return f.of(e.Effect) }))
		}
	}
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.Effect.misfit != o.misfit }) {
		o.misfit = ""
	}
	return o
}

func (c Comparison) section(paths bool) section {
	s := section{names: []string{""}, rows: rows(sightingsIn("", c.Changes), paths)}
	if c.Effect != nil {
		s.outcomes = []outcome{outcomeOf([]Entry{{Comparison: c}})}
	}
	return s
}

// A failure is an error that some experiments share.
type failure struct {
	old   bool // they failed at the base too
	names []string
	err   string
}

// failures groups the experiments by the first line of their error, the newly broken first.
func (r *Report) failures() []failure {
	older := slices.DeleteFunc(slices.Clone(r.Experiments), func(e Entry) bool { return e.Status == Broken || e.Error == "" })
	var all []failure
	for _, entries := range [][]Entry{r.with(Broken), older} {
		for _, alike := range groupBy(entries, func(e Entry) string { headline, _, _ := strings.Cut(e.Error, "\n"); return headline }) {
			all = append(all, failure{alike[0].Status != Broken, each(alike, Entry.name), alike[0].Error})
		}
	}
	return all
}

// An event is a line about an experiment as a whole.
type event struct{ verb, oldName, name, note string }

func (r *Report) events() (all []event) {
	for _, e := range r.Experiments {
		if e.OldFile != "" {
			renamed := event{verb: string(Renamed), oldName: e.OldFile, name: e.name()}
			if e.Effect != nil && len(e.Changes) == 0 {
				renamed.note = "its data has another relative name, so " + e.Effect.verdict()
			}
			all = append(all, renamed)
		}
		if e.Status == Added || e.Status == Removed || e.Status == Fixed {
			all = append(all, event{verb: string(e.Status), name: e.name(), note: cmp.Or(e.Reason, e.Size.words())})
		}
	}
	slices.SortStableFunc(all, func(a, b event) int { return cmp.Compare(a.verb, b.verb) })
	for _, s := range r.Skipped {
		all = append(all, event{verb: "not evaluated", name: s.File, note: s.Reason})
	}
	return all
}

// aside is what follows the experiment's name.
func (e event) aside() string {
	if e.note == "" {
		return ""
	}
	return " (" + e.note + ")"
}

// gapsByAdvice keeps the lines in order within each piece of advice.
func (r *Report) gapsByAdvice() [][]gap {
	return groupBy(r.gaps, func(g gap) string { return g.advice })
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
	summary := cmp.Or(strings.Join(parts, ", "), "no experiments")
	if len(r.Uncovered) > 0 {
		summary += "; " + plural(len(r.Uncovered), "changed line") + " not covered"
	}
	return summary
}

func (r *Report) headName() string { return cmp.Or(revisionName(r.Head), "the work tree") }

// revisionName shortens a full object ID.
func revisionName(rev string) string {
	if len(rev) >= 40 && strings.Trim(rev, "0123456789abcdef") == "" {
		return rev[:8]
	}
	return rev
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
