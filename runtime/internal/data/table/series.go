package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lingo/lingo/runtime/internal/data/rows"
)

// A Series is the rows of a table that measure one thing, in the order of their times.
type Series struct {
	Name  string
	Rows  []int
	Times []float64 // numbers, or seconds since 1970; without a column of times, 0, 1, 2 …
}

// A Timeline is a table's rows as series.
type Timeline struct {
	Series []Series
	Dated  bool // the times are dates, and not numbers

	table  *Table
	column string // of the times
}

// Timeline groups the rows by one column, and checks that the times in another rise
// within each group. Either name may be "", for one series, or for rows that are in order.
func (t *Table) Timeline(seriesColumn, timeColumn string) (*Timeline, error) {
	l := &Timeline{table: t, column: timeColumn}
	names, err := t.seriesNames(seriesColumn)
	if err != nil {
		return nil, err
	}
	times, err := l.readTimes()
	if err != nil {
		return nil, err
	}
	places := map[string]int{}
	for row, name := range names {
		if _, ok := places[name]; !ok {
			places[name], l.Series = len(l.Series), append(l.Series, Series{Name: name})
		}
		s := &l.Series[places[name]]
		at, last := float64(len(s.Rows)), len(s.Rows)-1
		if times != nil {
			at = times[row]
		}
		if last >= 0 && at <= s.Times[last] {
			return nil, l.disorder(row, s.Rows[last], at == s.Times[last], seriesColumn != "")
		}
		s.Rows, s.Times = append(s.Rows, row), append(s.Times, at)
	}
	return l, nil
}

func (l *Timeline) disorder(row, before int, equal, grouped bool) error {
	problem, cure := fmt.Sprintf("is earlier than the %q before it", l.Time(before)), "sort the rows by time, oldest first"
	if equal {
		problem, cure = "is also the time of an earlier row", "keep one row for each time, and give local times their offset from UTC"
	}
	if grouped {
		problem += " in its series"
	} else {
		cure += ", or set series if the table has several"
	}
	return l.errorAt(row, fmt.Errorf("%q %s; %s", l.Time(row), problem, cure))
}

func (t *Table) seriesNames(column string) (names []string, err error) {
	if column == "" {
		return make([]string, t.Len()), nil
	}
	err = t.eachCell(column, func(cell string) error {
		if names = append(names, cell); cell == "" {
			return errors.New("is empty; name the row's series")
		}
		return nil
	})
	return names, err
}

func (l *Timeline) readTimes() (times []float64, err error) {
	if l.column == "" {
		return nil, nil
	}
	for _, f := range l.table.files {
		c := f.byName[rows.NameKey(l.column)]
		if c == nil || !c.isTime || c.twice {
			if c, err = f.column(l.column); err != nil {
				return nil, err
			}
		}
		for i, cell := range c.cells {
			at, dated := parseDate(cell)
			if times == nil {
				l.Dated = dated
			}
			if !l.Dated {
				at, err = f.number(cell, f.decimalMark(c))
			}
			if err != nil || dated != l.Dated {
				return nil, f.cellError(c, i, fmt.Errorf("got %q, want a time in every row: all numbers, or all dates that begin with the year, such as 2024-01-31 or 2024-01-31 18:00", cell))
			}
			times = append(times, at)
		}
	}
	return times, nil
}

// ParseTime reads a number, or a date as seconds since 1970.
func ParseTime(text string) (at float64, dated, ok bool) {
	if at, dated = parseDate(text); dated {
		return at, true, true
	}
	at, ok = ParseNumber(text, '.')
	return at, false, ok
}

// parseDate takes only dates that begin with the year, since 01/02/2024 is ambiguous. One without a zone is in UTC.
func parseDate(text string) (seconds float64, ok bool) {
	if len(text) < len("2006-01") || text[4] != '-' && text[4] != '/' {
		return 0, false
	}
	text = strings.Replace(strings.ReplaceAll(strings.TrimSuffix(text, " UTC"), "/", "-"), " ", "T", 1)
	for _, layout := range [...]string{
		"2006-1-2T15:04:05", time.RFC3339, "2006-1-2", "2006-1-2T15:04", "2006-01",
		"2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	} {
		if at, err := time.Parse(layout, text); err == nil {
			return float64(at.Unix()) + float64(at.Nanosecond())/1e9, true
		}
	}
	return 0, false
}

// locate returns the file of a row, and the row's place in it.
func (t *Table) locate(row int) (*file, int) {
	i := 0
	for ; row >= len(t.files[i].rows); i++ {
		row -= len(t.files[i].rows)
	}
	return t.files[i], row
}

// Time returns a row's time as the file spells it, or "" if there is no column of times.
func (l *Timeline) Time(row int) string {
	if l.column == "" {
		return ""
	}
	f, i := l.table.locate(row)
	return f.byName[rows.NameKey(l.column)].cells[i]
}

func (l *Timeline) errorAt(row int, err error) error {
	f, i := l.table.locate(row)
	return f.cellError(f.byName[rows.NameKey(l.column)], i, err)
}

// Step returns the median time between two rows of a series that are both chosen, or 0 if there are none.
func (l *Timeline) Step(chosen []bool) float64 {
	var steps []float64
	for _, s := range l.Series {
		for i := 1; i < len(s.Rows); i++ {
			if chosen[s.Rows[i-1]] && chosen[s.Rows[i]] {
				steps = append(steps, s.Times[i]-s.Times[i-1])
			}
		}
	}
	if steps == nil {
		return 0
	}
	slices.Sort(steps)
	return steps[(len(steps)-1)/2]
}

// Runs returns for each row of s how many rows in a row end with it, all with a value in each column and each a step
// after the one before. Times are rounded to steps, so that months and summer time are regular.
// A step of 0 takes the rows as they come.
func (l *Timeline) Runs(s Series, columns [][]float64, step float64) ([]int, error) {
	runs := make([]int, len(s.Rows))
	for i, row := range s.Rows {
		steps := 1.0
		if i > 0 && step > 0 {
			steps = math.Round((s.Times[i] - s.Times[i-1]) / step)
		}
		switch {
		case steps == 0:
			return nil, l.errorAt(row, fmt.Errorf("%q is less than half of training's step (%s) after %q; resample the series, or set ignore_gaps",
				l.Time(row), l.spell(step), l.Time(s.Rows[i-1])))
		case slices.ContainsFunc(columns, func(values []float64) bool { return math.IsNaN(values[row]) }):
		case i == 0 || steps > 1:
			runs[i] = 1
		default:
			runs[i] = runs[i-1] + 1
		}
	}
	return runs, nil
}

func (l *Timeline) spell(step float64) string {
	if l.Dated {
		return time.Duration(step * float64(time.Second)).String()
	}
	return fmt.Sprint(step)
}

// Values returns the numbers of a column to forecast, with NaN for those that are missing.
func (t *Table) Values(label string) ([]float64, error) { return t.numbers(label, seriesAdvice) }

const seriesAdvice = "correct it, or leave it empty"

// Hide empties the cells of the rows that are not chosen, so that nothing is learned from them.
func (t *Table) Hide(chosen []bool) {
	for _, f := range t.files {
		for _, c := range f.columns {
			for i := range c.cells {
				if !chosen[i] {
					c.cells[i] = ""
				}
			}
		}
		chosen = chosen[len(f.rows):]
	}
}

// FitSeries learns from the chosen rows alone, and hides the others. So many of spec's first features are labels.
func (t *Table) FitSeries(spec Spec, labels int, chosen []bool) (*Facts, error) {
	t.Hide(chosen)
	var rows []int
	for row, ok := range chosen {
		if ok {
			rows = append(rows, row)
		}
	}
	var columns []Column
	for _, name := range spec.Features[:labels] {
		label, err := t.fitNumbers(name, seriesAdvice, rows)
		if err != nil {
			return nil, err
		}
		label.Flagged = false // No window lacks it.
		columns = append(columns, label)
	}
	features, err := t.fitFeatures(spec.Features[labels:], spec.Categorical, rows)
	return &Facts{Version: factsVersion, Label: columns[0], Features: append(columns, features...)}, err
}
