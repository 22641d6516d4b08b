package report

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// absent stands where a run has no value.
const absent = "–"

// A table has a row for each run, and a column for each thing that is compared.
type table struct {
	Columns []string
	Rows    []row
}

type row struct {
	Label, Color string
	Cells        []cell
}

type cell struct {
	Text   string
	Marked bool
}

func newTable(runs []run) table {
	var t table
	for _, r := range runs {
		t.Rows = append(t.Rows, row{Label: r.Label, Color: r.Color})
	}
	return t
}

// addColumn adds one in which every run has that text, and returns its index.
func (t *table) addColumn(name, text string) int {
	t.Columns = append(t.Columns, name)
	for i := range t.Rows {
		t.Rows[i].Cells = append(t.Rows[i].Cells, cell{Text: text})
	}
	return len(t.Columns) - 1
}

// results has how far each run has come, and its last evaluations.
func results(runs []run) table {
	t := newTable(runs)
	for i, run := range runs {
		set := func(name, text string) {
			column := slices.Index(t.Columns, name)
			if column < 0 {
				column = t.addColumn(name, absent)
			}
			t.Rows[i].Cells[column].Text = text
		}
		var last runtime.Record
		for _, r := range run.Records {
			last.Step, last.Elapsed = max(last.Step, r.Step), r.Elapsed
		}
		set("step", units.Count(int64(last.Step)))
		set("time", time.Duration(last.Elapsed*float64(time.Second)).Round(time.Second/10).String())
		for _, r := range run.Records {
			for _, m := range r.Numbers() {
				if plotted(m.Name) && (r.Mode == runtime.ModeEval || m.Name == loss) {
					set(r.Series()+" "+m.Name, number(m.Value))
				}
			}
		}
	}
	return t
}

// differences has each param in which a run differs from the first.
func differences(runs []run) table {
	t := newTable(runs)
	// A removed item and the item that moved up into its place have the same path.
	type param struct{ path, old string }
	columns := map[param]int{}
	first := runs[0].Experiment.Minimal()
	for i := 1; i < len(runs); i++ {
		for _, c := range params.Diff(first, runs[i].Experiment.Minimal()) {
			p := param{cmp.Or(c.Path.String(), "experiment"), runs[0].spell(c.Path, c.Old)}
			if _, ok := columns[p]; !ok {
				columns[p] = t.addColumn(p.path, p.old)
			}
			t.Rows[i].Cells[columns[p]] = cell{Text: runs[i].spell(c.Path, c.New), Marked: true}
		}
	}
	return t
}

// spell words the value that the run has at a path, with the root's defaults in the place of None.
func (r run) spell(path params.Path, v params.Value) string {
	switch v.(type) {
	case nil:
		return absent
	case params.None:
		if inherited, err := r.Experiment.Resolved().Get(path.String()); err == nil && len(path) == 1 {
			v = inherited
		}
	}
	return params.Format(v)
}

func number(x float64) string { return strconv.FormatFloat(x, 'g', 5, 64) }
