package table

import (
	"fmt"
	"math"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/seen"
)

// Width returns the number of inputs that a row becomes.
func (f *Facts) Width() (n int) {
	for _, c := range f.Features {
		n += c.width()
	}
	return n
}

// InputNames returns a name for each of the inputs that a row becomes.
func (f *Facts) InputNames() (names []string) {
	for _, c := range f.Features {
		name := rows.NameKey(c.Name)
		for _, category := range c.Categories {
			names = append(names, name+"="+category)
		}
		if len(c.Categories) == 0 {
			names = append(names, name)
		}
		if c.Flagged {
			names = append(names, name+" is missing")
		}
	}
	return names
}

func (c *Column) width() int {
	if c.Flagged {
		return 2
	}
	return max(len(c.Categories), 1)
}

// Rows are the features of a table, with one number for each cell.
type Rows struct {
	features []Column
	values   [][]float64 // by feature: a number or the place of a category, or NaN if it is missing
	count    int
}

// Len returns the number of rows.
func (r *Rows) Len() int { return r.count }

// Keys returns a function that gives the key of a row: a hash of its cells, whatever
// the order of the columns and the fitted statistics.
func (r *Rows) Keys() func(row int) uint64 {
	columns := make([]uint64, len(r.features))
	for i, c := range r.features {
		columns[i] = seen.TextKey(rows.NameKey(c.Name))
	}
	return func(row int) (key uint64) {
		for i, values := range r.values {
			switch x, categories := values[row], r.features[i].Categories; {
			case math.IsNaN(x):
			case len(categories) > 0:
				key += seen.Cell(columns[i], seen.TextKey(categories[int(x)]))
			default:
				key += seen.Cell(columns[i], math.Float64bits(x))
			}
		}
		return key
	}
}

// An Encoder makes [Rows] of tables.
type Encoder struct {
	features         []Column
	indexes          []CategoryIndex
	unknownIsMissing bool
}

// Encoder returns one for which a category that f lacks is an error, or else missing.
func (f *Facts) Encoder(unknownIsMissing bool) *Encoder {
	e := &Encoder{features: f.Features, unknownIsMissing: unknownIsMissing}
	for _, c := range f.Features {
		e.indexes = append(e.indexes, IndexCategories(c.Categories))
	}
	return e
}

// Encode returns the features of t.
func (e *Encoder) Encode(t *Table) (*Rows, error) {
	rows := &Rows{features: e.features, count: t.Len()}
	for i, c := range e.features {
		values, err := c.values(t, e.indexes[i], featureAdvice, func(cell string) error {
			if e.unknownIsMissing || c.Constant || isMissing(cell) {
				return nil
			}
			return fmt.Errorf("training had no category %q (unknown_is_missing = True allows that)%s", cell, params.Hint(cell, c.Categories))
		})
		if err != nil {
			return nil, err
		}
		rows.values = append(rows.values, values)
	}
	return rows, nil
}

// Labels returns the class of each row of t, or its quantity in the label's own units.
func (f *Facts) Labels(t *Table) ([]float64, error) {
	labels, err := f.Label.values(t, IndexCategories(f.Label.Categories), labelAdvice, func(cell string) error {
		if cell == "" {
			return errNoLabel
		}
		return fmt.Errorf("%q is not one of the classes%s", cell, params.Hint(cell, f.Label.Categories))
	})
	if err != nil {
		return nil, err
	}
	row := -1
	return labels, t.eachCell(f.Label.Name, func(string) error {
		if row++; math.IsNaN(labels[row]) {
			return errNoLabel
		}
		return nil
	})
}

// values reads c from t. What is none of its categories is missing, unless unknown objects.
func (c *Column) values(t *Table, index CategoryIndex, advice string, unknown func(cell string) error) ([]float64, error) {
	if len(c.Categories) == 0 {
		return t.numbers(c.Name, advice)
	}
	values := make([]float64, 0, t.Len())
	err := t.eachCell(c.Name, func(cell string) error {
		if place, ok := index.Find(cell); ok {
			values = append(values, float64(place))
			return nil
		}
		values = append(values, math.NaN())
		return unknown(cell)
	})
	return values, err
}

// Fill writes the [Facts.Width] inputs of a row: numbers standardized, and categories one-hot.
func (r *Rows) Fill(inputs []float32, row int) {
	clear(inputs)
	for i, c := range r.features {
		switch x := r.values[i][row]; {
		case c.Constant && len(c.Categories) > 0:
			inputs[0] = 1
		case math.IsNaN(x):
			if c.Flagged {
				inputs[1] = 1
			}
		case len(c.Categories) > 0:
			inputs[int(x)] = 1
		case !c.Constant:
			inputs[0] = float32((x - c.Mean) / c.Deviation)
		}
		inputs = inputs[c.width():]
	}
}

// Empty returns the features that have no value in any row of t, and so are always taken as missing.
func (f *Facts) Empty(t *Table) (names []string) {
	for _, feature := range f.Features {
		index, key := IndexCategories(feature.Categories), rows.NameKey(feature.Name)
		hasValue := func(f *file) bool {
			c := f.byName[key]
			if c == nil { // Encode reports that.
				return true
			}
			_, isCategory := index.Find(c.blank) // such as "None"
			return c.filled || isCategory
		}
		if !feature.Constant && !slices.ContainsFunc(t.files, hasValue) {
			names = append(names, feature.Name)
		}
	}
	return names
}
