package starter

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"slices"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/table"
	"github.com/lingo/lingo/runtime/internal/usage"
)

//go:embed table.star.tmpl
var tableSource string

// TableOptions says how to read a table. The zero value finds out what it can.
type TableOptions struct {
	Columns  []string // of a file that has no header
	Encoding string   // of a file that has no byte order mark, if that is not UTF-8
	Decimal  string   // the decimal mark, "." or ","
}

// tableExperiment is what the template is filled with.
type tableExperiment struct {
	*table.Suggestion
	TableOptions
	Name, File     string
	DropUnlabelled bool
	ByContent      bool // equal rows stay on one side
	PortionSeed    int
	Epochs         int
}

// FromTable is [Init] for an experiment that predicts the column label of
// a table. Its notes tell of the choices that could surprise.
func FromTable(dir, file, label string, opts TableOptions) (path string, notes []string, err error) {
	e, err := planTable(file, label, opts)
	if err != nil {
		return "", nil, usage.Wrap(err)
	}
	e.File = seenFrom(dir, file)
	e.Name = cmp.Or(nameOf(file), "table")
	source, err := render(tableSource, e)
	if err != nil {
		return "", nil, err
	}
	path, err = writeExperiment(dir, source)
	return path, e.Notes, err
}

func (o TableOptions) check() error {
	if err := charset.Encoding(o.Encoding).Check(); err != nil {
		return fmt.Errorf("--encoding: %w", err)
	}
	if o.Decimal != "" && o.Decimal != "." && o.Decimal != "," {
		return fmt.Errorf(`--decimal: got %q, want "." or ","`, o.Decimal)
	}
	if slices.Contains(o.Columns, "") {
		return fmt.Errorf("--columns: got %q, want a name for each", o.Columns)
	}
	return nil
}

// fewestRows leave one to hold out.
const fewestRows = 3

// readTable returns the rows that have a label, and how many have none.
func readTable(file, label string, opts TableOptions) (data *table.Table, dropped int, err error) {
	read := opts.reading()
	read.Expected, read.DoubtHeader = []string{label}, true
	if data, err = table.Read(file, table.Options{Options: read, Decimal: opts.Decimal}); err != nil {
		return nil, 0, err
	}
	if dropped, err = data.DropUnlabelled(label, nil); err == nil && data.Len() < fewestRows {
		err = fmt.Errorf("%s has too few rows with a label to hold some out; want at least %d", file, fewestRows)
	}
	return data, dropped, err
}

func (o TableOptions) reading() rows.Options {
	return rows.Options{Columns: o.Columns, Encoding: charset.Encoding(o.Encoding)}
}

// readingNotes tell of what reading a table has dropped or guessed.
func readingNotes(t *table.Table, dropped int) (notes []string) {
	if dropped > 0 {
		notes = append(notes, fmt.Sprintf("dropped the rows that have no label, %d of %d", dropped, dropped+t.Len()))
	}
	if len(t.Guessed) > 0 {
		notes = append(notes, t.Guessed[0]+" (for init, --encoding)")
	}
	return notes
}

func planTable(file, label string, opts TableOptions) (*tableExperiment, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	data, dropped, err := readTable(file, label, opts)
	if err != nil {
		return nil, err
	}
	const samples = 20_000 // to train on, roughly
	e := &tableExperiment{TableOptions: opts, DropUnlabelled: dropped > 0, Epochs: min(max(samples/data.Len(), 5), 50)}
	if e.Suggestion, err = data.Suggest(label); err != nil {
		return nil, err
	}
	e.Notes = append(e.Notes, readingNotes(data, dropped)...)
	if e.Text != "" {
		if e.Decimal = cmp.Or(e.Decimal, e.LabelMark); len(data.Guessed) > 0 {
			e.Encoding = string(charset.Windows1252)
		}
		return e, nil
	}
	// A bad cell is better found now than by the first run.
	all, _ := new(input.PortionBase).Select(data.Len()) // without a portion, it cannot fail
	if _, err := data.Fit(e.Spec, all); err != nil {
		return nil, fmt.Errorf("%w\ninit writes no experiment until it can read each column that it would use", err)
	}
	keys, err := data.Keys(e.Features)
	if err != nil {
		return nil, err
	}
	e.planSplit(keys)
	return e, nil
}

// planSplit decides how to hold out rows, given what each holds.
func (e *tableExperiment) planSplit(keys [][]byte) {
	copies := map[string]int{}
	for _, key := range keys {
		copies[string(key)]++
	}
	const fewKinds = 20
	switch repeats := 2*len(copies) <= len(keys); {
	case repeats && len(copies) < fewKinds:
		e.Notes = append(e.Notes, fmt.Sprintf("only %d of the %d rows differ, too few to keep equal rows together: the test has rows that training has too, and a row that is added changes the split", len(copies), len(keys)))
		return
	case repeats:
		e.Notes = append(e.Notes, fmt.Sprintf("only %d of the %d rows differ, and equal rows stay on one side; if they are separate observations that merely agree, remove portion_by", len(copies), len(keys)))
	}
	const heldOut = 0.2
	e.ByContent, e.PortionSeed = true, portionSeed(copies, heldOut)
}

// portionSeed returns one that holds out about that share of the rows, given how many
// have each key. In a small file, a hash may leave one side with far too few.
func portionSeed(copies map[string]int, heldOut float64) (chosen int) {
	const closeEnough, seeds = 0.02, 64
	for seed, best := 0, math.Inf(1); seed < seeds && best > closeEnough; seed++ {
		test, n, all := input.PortionBase{Portion: []float64{1 - heldOut, 1}, PortionSeed: seed}, 0, 0
		for key, count := range copies {
			if all += count; test.Holds([]byte(key)) {
				n += count
			}
		}
		if miss := math.Abs(float64(n)/float64(all) - heldOut); miss < best && n > 0 && n < all {
			chosen, best = seed, miss
		}
	}
	return chosen
}
