package inputs

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

// Table reads the rows of CSV, TSV and Parquet files.
type Table struct {
	input.PortionBase `doc:"Labelled rows of CSV, TSV or Parquet files. Numbers are standardized and categories one-hot, with statistics fitted on the training split, and training shuffles the rows each epoch."`
	FilePattern       registry.File `param:"file_pattern,required" doc:"The file, or a pattern with * or ** for several. Each has a header that names its columns."`
	Label             string        `param:"label,required" doc:"The column to predict."`
	Features          []string      `param:"features" minlen:"1" doc:"The columns to predict it from. None means all the others."`
	Categorical       []string      `param:"categorical" doc:"Features that are categories even if they look like numbers. Columns of text are always categories."`
	Classes           []string      `param:"classes" minlen:"2" doc:"The label's values, in the order of their classes. None means the training split's values, sorted."`
	BatchSize         int           `param:"batch_size" min:"1" doc:"Rows in a batch. The last batch of an epoch may have fewer."`
	Decimal           string        `param:"decimal" doc:"The decimal mark of text files, \".\" or \",\". Empty finds it out, and refuses a number that could be read either way."`
	UnknownIsMissing  bool          `param:"unknown_is_missing,operational" doc:"Whether a category that training did not have counts as missing. Otherwise it is an error."`

	facts *table.Facts
}

func init() { registry.Register(Table{BatchSize: 32}) }

var errNoFacts = errors.New("a Table cannot be opened before it has adopted its facts")

// Validate checks the names of the columns and the classes, and the decimal mark.
func (t *Table) Validate() error {
	switch {
	case strings.TrimSpace(t.Label) == "":
		return t.Errorf("label", "is empty; name the column to predict")
	case t.Decimal != "" && t.Decimal != "." && t.Decimal != ",":
		return t.Errorf("decimal", `got %q, want ".", "," or ""`, t.Decimal)
	case slices.ContainsFunc(t.Features, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(t.Label)) }):
		return t.Errorf("features", "has the label %q, which would give the answer away; remove it", t.Label)
	}
	for i, name := range t.Classes {
		if name == "" || slices.Index(t.Classes, name) < i {
			return t.Errorf("classes", "got %q, want names that differ and are not empty", t.Classes)
		}
	}
	return t.PortionBase.Validate()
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
func (t *Table) Layouts(input.Limits) [][]input.Feature {
	width := input.UnknownSize
	if t.facts != nil {
		width = t.facts.Width()
	}
	return labelledLayouts(t.BatchSize, []int{width})
}

func (t *Table) spec() table.Spec {
	return table.Spec{Label: t.Label, Features: t.Features, Categorical: t.Categorical, Classes: t.Classes}
}

func (t *Table) options(columns []string) table.Options {
	opts := table.Options{Columns: columns}
	if t.Decimal != "" {
		opts.Decimal = t.Decimal[0]
	}
	return opts
}

// read returns the table, and the rows of it that are in the portion.
func (t *Table) read() (*table.Table, []int, error) {
	data, err := table.Read(t.FilePattern.Path(), t.options(append([]string{t.Label}, t.Features...)))
	if err != nil {
		return nil, nil, t.dataError(err)
	}
	rows, err := t.Select(data.Len())
	return data, rows, err
}

func (t *Table) dataError(err error) error { return t.Errorf("file_pattern", "%v", err) }

// Fit implements [input.Fitter].
func (t *Table) Fit(limits input.Limits) ([]byte, error) {
	data, rows, err := t.read()
	if err != nil {
		return nil, err
	}
	spec := t.spec()
	spec.Regression = limits.Regression
	facts, err := data.Fit(spec, rows)
	if err != nil {
		return nil, t.dataError(err)
	}
	content, err := json.MarshalIndent(facts, "", "  ")
	return append(content, '\n'), err
}

// Adopt implements [input.Fitter].
func (t *Table) Adopt(content []byte) error {
	facts, err := table.ParseFacts(content)
	if err != nil {
		return err
	}
	if param, had := facts.Conflict(t.spec()); param != "" {
		got, _ := t.Params().Get(param) // it is one of Table's
		return t.Errorf(param, "got %s, but training has %s; keep those in every split, so that each column means the same", params.Format(got), had)
	}
	t.facts = facts
	return nil
}

// ClassNames implements [input.ClassNamer].
func (t *Table) ClassNames() []string {
	if t.facts == nil {
		return t.Classes
	}
	return t.facts.Label.Categories
}

// LabelScale implements [input.LabelScaler].
func (t *Table) LabelScale() (mean, deviation float64) {
	if t.facts == nil || t.facts.Label.Deviation == 0 {
		return 0, 1
	}
	return t.facts.Label.Mean, t.facts.Label.Deviation
}

// Open implements [input.Input]. It holds the table in memory.
func (t *Table) Open(limits input.Limits) (input.Source, error) {
	if t.facts == nil {
		return nil, errNoFacts
	}
	if err := t.Suits(limits); err != nil {
		return nil, err
	}
	data, rows, err := t.read()
	if err != nil {
		return nil, err
	}
	features, err := t.facts.Encode(data, t.UnknownIsMissing)
	if err != nil {
		return nil, t.dataError(err)
	}
	labels, err := t.facts.Labels(data)
	if err != nil {
		return nil, t.dataError(err)
	}
	return newTableSource(t.Layouts(limits)[0], features, labels, rows), nil
}

// OpenUnlabelled implements [input.UnlabelledOpener]. Other columns than the features are ignored.
func (t *Table) OpenUnlabelled(path string, limits input.Limits) (input.Source, error) {
	if t.facts == nil {
		return nil, errNoFacts
	}
	data, err := table.Read(path, t.options(t.facts.Names()))
	if err != nil {
		return nil, err
	}
	features, err := t.facts.Encode(data, t.UnknownIsMissing)
	if err != nil {
		return nil, err
	}
	rows, err := new(input.PortionBase).Select(data.Len())
	return newTableSource(t.Layouts(limits)[0], features, make([]float64, data.Len()), rows), err
}
