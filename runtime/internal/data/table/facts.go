package table

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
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
}

// A Column is categorical if it has Categories, and else numeric.
type Column struct {
	Name       string   `json:"name"`
	Categories []string `json:"categories,omitempty"`
	Mean       float64  `json:"mean,omitempty"`
	Deviation  float64  `json:"deviation,omitempty"`
	// Flagged adds an input that is 1 where the number is missing.
	Flagged bool `json:"flagged,omitempty"`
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
			return nil, fmt.Errorf("%s has no column but the label", t.files[0].name)
		}
	}
	for _, name := range spec.Categorical {
		if indexOf(names, name) < 0 {
			return nil, fmt.Errorf("categorical names %q, which is not among the features %q", name, names)
		}
	}
	for _, name := range names {
		c, err := t.fitFeature(name, indexOf(spec.Categorical, name) >= 0, rows)
		if err != nil {
			return nil, err
		}
		facts.Features = append(facts.Features, c)
	}
	return facts, nil
}

func (t *Table) fitLabel(spec Spec, rows []int) (Column, error) {
	if spec.Classes != nil {
		return Column{Name: spec.Label, Categories: spec.Classes}, nil
	}
	if err := t.checkLabelled(spec.Label); err != nil {
		return Column{}, err
	}
	if spec.Regression {
		return t.fitNumbers(spec.Label, rows)
	}
	s, err := t.survey(spec.Label)
	return Column{Name: spec.Label, Categories: s.categories}, err
}

var errNoLabel = errors.New("the label is missing; fill it in, or remove the row")

func (t *Table) checkLabelled(label string) error {
	return t.eachCell(label, func(cell string) error {
		// As a label, "none" is more likely the name of a class.
		if isMissing(cell) && !strings.EqualFold(cell, "none") && cell != "-" {
			return errNoLabel
		}
		return nil
	})
}

func (t *Table) fitFeature(name string, categorical bool, rows []int) (Column, error) {
	s, err := t.survey(name)
	switch {
	case err != nil:
		return Column{}, err
	case s.present == 0:
		return Column{}, fmt.Errorf("%s, column %q: has no values; leave it out of features", t.files[0].name, name)
	case !categorical && s.mostlyNumeric():
		return t.fitNumbers(name, rows)
	case len(s.categories) > maxCategories:
		return Column{}, fmt.Errorf("%s, column %q: has %d categories, want at most %d; group them, or leave it out of features",
			t.files[0].name, name, len(s.categories), maxCategories)
	}
	return Column{Name: name, Categories: s.categories}, nil
}

func (t *Table) fitNumbers(name string, rows []int) (Column, error) {
	values, err := t.numbers(name)
	if err != nil {
		return Column{}, err
	}
	c := Column{Name: name, Deviation: 1}
	var n, squares float64
	for _, row := range rows {
		x := values[row]
		if math.IsNaN(x) {
			c.Flagged = true
			continue
		}
		n++
		step := x - c.Mean // Welford's method
		c.Mean += step / n
		squares += step * (x - c.Mean)
	}
	if deviation := math.Sqrt(squares / n); float32(deviation) > 0 {
		c.Deviation = deviation
	}
	return c, nil
}

// A survey is what the cells of a column look like.
type survey struct {
	present, numeric int
	categories       []string // sorted: by value if they are numbers
}

func (s survey) mostlyNumeric() bool { return 2*s.numeric >= s.present }

func (t *Table) survey(name string) (s survey, err error) {
	spellings := map[string]string{} // the first of each category
	err = t.eachCell(name, func(cell string) error {
		if !isMissing(cell) {
			s.present++
		}
		if looksNumeric(cell) {
			s.numeric++
		}
		if key := category(cell); cell != "" && spellings[key] == "" {
			spellings[key] = withoutFraction(cell)
		}
		return nil
	})
	for _, key := range slices.SortedFunc(maps.Keys(spellings), func(a, b string) int {
		x, _ := parseNumber(a, '.')
		y, _ := parseNumber(b, '.')
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
	}) {
		s.categories = append(s.categories, spellings[key])
	}
	return s, err
}

// category returns what all spellings of a category have in common. Letter case
// and a final period do not count in a word, but may in a short code.
func category(cell string) string {
	const shortestWord = 3
	word := strings.TrimSuffix(norm.NFKC.String(cell), ".")
	if utf8.RuneCountInString(word) >= shortestWord || strings.EqualFold(word, "no") {
		return withoutFraction(strings.ToLower(word))
	}
	return cell
}

// withoutFraction undoes what programs do to codes: 3.0 is 3.
func withoutFraction(cell string) string {
	if i := len(cell) - len(".0"); i > 0 && (cell[i:] == ".0" || cell[i:] == ",0") && strings.Trim(cell[:i], "-0123456789") == "" {
		return cell[:i]
	}
	return cell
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

// Names returns the names of the features.
func (f *Facts) Names() (names []string) {
	for _, c := range f.Features {
		names = append(names, c.Name)
	}
	return names
}

// Conflict returns the param in which spec differs from what f was learned
// with, and the value that it had. The param is "" if there is none.
func (f *Facts) Conflict(spec Spec) (param, had string) {
	var categorical []string
	for _, c := range f.Features {
		if len(c.Categories) > 0 {
			categorical = append(categorical, c.Name)
		}
	}
	switch {
	case !sameName(spec.Label, f.Label.Name):
		return "label", fmt.Sprintf("%q", f.Label.Name)
	case spec.Features != nil && !slices.EqualFunc(spec.Features, f.Names(), sameName):
		return "features", fmt.Sprintf("%q", f.Names())
	case spec.Classes != nil && !slices.Equal(spec.Classes, f.Label.Categories):
		return "classes", fmt.Sprintf("%q", f.Label.Categories)
	case slices.ContainsFunc(spec.Categorical, func(name string) bool { return indexOf(categorical, name) < 0 }):
		return "categorical", fmt.Sprintf("%q", categorical)
	}
	return "", ""
}
