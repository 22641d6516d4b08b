package inputs

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

// Table reads the rows of CSV, TSV and Parquet files.
type Table struct {
	input.PortionBase `doc:"Labelled rows of CSV, TSV, Parquet or JSON files. Numbers are standardized and categories one-hot, with statistics fitted on the training split, and training shuffles the rows each epoch."`
	FilePattern       registry.File    `param:"file_pattern,required" doc:"A file, a pattern with * or ** for several, or a folder of Parquet parts."`
	Label             string           `param:"label,required" doc:"The column to predict."`
	Features          []string         `param:"features" minlen:"1" doc:"The columns to predict it from. None means all the others."`
	Categorical       []string         `param:"categorical" doc:"Features that are categories even if they look like numbers. Columns of text are always categories."`
	Classes           []string         `param:"classes" minlen:"2" doc:"The label's values, in the order of their classes. None means the training split's values, sorted."`
	BatchSize         int              `param:"batch_size" min:"1" doc:"Rows in a batch. The last batch of an epoch may have fewer."`
	Decimal           string           `param:"decimal" doc:"The decimal mark of numbers that are stored as text, \".\" or \",\". Empty finds it out, and refuses a number that could be read either way."`
	UnknownIsMissing  bool             `param:"unknown_is_missing,operational" doc:"Whether a category that training did not have counts as missing. Otherwise it is an error."`
	Columns           []string         `param:"columns" minlen:"1" doc:"Names the columns of files that have no header."`
	Encoding          charset.Encoding `param:"encoding" doc:"The encoding of files without a byte order mark, such as \"windows-1251\". Empty means UTF-8, or with a note Windows-1252 for a file that is not UTF-8."`
	DropUnlabelled    bool             `param:"drop_unlabelled" doc:"Whether rows without a label are dropped, with a count. Otherwise they are an error."`
	PortionBy         []string         `param:"portion_by" minlen:"1" doc:"The columns whose values decide a row's portion, so that rows that agree in them stay together, and none moves as the file grows. None shuffles the rows by their number."`

	fittedColumns
}

func init() { registry.Register(Table{BatchSize: 32}) }

var errNoFacts = errors.New("a Table cannot be opened before it has adopted its facts")

// Validate checks the names of the columns and the classes, and the decimal mark.
func (t *Table) Validate() error {
	switch {
	case strings.TrimSpace(t.Label) == "":
		return t.Errorf("label", "is empty; name the column to predict")
	case slices.ContainsFunc(t.Features, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(t.Label)) }):
		return t.Errorf("features", "has the label %q, which would give the answer away; remove it", t.Label)
	}
	return cmp.Or(checkDecimal(&t.Node, t.Decimal), checkClasses(&t.Node, t.Classes), checkColumns(&t.Node, t.Columns),
		checkEncoding(&t.Node, t.Encoding), t.PortionBase.Validate())
}

// Suits implements [input.Input].
func (t *Table) Suits(limits input.Limits) error {
	switch classes := t.ClassNames(); {
	case limits.Regression && classes != nil:
		return t.Errorf("classes", "a Regressor predicts a quantity, which has no classes; remove them, or use a Classifier")
	case !limits.Regression && limits.NumClasses == 0:
		return t.Errorf("", "can feed only a task that predicts a class or a quantity, such as Classifier or Regressor")
	case !limits.Regression && t.facts != nil && classes == nil:
		return t.Errorf("label", "was learned as a quantity, which has no classes; use a Regressor")
	case classes != nil && len(classes) != limits.NumClasses:
		const shown = 10
		return t.Errorf("label", "%q has %d classes (beginning %q), but num_classes is %d; make them agree, or use a Regressor for a quantity",
			t.Label, len(classes), classes[:min(len(classes), shown)], limits.NumClasses)
	}
	return nil
}

// Layouts implements [input.Input].
func (t *Table) Layouts(limits input.Limits) [][]input.Feature {
	layouts := labelledLayouts(t.BatchSize, []int{t.width()})
	if limits.Regression && needCentering(t.LabelScale()) {
		layouts[0] = append(layouts[0], input.Feature{Name: input.CenteredLabels, Shape: []int{t.BatchSize}})
	}
	return layouts
}

func (t *Table) spec() table.Spec {
	return table.Spec{Label: t.Label, Features: t.Features, Categorical: t.Categorical, Classes: t.Classes}
}

func (t *Table) options(expected []string) table.Options {
	return table.Options{Options: rows.Options{Expected: expected, Columns: t.Columns, Encoding: t.Encoding}, Decimal: t.Decimal}
}

// read returns the table, and the rows of it that are in the portion.
func (t *Table) read() (data *table.Table, chosen []int, notes noted, err error) {
	if data, err = table.Read(t.FilePattern.Path(), t.options(append([]string{t.Label}, t.Features...))); err != nil {
		return nil, nil, nil, t.dataError(err)
	}
	notes = encodingNotes(&t.Node, data.Guessed)
	if t.DropUnlabelled {
		dropped, err := data.DropUnlabelled(t.Label, t.ClassNames())
		switch {
		case err != nil:
			return nil, nil, nil, t.dataError(err)
		case data.Len() == 0:
			return nil, nil, nil, t.Errorf("drop_unlabelled", "leaves none of the %d rows", dropped)
		case dropped > 0:
			notes = append(notes, noteDropped(&t.Node, dropped, t.FilePattern.String()))
		}
	}
	chosen, err = t.choose(data)
	return data, chosen, notes, err
}

func noteDropped(n *registry.Node, dropped int, files string) error {
	return n.Errorf("drop_unlabelled", "drops the rows of %s that have no label, %d in all", files, dropped)
}

func (t *Table) choose(data *table.Table) (chosen []int, err error) {
	if t.PortionBy == nil {
		return t.Select(data.Len())
	}
	keys, err := data.Keys(t.PortionBy)
	if err != nil {
		return nil, t.Errorf("portion_by", "%v", err)
	}
	for row, key := range keys {
		if t.Holds(key) {
			chosen = append(chosen, row)
		}
	}
	if chosen == nil {
		return nil, t.Errorf("portion", "leaves none of the %d samples; widen it, or try another portion_seed", data.Len())
	}
	return chosen, nil
}

func (t *Table) dataError(err error) error { return t.Errorf("file_pattern", "%v", err) }

// Fit implements [input.Fitter].
func (t *Table) Fit(limits input.Limits) ([]byte, error) { return t.fit(limits, &table.Facts{}) }

// Refit implements [input.Refitter], for a table with another label, or other features or classes.
func (t *Table) Refit(limits input.Limits, content []byte) ([]byte, error) {
	if earlier, err := table.ParseFacts(content); err == nil { // Adopt reports what is no Table's
		if param, _ := earlier.Conflict(t.spec()); param != "" {
			return t.fit(limits, earlier)
		}
	}
	return content, nil
}

func (t *Table) fit(limits input.Limits, earlier *table.Facts) ([]byte, error) {
	data, chosen, _, err := t.read()
	if err != nil {
		return nil, err
	}
	spec := t.spec()
	spec.Regression = limits.Regression
	facts, err := data.Fit(spec, chosen)
	if err != nil {
		return nil, t.dataError(err)
	}
	facts.Keep(earlier, t.Classes != nil)
	content, err := json.MarshalIndent(facts, "", "  ")
	return append(content, '\n'), err
}

// Adopt implements [input.Fitter].
func (t *Table) Adopt(content []byte) error { return t.adopt(&t.Node, t.spec(), content) }

// ClassNames implements [input.ClassNamer].
func (t *Table) ClassNames() []string {
	if t.facts == nil {
		return t.Classes
	}
	return t.facts.Label.Categories
}

// Open implements [input.Input]. It holds the table in memory.
func (t *Table) Open(limits input.Limits) (input.Source, error) {
	if t.facts == nil {
		return nil, errNoFacts
	}
	if err := t.Suits(limits); err != nil {
		return nil, err
	}
	data, chosen, notes, err := t.read()
	if err != nil {
		return nil, err
	}
	features, err := t.facts.Encoder(t.UnknownIsMissing).Encode(data)
	if err != nil {
		return nil, t.dataError(err)
	}
	labels, err := t.facts.Labels(data)
	if err != nil {
		return nil, t.dataError(err)
	}
	return newTableSource(t.Layouts(limits)[0], features, labels, t.facts.Label.Mean, chosen, notes), nil
}

// OpenUnlabelled implements [input.UnlabelledOpener]. Other columns than the features are ignored.
func (t *Table) OpenUnlabelled(path string, limits input.Limits) (input.Source, error) {
	if t.facts == nil {
		return nil, errNoFacts
	}
	opts := t.options(t.facts.Names())
	opts.Optional = []string{t.Label}
	stream, err := table.Open(path, opts)
	if err != nil {
		return nil, err
	}
	notes := append(encodingNotes(&t.Node, stream.Outline.Guessed), emptyNotes(&t.Node, path, t.facts.Empty(stream.Outline))...)
	return &unlabelledTable{noted: notes, layout: t.Layouts(limits)[0], stream: stream, encoder: t.facts.Encoder(t.UnknownIsMissing), stop: func() {}}, nil
}
