// Package table turns the columns of a table into numbers. It guesses nothing that is ambiguous.
package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/data/rows"
)

// A file is the cells of one file, as tidy text.
type file struct {
	*rows.File
	columns []*column
	byName  map[string]*column // by rows.NameKey
	rows    []int              // the number by which a message calls each row

	decimal byte // the decimal mark, or 0 if the cells must show it
	shown   byte // the one that all its columns show, or 0
}

type column struct {
	name  string
	cells []string

	hasValues  bool
	filled     bool   // a cell is none of the ways to write no value
	blank      string // the last cell, if none is filled
	twice      bool   // another column has its name
	unreadable string // unless empty, why the cells cannot be used
	isTime     bool   // by its stored type
	typed      bool   // it stores numbers, and not their text
	shown      byte   // the decimal mark of the first cell that can have only one, or 0
}

// A Table is the rows of one or more files, in order.
type Table struct {
	files []*file
	// Guessed tells of each file that is not UTF-8, and was read as Windows-1252.
	Guessed []string
}

// Len returns the number of rows.
func (t *Table) Len() (n int) {
	for _, f := range t.files {
		n += len(f.rows)
	}
	return n
}

// others returns the names of the columns of any file, but for label, a file's
// index, and any that have neither a name nor a value.
func (t *Table) others(label string) (names []string) {
	seen := map[string]bool{rows.NameKey(label): true}
	for _, f := range t.files {
		for _, c := range f.columns {
			if key := rows.NameKey(c.name); !seen[key] && (c.name != "" || c.hasValues) && !slices.Contains(f.Index, c.name) {
				names, seen[key] = append(names, c.name), true
			}
		}
	}
	return names
}

// eachCell calls visit with each cell of a column. An error gets the cell's place.
func (t *Table) eachCell(name string, visit func(cell string) error) error {
	return t.eachColumn(name, func(f *file, c *column) error {
		for i, cell := range c.cells {
			if err := visit(cell); err != nil {
				return f.cellError(c, i, err)
			}
		}
		return nil
	})
}

func (t *Table) eachColumn(name string, visit func(*file, *column) error) error {
	for _, f := range t.files {
		c, err := f.column(name)
		if err == nil {
			err = visit(f, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *file) cellError(c *column, i int, err error) error {
	return rows.Row{File: f.File, Number: f.rows[i]}.CellError(c.name, err)
}

func (f *file) column(name string) (*column, error) {
	switch c := f.byName[rows.NameKey(name)]; {
	case c == nil:
		var names []string
		for _, c := range f.columns {
			names = append(names, c.name)
		}
		return nil, fmt.Errorf("%s has no column %q%s", f.Name, name, params.Hint(name, names))
	case name == "":
		return nil, fmt.Errorf("%s has no name for its column %d; name it, or list the others in features", f.Name, slices.Index(f.columns, c)+1)
	case c.twice:
		return nil, fmt.Errorf("%s has two columns named %q; rename one", f.Name, name)
	case c.unreadable != "":
		return nil, fmt.Errorf("%s, column %q: %s; convert it to numbers or text, or leave it out of features", f.Name, name, c.unreadable)
	default:
		return c, nil
	}
}

// Keys returns for each row what its cells in some columns mean, however the file spells them.
func (t *Table) Keys(columns []string) ([][]byte, error) {
	keys := make([][]byte, t.Len())
	for _, name := range slices.SortedFunc(slices.Values(columns), func(a, b string) int { return strings.Compare(rows.NameKey(a), rows.NameKey(b)) }) {
		rest := keys
		err := t.eachColumn(name, func(f *file, c *column) error {
			mark := f.decimalMark(c)
			for i, cell := range c.cells {
				if x, err := f.number(cell, mark); err == nil {
					rest[i] = strconv.AppendFloat(rest[i], x, 'g', -1, 64)
				} else if !isMissing(cell) {
					rest[i] = append(rest[i], category(cell)...)
				}
				rest[i] = append(rest[i], 0)
			}
			rest = rest[len(c.cells):]
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// A nameSet holds names of columns, however they are spelled.
type nameSet map[string]bool

func setOf(names []string) nameSet {
	set := nameSet{}
	for _, name := range names {
		set[rows.NameKey(name)] = true
	}
	return set
}

func (s nameSet) has(name string) bool { return s[rows.NameKey(name)] }

func sameName(a, b string) bool { return rows.NameKey(a) == rows.NameKey(b) }
