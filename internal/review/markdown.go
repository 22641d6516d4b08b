package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
)

const (
	// GitHub takes comments of 65,536 characters. The rest is left to the poster.
	maxMarkdownBytes = 60_000
	// No one part may crowd out the others.
	maxRows      = 50
	maxFailures  = 10
	maxCodeBytes = 500
	maxErrorSize = 1500
	maxNameBytes = 20_000
	// More names than these are folded away.
	maxNamesInView = 4
)

// Markdown words a comparison of the experiments named a and b, for a pull request.
func (c Comparison) Markdown(a, b string, layout Layout) string {
	var m markdown
	m.add("### %s → %s: %s\n", code(a), code(b), plural(c.count(), "change"))
	if len(c.Changes) > 0 {
		m.section(c.section(layout.Paths), len(c.Changes))
	}
	return m.String()
}

// Markdown words the report for a pull request, within the size of a comment.
func (r *Report) Markdown(layout Layout) string {
	var m markdown
	head := r.headName()
	if r.Head != "" {
		head = code(head)
	}
	m.add("### Experiments: %s\n\nFrom %s to %s.\n", r.summary(), code(revisionName(r.Base)), head)
	if hint := r.hint(); hint != "" {
		m.add("\n%s\n", hint)
	}
	failures := r.failures()
	older := slices.DeleteFunc(slices.Clone(failures), func(f failure) bool { return !f.old })
	m.failures("Broken: ", failures[:len(failures)-len(older)])
	m.gaps(r.gapsByAdvice())
	all := r.events()
	events, more := first(all, maxRows)
	if len(events) > 0 {
		m.add("\n")
	}
	for _, e := range events {
		name := code(e.name)
		if e.oldName != "" {
			name = code(e.oldName) + " → " + name
		}
		m.add("- **%s** %s%s\n", e.verb, name, prose(e.aside()))
	}
	if more > 0 {
		m.add("\n%s\n", folded(plural(more, "other experiment"), each(all[len(events):], func(e event) string { return e.verb + " " + e.name })))
	}
	for _, s := range sections(r.Experiments, layout.Paths) {
		if s.continued {
			m.heading("", s.names, ", besides the above")
		} else {
			m.heading("", s.names, "")
		}
		m.section(s, maxRows)
	}
	m.failures("Still broken: ", older)
	return m.String()
}

// markdown is built of pieces, after any of which it may end.
type markdown struct {
	strings.Builder
	full bool
}

func (m *markdown) add(format string, args ...any) {
	if m.full {
		return
	}
	piece := fmt.Sprintf(format, args...)
	if m.Len()+len(piece) > maxMarkdownBytes {
		m.full, piece = true, "\n*The rest does not fit in a comment. Run `lingo diff` to see it.*\n"
	}
	m.WriteString(piece)
}

func (m *markdown) omitted(n int, noun string) {
	if n > 0 {
		m.add("\n*And %s.*\n", plural(n, "other "+noun))
	}
}

func (m *markdown) failures(prefix string, all []failure) {
	shown, more := first(all, maxFailures)
	for _, f := range shown {
		m.heading(prefix, f.names, "")
		m.block("text", clip(f.err, maxErrorSize))
	}
	if more > 0 {
		others := slices.Concat(each(all[len(shown):], func(f failure) []string { return f.names })...)
		m.add("\n%s\n", folded(prefix+plural(len(others), "other experiment"), others))
	}
}

func (m *markdown) block(language, text string) {
	m.add("\n%[1]s%[2]s\n%[3]s\n%[1]s\n", fence(text, 3), language, text)
}

func (m *markdown) gaps(groups [][]gap) {
	if len(groups) == 0 {
		return
	}
	m.add("\n#### Not covered\n")
	m.header("Line", "Code", "Why")
	shown, more := first(slices.Concat(groups...), maxRows)
	for i, g := range shown {
		source, advice := "", prose(g.advice)
		if g.Text != "" {
			source = code(g.code())
		}
		if i > 0 && shown[i-1].advice == g.advice {
			advice = "as above"
		}
		m.row(code(lineOf(g.Pos)), source, advice)
	}
	m.omitted(more, "line")
}

func (m *markdown) heading(prefix string, names []string, suffix string) {
	if len(names) == 1 {
		m.add("\n#### %s%s%s\n", prefix, code(names[0]), suffix)
		return
	}
	m.add("\n#### %s%s%s\n\n%s\n", prefix, plural(len(names), "experiment"), suffix, listOf("Their names", names))
}

// listOf lists every name, and folds many away under a summary.
func listOf(summary string, names []string) string {
	if len(names) > maxNamesInView {
		return folded(summary, names)
	}
	return strings.Join(each(names, code), ", ")
}

func folded(summary string, names []string) string {
	list, size := each(names, code), 0
	for i, name := range list {
		if size += len(name); size > maxNameBytes && i < len(list)-1 {
			list = append(list[:i], fmt.Sprintf("and %s, which do not fit in a comment", plural(len(list)-i, "other")))
			break
		}
	}
	return fmt.Sprintf("<details><summary>%s</summary>\n\n%s\n\n</details>", summary, strings.Join(list, ", "))
}

func (m *markdown) section(s section, maxChanges int) {
	rows, more := first(s.rows, maxChanges)
	labels := []string{"Param", "Old", "New", "Line", "Reach"}
	if !slices.ContainsFunc(rows, func(r row) bool { return r.reach != "" }) {
		labels = labels[:len(labels)-1]
	}
	m.header(labels...)
	for _, r := range rows {
		before, after := "*(added)*", "*(removed)*"
		if r.Old.text != "" {
			before = code(r.Old.text)
		}
		if r.New.text != "" {
			after = code(r.New.text)
		}
		if len(r.Lines) > 0 {
			before, after = "", "*(below)*"
		}
		m.row([]string{code(r.label), before, after + r.aside(), code(r.causeText()), r.reach}[:len(labels)]...)
	}
	m.omitted(more, "change")
	for _, r := range rows {
		if lines, more := first(r.Lines, maxRows); len(lines) > 0 {
			signs := map[params.ChangeKind]string{params.Removed: "-", params.Added: "+"}
			m.block("diff", "@@ "+r.label+" @@\n"+strings.Join(each(lines, func(l Line) string { return signs[l.Kind] + sourceLine(l.Text) }), "\n"))
			m.omitted(more, "line")
		}
	}
	m.outcomes(s)
}

func (m *markdown) outcomes(s section) {
	outcomes, more := first(s.outcomes, maxRows)
	if len(outcomes) == 0 {
		return
	}
	columns, skipped := s.columns(), 0
	if s.isUniform() {
		skipped = 1 // the heading names them
	}
	label := func(i int) string { return strings.ToUpper(figures[i].label[:1]) + figures[i].label[1:] }
	m.header(slices.Concat([]string{"Experiment"}, each(columns, label), []string{"Runs"})[skipped:]...)
	for _, o := range outcomes {
		verdict := o.verdict
		if o.isGrave() {
			verdict = "**" + verdict + "**"
		}
		if o.misfit != "" {
			verdict += ": " + code(o.misfit)
		}
		if len(o.published) > 0 {
			verdict += ". Published weights: " + strings.Join(each(o.published, code), ", ")
		}
		who := listOf(plural(len(o.names), "experiment"), o.names)
		m.row(slices.Concat([]string{who}, each(columns, func(i int) string { return o.figures[i] }), []string{verdict})[skipped:]...)
	}
	m.omitted(more, "effect")
}

func (m *markdown) header(labels ...string) {
	m.add("\n| %s |\n|%s\n", strings.Join(labels, " | "), strings.Repeat("---|", len(labels)))
}

// inCell escapes pipes, which end a cell even within a code span, and keeps a folded list on its row.
var inCell = strings.NewReplacer("|", `\|`, "\n", "")

func (m *markdown) row(cells ...string) {
	m.add("| %s |\n", strings.Join(each(cells, inCell.Replace), " | "))
}

// code returns a code span, within which nothing is markup or a mention.
func code(text string) string {
	text = clip(printable(text), maxCodeBytes)
	ticks := fence(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// prose returns text in which backticks enclose code, and nothing else is markup.
func prose(text string) string {
	parts := strings.Split(printable(text), "`")
	for i, part := range parts {
		if parts[i] = escape(part); i%2 == 1 && part != "" {
			parts[i] = code(part)
		}
	}
	return strings.Join(parts, "")
}

// escape returns text in which nothing is markup, HTML or a mention.
func escape(text string) string {
	var b strings.Builder
	for _, r := range printable(text) {
		switch {
		case r == '@' || r == '#': // GitHub would link these even as entities
			b.WriteString(string(r) + "&#8288;")
		case strings.ContainsRune("&<>[]`*_~|\\$", r):
			fmt.Fprintf(&b, "&#%d;", r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// fence returns at least n backticks, and more than any run of them in text.
func fence(text string, n int) string {
	ticks := strings.Repeat("`", n)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
