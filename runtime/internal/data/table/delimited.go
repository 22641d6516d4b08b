package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/data/text"
)

const (
	delimiters  = ",;\t|"
	headerReach = 50 // how many rows may hold the header
)

// A header is a row that may name the columns, as one delimiter cuts it.
type header struct {
	delimiter rune
	names     []string
	known     int // how many of the expected names it has
	line      int
	above     int // the most cells that a row above it fills
}

func parseDelimited(name string, content []byte, opts Options) (*file, error) {
	all, err := text.DecodeAll(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	all = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimRight(all, "\x1a"))
	h := findHeader(all, opts.Columns)
	switch {
	case h.line == 0:
		return nil, fmt.Errorf("%s has no header; want a row that names the columns", name)
	case h.known > 0 && h.above >= max(filled(h.names), 2):
		return nil, fmt.Errorf("%s has what looks like data above its header in row %d; move or remove it", name, h.line)
	}
	f := &file{name: name, decimal: opts.Decimal, delimiter: h.delimiter}
	for _, name := range h.names {
		f.columns = append(f.columns, column{name: name})
	}
	for r := newReader(all, h.delimiter); ; {
		cells, line, err := readRow(r)
		switch {
		case errors.Is(err, io.EOF):
			return f, f.checkNoTotal()
		case line <= h.line:
		case err != nil:
			return nil, fmt.Errorf(`%s, row %d: has a stray or unclosed quote; put the cell in quotes, and write each " within it as ""`, name, line)
		case filled(cells) > 0:
			if err := f.add(h, cells, line); err != nil {
				return nil, err
			}
		}
	}
}

func (f *file) add(h header, cells []string, line int) error {
	shared := min(len(cells), len(h.names))
	switch {
	case filled(cells[shared:]) > 0:
		return fmt.Errorf("%s, row %d: has %d cells, but the header in row %d has %d; put a cell that holds %q in quotes",
			f.name, line, len(cells), h.line, len(h.names), h.delimiter)
	case filled(h.names[shared:]) > 0:
		return fmt.Errorf("%s, row %d: ends before the column %q; complete the row, or remove it if it is a note", f.name, line, h.names[shared])
	case slices.EqualFunc(cells[:shared], h.names[:shared], strings.EqualFold):
		return fmt.Errorf("%s, row %d: repeats the header; remove it", f.name, line)
	}
	cells = append(cells, make([]string, len(h.names)-shared)...)
	for i := range f.columns {
		f.columns[i].cells = append(f.columns[i].cells, cells[i])
	}
	f.rows = append(f.rows, line)
	return nil
}

// checkNoTotal refuses a last row that sums up the others, and would pass for one of them.
func (f *file) checkNoTotal() error {
	words := []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}
	last := len(f.rows) - 1
	if last < 1 {
		return nil
	}
	c := &f.columns[max(slices.IndexFunc(f.columns, func(c column) bool { return c.cells[last] != "" }), 0)]
	// A category named so is in other rows too.
	if cell := c.cells[last]; indexOf(words, strings.TrimSuffix(cell, ":")) >= 0 && !slices.Contains(c.cells[:last], cell) {
		return f.cellError(c, last, fmt.Errorf("%q looks like a row of totals; remove it, or move it up if it is data", cell))
	}
	return nil
}

// findHeader returns the first row with the most of the expected names. Of rows
// that have none, it is the fullest, and one of a single cell is the last resort.
func findHeader(all string, expected []string) (best header) {
	rank := func(h header) []int {
		if n := filled(h.names); h.known == 0 || n < 2 {
			return []int{h.known, n}
		}
		return []int{h.known, 2}
	}
	for _, delimiter := range delimiters {
		r, above := newReader(all, delimiter), 0
		for range headerReach {
			cells, line, err := readRow(r)
			if err != nil {
				continue // a title need not be CSV
			}
			h := header{delimiter: delimiter, names: cells, line: line, above: above}
			for _, name := range expected {
				if indexOf(cells, name) >= 0 {
					h.known++
				}
			}
			if slices.Compare(rank(h), rank(best)) > 0 {
				best = h
			}
			above = max(above, filled(cells))
		}
	}
	return best
}

func newReader(all string, delimiter rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(all))
	r.Comma, r.FieldsPerRecord = delimiter, -1
	r.TrimLeadingSpace = delimiter != '\t' // which would swallow empty cells
	return r
}

// readRow returns the next row, and the line on which it begins.
func readRow(r *csv.Reader) (cells []string, line int, err error) {
	cells, err = r.Read()
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, bad.StartLine, err
	} else if err != nil {
		return nil, 0, err
	}
	for i, cell := range cells {
		cells[i] = tidy(cell)
	}
	line, _ = r.FieldPos(0)
	return cells, line, nil
}
