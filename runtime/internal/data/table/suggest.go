package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// fewValues is the most that a column has and still passes for classes or categories in any table.
const fewValues = 20

// Suggest returns how a first model might use t, and a note on each choice that could surprise.
func (t *Table) Suggest(label string) (spec Spec, notes []string, err error) {
	if spec, err = t.suggestLabel(label); err != nil {
		return Spec{}, nil, err
	}
	if !spec.Regression && looksNumeric(spec.Classes[0]) {
		notes = append(notes, fmt.Sprintf("%q has few values, so they are taken for classes; for a quantity, use a Regressor", label))
	}
	for _, name := range t.others(label) {
		s, err := t.survey(name)
		// A few cells of text among numbers are mistakes, for Fit to point out.
		numeric := s.mostlyNumeric() && (4*s.numeric >= 3*s.present)
		reason := ""
		switch distinct := len(s.categories); {
		case name == "":
			reason = "it has no name"
		case err != nil:
			reason = err.Error()
		case s.present == 0:
			reason = "it has no values"
		case distinct == t.Len() && namesRows(name), !numeric && distinct > min(max(s.present/2, fewValues), maxCategories):
			reason = fmt.Sprintf("its %d different values look like names, dates or ids", distinct)
		case !numeric:
			spec.Categorical = append(spec.Categorical, name)
		}
		if reason != "" {
			notes = append(notes, fmt.Sprintf("left out the column %q: %s", name, reason))
		} else {
			spec.Features = append(spec.Features, name)
		}
	}
	if spec.Features == nil {
		return Spec{}, nil, fmt.Errorf("%s has no column to learn from%s", t.files[0].name, strings.Join(slices.Insert(notes, 0, ""), "\n  "))
	}
	return spec, notes, nil
}

func namesRows(column string) bool {
	lower := strings.ToLower(column)
	return lower == "id" || lower == "index" || lower == "__index_level_0__" ||
		strings.HasSuffix(lower, "_id") || strings.HasSuffix(lower, " id") || strings.HasSuffix(column, "Id")
}

// suggestLabel takes text, and a few whole numbers that recur, for classes.
func (t *Table) suggestLabel(label string) (Spec, error) {
	if err := t.checkLabelled(label); err != nil {
		return Spec{}, err
	}
	s, err := t.survey(label)
	if err != nil {
		return Spec{}, err
	}
	distinct := len(s.categories)
	if distinct < 2 {
		return Spec{}, fmt.Errorf("%s, column %q: has one value only, so there is nothing to predict", t.files[0].name, label)
	}
	if s.mostlyNumeric() && distinct > 2 {
		values, err := t.numbers(label)
		if err != nil {
			return Spec{}, err
		}
		fractional := slices.ContainsFunc(values, func(x float64) bool { return x != math.Trunc(x) })
		if fractional || distinct > min(fewValues, t.Len()/2) {
			return Spec{Label: label, Regression: true}, nil
		}
	}
	return Spec{Label: label, Classes: s.categories}, nil
}
