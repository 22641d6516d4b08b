package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// isMissing reports whether a cell is one of the usual ways to write no value.
func isMissing(cell string) bool {
	if len(cell) > len("<na>") {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-":
		return true
	}
	return false
}

// ParseNumber reads a number with the given decimal mark. The other mark, a
// space or an apostrophe may group its thousands.
func ParseNumber(cell string, decimal byte) (float64, bool) {
	if decimal == '.' && !strings.ContainsFunc(cell, func(r rune) bool { return (r < '0' || r > '9') && r != '.' && r != '-' }) {
		if x, err := strconv.ParseFloat(cell, 64); err == nil { // as most cells are
			return x, math.Abs(x) <= math.MaxFloat32
		}
	}
	cell = strings.ReplaceAll(strings.ReplaceAll(cell, "−", "-"), "’", "'")
	if strings.Trim(cell, "0123456789+-eE.,' ") != "" {
		return 0, false
	}
	whole, fraction, _ := strings.Cut(cell, string(decimal))
	if i := strings.IndexAny(whole, ".,' "); i >= 0 {
		groups := strings.Split(whole, whole[i:i+1])
		if first := strings.TrimLeft(groups[0], "+-"); first == "" || len(first) > 3 || first[0] == '0' {
			return 0, false
		}
		for _, group := range groups[1:] {
			if len(group) != 3 || strings.Trim(group, "0123456789") != "" {
				return 0, false
			}
		}
		whole = strings.Join(groups, "")
	}
	if fraction != "" {
		whole += "." + fraction
	}
	x, err := strconv.ParseFloat(whole, 64)
	return x, err == nil && math.Abs(x) <= math.MaxFloat32
}

// looksNumeric also holds for a number with a sign such as % or $, so that a
// column of those is refused, and not taken for categories.
func looksNumeric(cell string) bool {
	cell = strings.TrimFunc(cell, func(r rune) bool { return strings.ContainsRune("% ()'-", r) || unicode.Is(unicode.Sc, r) })
	_, ok := ParseNumber(cell, '.')
	if !ok {
		_, ok = ParseNumber(cell, ',')
	}
	return ok
}

// shownMark returns the decimal mark of a cell that can have only one, or 0.
func shownMark(cell string) byte {
	if !strings.ContainsAny(cell, ".,") {
		return 0
	}
	_, withPoint := ParseNumber(cell, '.')
	if _, withComma := ParseNumber(cell, ','); withPoint && !withComma {
		return '.'
	} else if withComma && !withPoint {
		return ','
	}
	return 0
}

// sharedMark returns the decimal mark of all the columns that show one, or 0.
func sharedMark(columns []*column) (mark byte) {
	for _, c := range columns {
		if mark = cmp.Or(mark, c.shown); c.shown != 0 && c.shown != mark {
			return 0
		}
	}
	return mark
}

// decimalMark returns a column's decimal mark, or else the one that the file's other columns show, or 0.
func (f *file) decimalMark(c *column) byte {
	switch {
	case c.typed:
		return '.'
	case f.Typed:
		return cmp.Or(f.decimal, c.shown, '.')
	}
	return cmp.Or(f.decimal, c.shown, f.shown)
}

// number reads a cell of a column with that decimal mark, which is 0 if it is not known.
func (f *file) number(cell string, mark byte) (float64, error) {
	if mark == 0 {
		// Semicolons are the habit of places where a point groups thousands.
		if strings.Contains(cell, ",") || strings.Contains(cell, ".") && f.Delimiter == ';' {
			a, withPoint := ParseNumber(cell, '.')
			if b, withComma := ParseNumber(cell, ','); withPoint && withComma {
				return 0, fmt.Errorf(`%q may be %v or %v; set decimal to "." or ","`, cell, a, b)
			}
		}
		mark = '.'
	}
	x, ok := ParseNumber(cell, mark)
	if !ok {
		return 0, fmt.Errorf("got %q, %w such as 12%c5", cell, errNotNumber, mark)
	}
	return x, nil
}

var errNotNumber = errors.New("want a number")

// What to do about a cell that is no number.
const (
	featureAdvice = "correct it, or list the column in categorical"
	labelAdvice   = "correct it, or predict classes with a Classifier"
)

// numbers returns the values of a column, with NaN for those that are missing.
func (t *Table) numbers(name, advice string) ([]float64, error) {
	values := make([]float64, 0, t.Len())
	err := t.eachColumn(name, func(f *file, c *column) (err error) {
		mark := f.decimalMark(c)
		for i, cell := range c.cells {
			x := math.NaN()
			if !isMissing(cell) {
				x, err = f.number(cell, mark)
			}
			if errors.Is(err, errNotNumber) {
				err = fmt.Errorf("%w; %s", err, advice)
			}
			if err != nil {
				return f.cellError(c, i, err)
			}
			values = append(values, x)
		}
		return nil
	})
	return values, err
}

// Moments gathers the mean and the standard deviation of numbers, by Welford's method.
type Moments struct {
	Mean       float64
	n, squares float64
}

// Add takes a number.
func (m *Moments) Add(x float64) {
	m.n++
	step := x - m.Mean
	m.Mean += step / m.n
	m.squares += step * (x - m.Mean)
}

func (m *Moments) varies() bool { return float32(math.Sqrt(m.squares/m.n)) > 0 }

// Deviation returns the standard deviation, or 1 if the numbers are all the same.
func (m *Moments) Deviation() float64 {
	if !m.varies() {
		return 1
	}
	return math.Sqrt(m.squares / m.n)
}
