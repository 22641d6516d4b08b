// Package table reads CSV, TSV and Parquet files as people save them, and turns
// their columns into numbers. It guesses nothing that is ambiguous.
package table

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
)

// A file is the cells of one file, as text without spaces around it.
type file struct {
	name    string
	columns []column
	rows    []int // the number by which a message calls each row

	decimal   byte // the decimal mark, or 0 if the cells must show it
	delimiter rune
}

type column struct {
	name  string
	cells []string
	// unreadable, unless empty, says why there are no cells.
	unreadable string
}

// A Table is the rows of one or more files, in order.
type Table struct{ files []*file }

// Options says how to read a table.
type Options struct {
	// Columns are names that the header has, by which it is told from a title.
	Columns []string
	// Decimal is the decimal mark, '.' or ',', or 0 to find it out.
	Decimal byte
}

// Read reads the files that match a pattern. Their content decides their format.
func Read(pattern string, opts Options) (*Table, error) {
	names, err := dataset.Glob(pattern)
	if err != nil {
		return nil, err
	}
	t := &Table{}
	for _, name := range names {
		f, err := readFile(name, opts)
		if err != nil {
			return nil, err
		}
		t.files = append(t.files, f)
	}
	if t.Len() == 0 {
		return nil, fmt.Errorf("%s has no rows below its header", pattern)
	}
	return t, nil
}

func readFile(name string, opts Options) (*file, error) {
	r, err := dataset.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }() // it was only read
	content, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return parse(r.Name, content, opts)
}

func parse(name string, content []byte, opts Options) (*file, error) {
	switch {
	case bytes.HasPrefix(content, []byte("PK\x03\x04")), bytes.HasPrefix(content, []byte("\xd0\xcf\x11\xe0")):
		return nil, fmt.Errorf("%s is a workbook or an archive; save its table as CSV", name)
	case bytes.HasPrefix(content, []byte("PAR1\x15")), bytes.HasPrefix(content, []byte("PAR1")) && bytes.HasSuffix(content, []byte("PAR1")):
		return parseParquet(name, content)
	}
	return parseDelimited(name, content, opts)
}

// Len returns the number of rows.
func (t *Table) Len() (n int) {
	for _, f := range t.files {
		n += len(f.rows)
	}
	return n
}

// others returns the names of the columns of any file, but for label and any
// that have neither a name nor a value.
func (t *Table) others(label string) (names []string) {
	for _, f := range t.files {
		for _, c := range f.columns {
			if !sameName(c.name, label) && indexOf(names, c.name) < 0 && (c.name != "" || filled(c.cells) > 0) {
				names = append(names, c.name)
			}
		}
	}
	return names
}

// eachCell calls visit with each cell of a column. An error gets the cell's place.
func (t *Table) eachCell(name string, visit func(cell string) error) error {
	for _, f := range t.files {
		c, err := f.column(name)
		if err != nil {
			return err
		}
		for i, cell := range c.cells {
			if err := visit(cell); err != nil {
				return f.cellError(c, i, err)
			}
		}
	}
	return nil
}

func (f *file) cellError(c *column, i int, err error) error {
	return fmt.Errorf("%s, row %d, column %q: %w", f.name, f.rows[i], c.name, err)
}

func (f *file) column(name string) (*column, error) {
	var names []string
	for _, c := range f.columns {
		names = append(names, c.name)
	}
	i := indexOf(names, name)
	switch {
	case i < 0:
		return nil, fmt.Errorf("%s has no column %q%s", f.name, name, params.Hint(name, names))
	case name == "":
		return nil, fmt.Errorf("%s has no name for its column %d; name it, or list the others in features", f.name, i+1)
	case indexOf(names[i+1:], name) >= 0:
		return nil, fmt.Errorf("%s has two columns named %q; rename one", f.name, name)
	case f.columns[i].unreadable != "":
		return nil, fmt.Errorf("%s, column %q: %s; convert it to numbers or text, or leave it out of features", f.name, name, f.columns[i].unreadable)
	}
	return &f.columns[i], nil
}

// tidy makes text that looks the same be the same.
func tidy(text string) string {
	return norm.NFC.String(strings.Join(strings.Fields(strings.Trim(text, "\ufeff\u200b")), " "))
}

func sameName(a, b string) bool { return strings.EqualFold(tidy(a), tidy(b)) }

func indexOf(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return sameName(other, name) })
}

// filled counts the cells that are not empty.
func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}
