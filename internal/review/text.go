package review

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lingo/lingo/params"
)

// A style is the parameter of an ANSI escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	alarm  style = "1;31"
)

const (
	maxInline      = 60  // columns for a change's values, beyond which each gets a line
	lineWidth      = 100 // of a list of names
	maxNamesInCell = 2
)

var verbStyles = map[string]style{string(Added): green, string(Fixed): green, string(Removed): red, string(Renamed): yellow}

// A Layout adjusts the wording of a comparison or a report.
type Layout struct {
	Paths bool // a row for each path and each effect, in place of their sums
	Color bool // for a terminal
}

// Text words a comparison of the experiments named a and b, for a terminal.
func (c Comparison) Text(a, b string, layout Layout) string {
	if len(c.Changes) == 0 {
		return "No changes.\n"
	}
	t := terminal{color: layout.Color}
	t.line(span{printable(a) + " → " + printable(b), bold}, span{"  " + plural(c.count(), "change"), faint})
	t.line()
	t.section(c.section(layout.Paths))
	return t.String()
}

// Text words the report for a terminal.
func (r *Report) Text(layout Layout) string {
	t := terminal{color: layout.Color}
	for _, s := range sections(r.Experiments, layout.Paths) {
		t.heading(s.names, span{}, s.continued)
		t.section(s)
		t.line()
	}
	if events := r.events(); len(events) > 0 {
		t.table("", each(events, func(e event) []cell {
			name := printable(e.name)
			if e.oldName != "" {
				name = printable(e.oldName) + " → " + name
			}
			return []cell{{{e.verb, verbStyles[e.verb]}}, {{name, plain}, {printable(e.aside()), faint}}}
		}))
		t.line()
	}
	for _, gaps := range r.gapsByAdvice() {
		t.line(span{"not covered: ", alarm}, span{printable(gaps[0].advice), plain})
		t.table("  ", each(gaps, func(g gap) []cell {
			return []cell{{{printable(lineOf(g.Pos)), bold}}, {{sourceLine(g.code()), plain}}}
		}))
		t.line()
	}
	for _, f := range r.failures() {
		prefix := span{"broken: ", alarm}
		if f.old {
			prefix = span{"still broken: ", yellow}
		}
		t.heading(f.names, prefix, false)
		for line := range strings.SplitSeq(f.err, "\n") {
			t.line(span{"  " + printable(line), plain})
		}
		t.line()
	}
	t.line(span{fmt.Sprintf("From %s to %s: ", revisionName(r.Base), r.headName()), plain}, span{r.summary(), bold}, span{".", plain})
	if hint := r.hint(); hint != "" {
		t.line(span{hint, faint})
	}
	return t.String()
}

// sourceLine makes a line of a file safe to print, and short.
func sourceLine(text string) string {
	return printable(clip(strings.ReplaceAll(text, "\t", "    "), maxCodeBytes))
}

type (
	span struct {
		text  string
		style style
	}
	cell []span
)

func (c cell) width() (n int) {
	for _, s := range c {
		n += utf8.RuneCountInString(s.text)
	}
	return n
}

type terminal struct {
	strings.Builder
	color bool
}

func (t *terminal) write(spans ...span) {
	for _, s := range spans {
		if t.color && s.style != plain && s.text != "" {
			fmt.Fprintf(t, "\x1b[%sm%s\x1b[0m", s.style, s.text)
		} else {
			t.WriteString(s.text)
		}
	}
}

func (t *terminal) line(spans ...span) {
	t.write(spans...)
	t.WriteByte('\n')
}

// table aligns cells in columns. A row's last cell widens none.
func (t *terminal) table(indent string, rows [][]cell) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, c := range row[:len(row)-1] {
			widths[i] = max(widths[i], c.width())
		}
	}
	for _, row := range rows {
		spans := []span{{indent, plain}}
		for i, c := range row[:len(row)-1] {
			spans = append(append(spans, c...), span{strings.Repeat(" ", widths[i]-c.width()+2), plain})
		}
		t.line(append(spans, row[len(row)-1]...)...)
	}
}

func (t *terminal) heading(names []string, prefix span, continued bool) {
	title, rest := cell{prefix, {printable(names[0]), bold}}, []string(nil)
	if len(names) > 1 {
		lines := wrap(names)
		title, rest = cell{prefix, {plural(len(names), "experiment"), bold}, {": " + lines[0], plain}}, lines[1:]
	}
	t.write(title...)
	for _, line := range rest {
		t.WriteString("\n      " + line)
	}
	if continued {
		t.write(span{"  besides the above", faint})
	}
	t.line()
}

// wrap lists every name, on as many lines as that takes.
func wrap(names []string) []string {
	lines := []string{printable(names[0])}
	for _, name := range names[1:] {
		if last := &lines[len(lines)-1]; len(*last)+len(name) < lineWidth {
			*last += ", " + printable(name)
		} else {
			*last += ","
			lines = append(lines, printable(name))
		}
	}
	return lines
}

func (t *terminal) section(s section) {
	reaches := slices.ContainsFunc(s.rows, func(r row) bool { return r.reach != "" })
	t.table("  ", slices.Concat(each(s.rows, func(r row) [][]cell { return r.cells(reaches) })...))
	if len(s.outcomes) == 0 {
		return
	}
	t.line()
	columns := s.columns()
	label := func(i int) cell { return cell{{figures[i].label, faint}} }
	if o := s.outcomes[0]; s.isUniform() {
		rows := each(columns, func(i int) []cell { return []cell{label(i), {{o.figures[i], plain}}} })
		title := "published weights"
		for _, line := range o.published {
			rows, title = append(rows, []cell{{{title, faint}}, {{line, plain}}}), ""
		}
		t.table("    ", append(rows, []cell{{{"runs", faint}}, o.verdictCell()}))
		return
	}
	rows := [][]cell{slices.Concat([]cell{nil}, each(columns, label), []cell{{{"runs", faint}}})}
	for _, o := range s.outcomes {
		who, below := strings.Join(each(o.names, printable), ", "), []string(nil)
		if len(o.names) > maxNamesInCell {
			who, below = plural(len(o.names), "experiment"), wrap(o.names)
		}
		below = append(below, o.published...)
		changed := each(columns, func(i int) cell { return cell{{o.figures[i], plain}} })
		rows = append(rows, slices.Concat([]cell{{{who, plain}}}, changed, []cell{o.verdictCell()}))
		rows = append(rows, each(below, func(line string) []cell { return []cell{{{"  " + line, faint}}} })...)
	}
	t.table("    ", rows)
}

func (o outcome) verdictCell() cell {
	c := cell{{o.verdict, plain}}
	if o.isGrave() {
		c[0].style = alarm
	}
	if o.misfit != "" {
		c = append(c, span{": " + o.misfit, plain})
	}
	return c
}

func (o outcome) isGrave() bool { return o.runs == NoFit || o.runs == Refused }

func (r row) cells(withReach bool) [][]cell {
	before, after := span{r.Old.text, red}, span{r.New.text, green}
	mark, values := span{"~ ", yellow}, cell{before, {" → ", faint}, after}
	switch r.Kind {
	case params.Added:
		mark, values = span{"+ ", green}, cell{after}
	case params.Removed:
		mark, values = span{"- ", red}, cell{before}
	}
	lines := r.Lines
	if len(lines) == 0 && values.width() > maxInline {
		lines = slices.DeleteFunc([]Line{{Kind: params.Removed, Text: before.text}, {Kind: params.Added, Text: after.text}}, func(l Line) bool { return l.Text == "" })
	}
	if len(lines) > 0 {
		values = nil
	}
	first := []cell{{mark, {r.label, plain}}, append(values, span{r.aside(), plain})}
	if withReach {
		first = append(first, cell{{r.reach, plain}})
	}
	rows := [][]cell{append(first, cell{{printable(r.causeText()), faint}})}
	for _, l := range lines {
		if r.recoded {
			l.Text = sourceLine(l.Text)
		}
		if l.Kind == params.Removed {
			rows = append(rows, []cell{{{"    - " + l.Text, red}}})
		} else {
			rows = append(rows, []cell{{{"    + " + l.Text, green}}})
		}
	}
	return rows
}
