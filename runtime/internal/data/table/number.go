package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// isMissing reports whether a cell is one of the usual ways to write no value.
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-":
		return true
	}
	return false
}

// parseNumber reads a number with the given decimal mark. The other mark, a
// space or an apostrophe may group its thousands.
func parseNumber(cell string, decimal byte) (float64, bool) {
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
	_, withPoint := parseNumber(cell, '.')
	_, withComma := parseNumber(cell, ',')
	return withPoint || withComma
}

// shownMark returns the decimal mark of the first cell that can have only one, or 0.
func shownMark(cells []string) byte {
	for _, cell := range cells {
		if !strings.ContainsAny(cell, ".,") {
			continue
		}
		_, withPoint := parseNumber(cell, '.')
		if _, withComma := parseNumber(cell, ','); withPoint && !withComma {
			return '.'
		} else if withComma && !withPoint {
			return ','
		}
	}
	return 0
}

// decimalMark returns a column's decimal mark, or else the one that all the file's other columns show, or 0.
func (f *file) decimalMark(c *column) (mark byte) {
	if f.decimal != 0 {
		return f.decimal
	}
	if own := shownMark(c.cells); own != 0 || !strings.ContainsAny(strings.Join(c.cells, ""), ".,") {
		return own
	}
	for _, other := range f.columns {
		switch shown := shownMark(other.cells); {
		case mark == 0:
			mark = shown
		case shown != 0 && shown != mark:
			return 0
		}
	}
	return mark
}

// number reads a cell of a column with that decimal mark, which is 0 if it is not known.
func (f *file) number(cell string, mark byte) (float64, error) {
	if mark == 0 {
		// Semicolons are the habit of places where a point groups thousands.
		if strings.Contains(cell, ",") || strings.Contains(cell, ".") && f.delimiter == ';' {
			a, withPoint := parseNumber(cell, '.')
			if b, withComma := parseNumber(cell, ','); withPoint && withComma {
				return 0, fmt.Errorf(`%q may be %v or %v; set decimal to "." or ","`, cell, a, b)
			}
		}
		mark = '.'
	}
	x, ok := parseNumber(cell, mark)
	if !ok {
		return 0, fmt.Errorf("got %q, want a number such as 12%c5; correct it, or list the column in categorical", cell, mark)
	}
	return x, nil
}

// numbers returns the values of a column, with NaN for those that are missing.
func (t *Table) numbers(name string) ([]float64, error) {
	values := make([]float64, 0, t.Len())
	for _, f := range t.files {
		c, err := f.column(name)
		if err != nil {
			return nil, err
		}
		mark := f.decimalMark(c)
		for i, cell := range c.cells {
			x := math.NaN()
			if !isMissing(cell) {
				if x, err = f.number(cell, mark); err != nil {
					return nil, f.cellError(c, i, err)
				}
			}
			values = append(values, x)
		}
	}
	return values, nil
}
