package runs

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/lingo/lingo/runtime"
)

// The formats of a table.
const (
	Text     = "text"
	JSON     = "json"
	CSV      = "csv"
	Markdown = "markdown"
	LaTeX    = "latex"
)

// absent stands where a row has no value.
const absent = "-"

// Write writes t in one of the formats.
func (t *Table) Write(w io.Writer, format string) error {
	var out string
	switch format {
	case JSON:
		return t.writeJSON(w)
	case CSV:
		return csv.NewWriter(w).WriteAll(t.grid(t.columns(format), csvText))
	case Markdown:
		out = t.markdown()
	case LaTeX:
		out = t.latex()
	default:
		out = t.text()
	}
	_, err := io.WriteString(w, out)
	return err
}

type column struct {
	name    string
	cell    field
	numeric bool
}

// columns returns those of a format. A table for print has no column that says nothing to its reader.
func (t *Table) columns(format string) (all []column) {
	forPrint := format == Markdown || format == LaTeX
	some := func(f func(Row) bool) bool { return slices.ContainsFunc(t.Rows, f) }
	for i, p := range t.Params {
		name := p.Name
		if format == CSV {
			name = p.Path
		}
		all = append(all, column{name: name, cell: func(r Row) string { return r.Values[i] }})
	}
	if len(all) == 0 && (forPrint || t.Grouped) {
		all = append(all, column{name: "name", cell: func(r Row) string { return r.Runs[0].resolved.Name() }})
	}
	if !forPrint || some(func(r Row) bool { return r.State() != string(runtime.RunFinished) }) {
		all = append(all, column{name: "state", cell: Row.State})
	}
	switch {
	case t.Grouped && format == CSV:
		all = append(all, column{"seeds", func(r Row) string { return strconv.Itoa(len(r.Counted)) }, true})
	case t.Grouped:
		all = append(all, column{"seeds", func(r Row) string { return CountOf(len(r.Counted), len(r.Runs)) }, true})
	default:
		all = append(all, column{"step", Row.step, true})
	}
	for _, metric := range t.Metrics {
		all = append(all, t.resultColumns(metric, format)...)
	}
	if !forPrint && !t.Grouped || some(func(r Row) bool { return r.ambiguous }) {
		all = append(all, column{name: "run", cell: func(r Row) string { return r.Runs[0].Folder }})
	}
	if format != LaTeX && some(func(r Row) bool { return r.Dropped() != "" }) {
		all = append(all, column{name: "dropped", cell: Row.Dropped})
	}
	// A failure may be long, so no column follows it.
	if format == CSV || format != LaTeX && some(func(r Row) bool { return r.Failure() != "" }) {
		all = append(all, column{name: "failure", cell: Row.Failure})
	}
	return all
}

func (t *Table) resultColumns(metric, format string) []column {
	of := func(suffix string, spell func(Stat) string) column {
		return column{metric + suffix, func(r Row) string {
			if s, ok := r.Results[metric]; ok {
				return spell(s)
			}
			return ""
		}, true}
	}
	if format != CSV {
		return []column{of("", Stat.String)}
	}
	mean := of("", func(s Stat) string { return exact(s.Mean) })
	if !t.Grouped {
		return []column{mean}
	}
	return []column{mean, of(" std", func(s Stat) string {
		if s.N < 2 {
			return ""
		}
		return exact(s.Std)
	})}
}

func exact(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

// grid returns the header and the rows, with each cell escaped.
func (t *Table) grid(columns []column, escape func(string) string) [][]string {
	lines := make([][]string, 1+len(t.Rows))
	for _, c := range columns {
		lines[0] = append(lines[0], escape(c.name))
		for i, row := range t.Rows {
			lines[1+i] = append(lines[1+i], escape(c.cell(row)))
		}
	}
	return lines
}

// Printable quotes a text that has line breaks, or anything that a terminal would obey.
func Printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
		return strconv.Quote(text)
	}
	return text
}

func plainText(text string) string { return cmp.Or(Printable(text), absent) }

// csvText keeps a spreadsheet from taking a text for a formula.
func csvText(text string) string {
	text = Printable(text)
	if _, isNumber := numeric(text); !isNumber && strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}

// aligned pads the cells of each column to one width, and joins those of each line.
func aligned(lines [][]string, between string) []string {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	joined := make([]string, len(lines))
	for n, line := range lines {
		for i, cell := range line {
			line[i] += strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
		}
		joined[n] = strings.Join(line, between)
	}
	return joined
}

func (t *Table) text() string {
	var b strings.Builder
	for _, line := range aligned(t.grid(t.columns(Text), plainText), "  ") {
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// markdownText escapes all that is markup, HTML or mathematics.
func markdownText(text string) string {
	var b strings.Builder
	for _, r := range plainText(text) {
		if strings.ContainsRune("\\`*_[]<>|~&$", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

func (t *Table) markdown() string {
	columns := t.columns(Markdown)
	lines := slices.Insert(t.grid(columns, markdownText), 1, alignments(columns, "---", "--:"))
	return "| " + strings.Join(aligned(lines, " | "), " |\n| ") + " |\n"
}

func alignments(columns []column, left, right string) []string {
	all := make([]string, len(columns))
	for i, c := range columns {
		if all[i] = left; c.numeric {
			all[i] = right
		}
	}
	return all
}

// latexEscapes also braces [ and *, which would be arguments of the \\ or the rule before them.
var latexEscapes = strings.NewReplacer(append(latexSymbols(),
	`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`,
	`^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`, `>`, `\textgreater{}`, `|`, `\textbar{}`,
	`[`, `{[}`, `]`, `{]}`, `*`, `{*}`, "`", `\textasciigrave{}`, `--`, `-{}-{}`, `"`, `\texttt{\char34}`,
)...)

// latexSymbols pairs Greek letters and common signs, which pdflatex refuses in text, with their commands.
func latexSymbols() (pairs []string) {
	for symbol := range strings.FieldsSeq(`±pm ≤leq ≥geq ≠neq ≈approx ∞infty αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta
		ιiota κkappa λlambda μmu νnu ξxi πpi ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega
		ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega`) {
		_, size := utf8.DecodeRuneInString(symbol)
		pairs = append(pairs, symbol[:size], `$\`+symbol[size:]+`$`)
	}
	return pairs
}

func latexText(text string) string {
	if text == "" {
		return "--"
	}
	return latexEscapes.Replace(Printable(text))
}

func (t *Table) latex() string {
	columns := t.columns(LaTeX)
	var b strings.Builder
	fmt.Fprintf(&b, "\\begin{tabular}{%s}\n\\toprule\n", strings.Join(alignments(columns, "l", "r"), ""))
	for i, line := range aligned(t.grid(columns, latexText), " & ") {
		if b.WriteString(line + " \\\\\n"); i == 0 {
			b.WriteString("\\midrule\n")
		}
	}
	return b.String() + "\\bottomrule\n\\end{tabular}\n"
}

type runJSON struct {
	Label   string              `json:"label,omitempty"`
	Run     string              `json:"run"`
	State   runtime.RunState    `json:"state"`
	Failure string              `json:"failure,omitempty"`
	Dropped string              `json:"dropped,omitempty"`
	Step    int                 `json:"step"`
	Params  map[string]string   `json:"params,omitzero"`
	Results map[string]*float64 `json:"results"`
}

type groupJSON struct {
	Label   string            `json:"label"`
	Params  map[string]string `json:"params"`
	Results map[string]Stat   `json:"results"`
	Runs    []runJSON         `json:"runs"`
}

func (t *Table) writeJSON(w io.Writer) error {
	runs, groups := []runJSON{}, []groupJSON{}
	for _, row := range t.Rows {
		g := groupJSON{Label: row.Label, Params: map[string]string{}, Results: map[string]Stat{}}
		for i, p := range t.Params {
			if row.Values[i] != "" {
				g.Params[p.Path] = row.Values[i]
			}
		}
		for _, metric := range t.Metrics {
			if s, ok := row.Results[metric]; ok {
				g.Results[metric] = s
			}
		}
		for _, r := range row.Runs {
			g.Runs = append(g.Runs, t.jsonOf(r))
		}
		single := g.Runs[0]
		single.Label, single.Params = g.Label, g.Params
		runs, groups = append(runs, single), append(groups, g)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	if t.Grouped {
		return encoder.Encode(groups)
	}
	return encoder.Encode(runs)
}

func (t *Table) jsonOf(r *Run) runJSON {
	out := runJSON{Run: r.Folder, State: r.State, Failure: r.Failure, Dropped: r.Dropped, Step: r.Step, Results: map[string]*float64{}}
	_, values := r.measures()
	for _, metric := range t.Metrics {
		if value, ok := values[metric]; ok {
			out.Results[metric] = orNull(value)
		}
	}
	return out
}
