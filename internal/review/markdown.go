package review

import (
	"fmt"
	"strings"
)

const (
	// GitHub takes comments of 65,536 characters. The rest is left to the poster.
	maxMarkdownBytes = 60_000
	// No one part may crowd out the others.
	maxRows      = 50
	maxFailures  = 10
	maxCodeBytes = 500
	maxErrorSize = 1500
)

// Markdown words a comparison of the experiments named a and b, for a pull request.
func (c Comparison) Markdown(a, b string) string {
	var m markdown
	m.add("### %s → %s: %s\n", code(a), code(b), plural(len(c.Changes), "change"))
	if len(c.Changes) > 0 {
		m.section(c.section(), len(c.Changes))
	}
	return m.String()
}

// Markdown words the report for a pull request, within the size of a comment.
func (r *Report) Markdown() string {
	var m markdown
	head := r.headName()
	if r.Head != "" {
		head = code(head)
	}
	m.add("### Experiments: %s\n\nFrom %s to %s.\n", r.summary(), code(revisionName(r.Base)), head)
	if hint := r.hint(); hint != "" {
		m.add("\n%s\n", hint)
	}
	failures, more := first(r.failures(), maxFailures)
	for _, failed := range failures {
		m.heading("Broken: ", filesOf(failed), "")
		text := clip(failed[0].Error, maxErrorSize)
		m.add("\n%[1]stext\n%[2]s\n%[1]s\n", fence(text, 3), text)
	}
	m.omitted(more, "error")
	events, more := first(r.events(), maxRows)
	if len(events) > 0 {
		m.add("\n")
	}
	for _, e := range events {
		if e.oldFile != "" {
			m.add("- **%s** %s → %s\n", e.verb, code(e.oldFile), code(e.file))
		} else {
			m.add("- **%s** %s%s\n", e.verb, code(e.file), e.aside())
		}
	}
	m.omitted(more, "file")
	for _, s := range sections(r.Experiments) {
		if s.continued {
			m.heading("", s.files, ", besides the above")
		} else {
			m.heading("", s.files, "")
		}
		m.section(s, maxRows)
	}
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

func (m *markdown) heading(prefix string, files []string, suffix string) {
	const inView = 4
	if len(files) == 1 {
		m.add("\n#### %s%s%s\n", prefix, code(files[0]), suffix)
		return
	}
	m.add("\n#### %s%s%s\n\n", prefix, plural(len(files), "experiment"), suffix)
	if names := someOf(files, maxRows, code); len(files) <= inView {
		m.add("%s\n", names)
	} else {
		m.add("<details><summary>Files</summary>\n\n%s\n\n</details>\n", names)
	}
}

func (m *markdown) section(s section, maxChanges int) {
	changes, more := first(s.changes, maxChanges)
	m.header("Param", "Old", "New", "Set at")
	for _, c := range changes {
		before, after := "*(added)*", "*(removed)*"
		if c.Old.text != "" {
			before = code(c.Old.text)
		}
		if c.New.text != "" {
			after = code(c.New.text)
		}
		m.row(code(c.pathName()), before, after, code(c.Origin)+andMore(c.otherOrigins))
	}
	m.omitted(more, "change")

	labels := each(applicable(effectLabels[:], s.outcomes), func(label string) string { return strings.ToUpper(label[:1]) + label[1:] })
	if e := s.onlyEffect(); e != nil {
		m.header(labels...)
		m.row(applicable(effectWords(e), s.outcomes)...)
	} else if outcomes, more := first(s.outcomes, maxRows); len(outcomes) > 0 {
		m.header(append([]string{"Experiment"}, labels...)...)
		for _, o := range outcomes {
			m.row(append([]string{someOf(o.files, 1, code)}, applicable(effectWords(o.Effect), s.outcomes)...)...)
		}
		m.omitted(more, "effect")
	}
}

func effectWords(e *Effect) []string {
	words := e.words()
	if verdict := &words[len(words)-1]; e.breaksCheckpoints() {
		*verdict = fmt.Sprintf("**%s**: %s", *verdict, code(e.reason()))
	}
	return words[:]
}

func (m *markdown) header(labels ...string) {
	m.add("\n| %s |\n|%s\n", strings.Join(labels, " | "), strings.Repeat("---|", len(labels)))
}

// row escapes pipes, which end a cell even within a code span.
func (m *markdown) row(cells ...string) {
	m.add("| %s |\n", strings.Join(each(cells, func(c string) string { return strings.ReplaceAll(c, "|", `\|`) }), " | "))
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
