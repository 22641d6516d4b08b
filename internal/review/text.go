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
	maxInline       = 60 // columns for a change's values, beyond which each gets a line
	maxTextFiles    = 6
	maxTextOutcomes = 10
)

var verbStyles = map[string]style{string(Added): green, string(Fixed): green, string(Removed): red, string(Renamed): yellow}

// Text words a comparison of the experiments named a and b, for a terminal.
func (c Comparison) Text(a, b string, color bool) string {
	if len(c.Changes) == 0 {
		return "No changes.\n"
	}
	t := terminal{color: color}
	t.line(span{printable(a) + " → " + printable(b), bold}, span{"  " + plural(len(c.Changes), "change"), faint})
	t.line()
	t.section(c.section())
	return t.String()
}

// Text words the report for a terminal.
func (r *Report) Text(color bool) string {
	t := terminal{color: color}
	for _, s := range sections(r.Experiments) {
		t.heading(s.files, span{}, s.continued)
		t.section(s)
		t.line()
	}
	if events := r.events(); len(events) > 0 {
		t.table("", each(events, func(e event) []cell {
			name := printable(e.file)
			if e.oldFile != "" {
				name = printable(e.oldFile) + " → " + name
			}
			return []cell{{{e.verb, verbStyles[e.verb]}}, {{name, plain}, {e.aside(), faint}}}
		}))
		t.line()
	}
	for _, failed := range r.failures() {
		t.heading(filesOf(failed), span{"broken: ", alarm}, false)
		for line := range strings.SplitSeq(failed[0].Error, "\n") {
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

func (t *terminal) line(spans ...span) {
	for _, s := range spans {
		if t.color && s.style != plain && s.text != "" {
			fmt.Fprintf(t, "\x1b[%sm%s\x1b[0m", s.style, s.text)
		} else {
			t.WriteString(s.text)
		}
	}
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

func (t *terminal) heading(files []string, prefix span, continued bool) {
	title := cell{prefix, {printable(files[0]), bold}}
	if len(files) > 1 {
		title = cell{prefix, {plural(len(files), "experiment"), bold}, {": " + someOf(files, maxTextFiles, printable), plain}}
	}
	if continued {
		title = append(title, span{"  besides the above", faint})
	}
	t.line(title...)
}

func (t *terminal) section(s section) {
	t.table("  ", slices.Concat(each(s.changes, changeRows)...))
	if len(s.outcomes) == 0 {
		return
	}
	t.line()
	if e := s.onlyEffect(); e != nil {
		var rows [][]cell
		for i, c := range effectCells(e) {
			rows = append(rows, []cell{{{effectLabels[i], faint}}, c})
		}
		rows = applicable(rows, s.outcomes)
		if verdict := &rows[len(rows)-1][1]; e.breaksCheckpoints() {
			*verdict = append(*verdict, span{": " + e.reason(), plain})
		}
		t.table("    ", rows)
		return
	}
	rows := [][]cell{each(append([]string{""}, applicable(effectLabels[:], s.outcomes)...), func(label string) cell { return cell{{label, faint}} })}
	shown, more := first(s.outcomes, maxTextOutcomes)
	for _, o := range shown {
		rows = append(rows, append([]cell{{{someOf(o.files, 1, printable), plain}}}, applicable(effectCells(o.Effect), s.outcomes)...))
	}
	if more > 0 {
		rows = append(rows, []cell{{{"and " + plural(more, "other effect") + "; --format json has them all", faint}}})
	}
	t.table("    ", rows)
}

func effectCells(e *Effect) []cell {
	words := e.words()
	cells := each(words[:], func(text string) cell { return cell{{text, plain}} })
	if e.breaksCheckpoints() {
		cells[len(cells)-1][0].style = alarm
	}
	return cells
}

func changeRows(c sharedChange) [][]cell {
	before, after := span{c.Old.text, red}, span{c.New.text, green}
	mark, values := span{"~ ", yellow}, cell{before, {" → ", faint}, after}
	switch c.Kind {
	case params.Added:
		mark, values = span{"+ ", green}, cell{after}
	case params.Removed:
		mark, values = span{"- ", red}, cell{before}
	}
	path, origin := cell{mark, {c.pathName(), plain}}, cell{{printable(c.Origin) + andMore(c.otherOrigins), faint}}
	if values.width() <= maxInline {
		return [][]cell{{path, values, origin}}
	}
	rows := [][]cell{{path, nil, origin}}
	if before.text != "" {
		rows = append(rows, []cell{{{"    - ", red}, before}})
	}
	if after.text != "" {
		rows = append(rows, []cell{{{"    + ", green}, after}})
	}
	return rows
}
