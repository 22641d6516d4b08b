package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/data/rows"
)

const (
	factsVersion  = 1
	maxCategories = 1000 // each is an input of the model
)

// Facts are what is learned from a table. They are saved with a run, as JSON.
type Facts struct {
	Version  int      `json:"version"`
	Label    Column   `json:"label"`
	Features []Column `json:"features"`
	// Step is the time from one row of a series to the next, if the rows have times.
	Step float64 `json:"step,omitempty"`
}

// A Column is categorical if it has Categories, and else numeric.
type Column struct {
	Name       string   `json:"name"`
	Categories []string `json:"categories,omitempty"`
	Mean       float64  `json:"mean,omitempty"`
	Deviation  float64  `json:"deviation,omitempty"`
	// Flagged adds an input that is 1 where the number is missing.
	Flagged bool `json:"flagged,omitempty"`
	// Constant means that training had one value only, so that the model is always given that.
	Constant bool `json:"constant,omitempty"`
}

// A Spec says what a model makes of a table's columns.
type Spec struct {
	Label       string
	Features    []string // nil for all the others
	Categorical []string // whatever their cells look like
	Classes     []string // nil for those that the label has
	Regression  bool
}

// Fit learns the categories from all of t, and the means from the given rows alone.
func (t *Table) Fit(spec Spec, rows []int) (*Facts, error) {
	label, err := t.fitLabel(spec, rows)
	if err != nil {
		return nil, err
	}
	facts, names := &Facts{Version: factsVersion, Label: label}, spec.Features
	if names == nil {
		if names = t.others(spec.Label); len(names) == 0 {
			return nil, fmt.Errorf("%s has no column but the label", t.files[0].Name)
		}
	}
	facts.Features, err = t.fitFeatures(names, spec.Categorical, rows)
	return facts, err
}

func (t *Table) fitFeatures(names, categorical []string, rows []int) (columns []Column, err error) {
	features, isCategory := setOf(names), setOf(categorical)
	for _, name := range categorical {
		if !features.has(name) {
			return nil, fmt.Errorf("categorical names %q, which is not among the features %q", name, names)
		}
	}
	for _, name := range names {
		c, err := t.fitFeature(name, isCategory.has(name), rows)
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func (t *Table) fitLabel(spec Spec, rows []int) (Column, error) {
	if spec.Classes != nil {
		return Column{Name: spec.Label, Categories: spec.Classes}, nil
	}
	if err := t.checkLabelled(spec.Label); err != nil {
		return Column{}, err
	}
	if spec.Regression {
		return t.fitNumbers(spec.Label, labelAdvice, rows)
	}
	categories, err := t.categories(spec.Label)
	return Column{Name: spec.Label, Categories: categories.Names()}, err
}

func (t *Table) fitFeature(name string, categorical bool, rows []int) (Column, error) {
	l, err := t.look(name)
	switch {
	case err != nil:
		return Column{}, err
	case len(l.cells) == 0:
		return Column{}, fmt.Errorf("%s, column %q: has no values; leave it out of features", t.files[0].Name, name)
	case !categorical && l.mostlyNumeric():
		return t.fitNumbers(name, featureAdvice, rows)
	}
	categories, err := t.categories(name)
	if categories.Len() > maxCategories {
		return Column{}, fmt.Errorf("%s, column %q: has %d categories, want at most %d; group them, or leave it out of features",
			t.files[0].Name, name, categories.Len(), maxCategories)
	}
	return Column{Name: name, Categories: categories.Names(), Constant: categories.Len() == 1 && len(l.cells) == t.Len()}, err
}

func (t *Table) fitNumbers(name, advice string, rows []int) (Column, error) {
	values, err := t.numbers(name, advice)
	if err != nil {
		return Column{}, err
	}
	var moments Moments
	flagged := false
	for _, row := range rows {
		if x := values[row]; math.IsNaN(x) {
			flagged = true
		} else {
			moments.Add(x)
		}
	}
	return Column{Name: name, Mean: moments.Mean, Deviation: moments.Deviation(), Flagged: flagged, Constant: !moments.varies()}, nil
}

func (t *Table) categories(name string) (*Categories, error) {
	categories := &Categories{}
	return categories, t.eachCell(name, func(cell string) error {
		if cell != "" {
			categories.Add(cell)
		}
		return nil
	})
}

// ParseFacts reads facts that were saved as JSON.
func ParseFacts(content []byte) (*Facts, error) {
	f := &Facts{}
	err := json.Unmarshal(content, f)
	invalid := func(c Column) bool { return (len(c.Categories) > 0) == (c.Deviation > 0) }
	switch {
	case f.Version > factsVersion:
		return nil, errors.New("a newer lingo wrote it; upgrade")
	case err != nil:
		return nil, fmt.Errorf("it is damaged: %w", err)
	case f.Version < 1 || len(f.Features) == 0 || invalid(f.Label) || slices.ContainsFunc(f.Features, invalid):
		return nil, errors.New("it is damaged, or not that of a Table")
	}
	return f, nil
}

// Keep gives f those columns of earlier facts that it has too, so that weights that were
// trained with them get the inputs that they know. The label's classes stay in f's order if it lists them.
func (f *Facts) Keep(earlier *Facts, listsClasses bool) {
	known := map[string]Column{}
	for _, c := range earlier.Features {
		known[rows.NameKey(c.Name)] = c
	}
	alike := func(a, b Column) bool {
		return sameName(a.Name, b.Name) && (a.Categories == nil) == (b.Categories == nil)
	}
	for i, c := range f.Features {
		if old, ok := known[rows.NameKey(c.Name)]; ok && alike(c, old) {
			f.Features[i] = old
		}
	}
	if !listsClasses && alike(f.Label, earlier.Label) {
		f.Label = earlier.Label
	}
}

// Names returns the names of the features.
func (f *Facts) Names() (names []string) {
	for _, c := range f.Features {
		names = append(names, c.Name)
	}
	return names
}

// Conflict returns the param in which spec differs from what f was learned
// with, and the value that it had. The param is "" if there is none.
func (f *Facts) Conflict(spec Spec) (param, value string) {
	var categorical []string
	for _, c := range f.Features {
		if len(c.Categories) > 0 {
			categorical = append(categorical, c.Name)
		}
	}
	had := setOf(categorical)
	switch {
	case !sameName(spec.Label, f.Label.Name):
		return "label", fmt.Sprintf("%q", f.Label.Name)
	case spec.Features != nil && !slices.EqualFunc(spec.Features, f.Names(), sameName):
		return "features", fmt.Sprintf("%q", f.Names())
	case spec.Classes != nil && !slices.Equal(spec.Classes, f.Label.Categories):
		return "classes", fmt.Sprintf("%q", f.Label.Categories)
	case slices.ContainsFunc(spec.Categorical, func(name string) bool { return !had.has(name) }):
		return "categorical", fmt.Sprintf("%q", categorical)
	}
	return "", ""
}
