package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// Options says how to read a table.
type Options struct {
	rows.Options
	// Decimal is the decimal mark, "." or ",", or "" to find it out.
	Decimal string
}

// Read holds in memory the files that [rows.Find] returns.
func Read(pattern string, opts Options) (*Table, error) {
	t, _, err := read(pattern, opts, true)
	return t, err
}

// A Stream is a table of any size, which is read a few rows at a time.
type Stream struct {
	// Outline knows what all the rows have shown, and keeps only a few of them.
	Outline *Table
	readers []*reader
}

// Open reads a table once, for what only all of a file can show, and keeps no row.
func Open(pattern string, opts Options) (*Stream, error) {
	t, readers, err := read(pattern, opts, false)
	if err != nil {
		return nil, err
	}
	return &Stream{t, readers}, nil
}

// Each calls visit with the rows in order, a multiple of unit at a time but for each file's last.
func (s *Stream) Each(unit int, visit func(*Table) error) error {
	const cellsAtOnce = 1 << 16
	for _, r := range s.readers {
		flush := func() error {
			defer r.forgetRows()
			return visit(&Table{files: []*file{r.file}})
		}
		r.forgetRows()
		err := r.part.Each(r.opts, func(row rows.Row) error {
			if r.add(row); len(r.rows)%unit == 0 && len(r.rows)*len(r.columns) >= cellsAtOnce {
				return flush()
			}
			return nil
		})
		if err == nil && len(r.rows) > 0 {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func read(pattern string, opts Options, keep bool) (t *Table, readers []*reader, err error) {
	parts, err := rows.Find(pattern)
	if err != nil {
		return nil, nil, err
	}
	t = &Table{}
	for _, part := range parts {
		r, err := readPart(part, opts, keep)
		if errors.Is(err, text.ErrNotUTF8) && opts.Encoding == "" {
			place, _, _ := strings.Cut(err.Error(), ": "+text.ErrNotUTF8.Error())
			t.Guessed = append(t.Guessed, fmt.Sprintf(`%s is not UTF-8, so the file is read as Windows-1252; if it has another encoding, set encoding, as in "windows-1251" or "gbk"`, place))
			again := opts
			again.Encoding = charset.Windows1252
			r, err = readPart(part, again, keep)
		}
		if err != nil {
			return nil, nil, err
		}
		if len(r.rows) > 0 {
			t.files, readers = append(t.files, r.file), append(readers, r)
		}
	}
	if len(t.files) == 0 {
		return nil, nil, fmt.Errorf("%s has no rows below its header", pattern)
	}
	return t, readers, nil
}

// A reader gathers the rows of a file into columns.
type reader struct {
	*file
	part rows.Part
	opts rows.Options

	keys   []string  // of the last row
	places []*column // of each of those
	count  int
	totals map[total]int // how often each has been seen
}

// A total is a cell that may begin a row of totals.
type total struct {
	column *column
	cell   string
}

// readPart reads a file. Unless it is to keep them all, only its last row stays.
func readPart(part rows.Part, opts Options, keep bool) (*reader, error) {
	r := &reader{file: &file{byName: map[string]*column{}}, part: part, opts: opts.Options, totals: map[total]int{}}
	if opts.Decimal != "" {
		r.decimal = opts.Decimal[0]
	}
	err := part.Each(r.opts, func(row rows.Row) error {
		if !keep {
			r.forgetRows()
		}
		r.add(row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.shown = sharedMark(r.columns)
	return r, r.checkNoTotal()
}

func (r *reader) forgetRows() {
	r.rows = r.rows[:0]
	for _, c := range r.columns {
		c.cells = c.cells[:0]
	}
}

func (r *reader) add(row rows.Row) {
	if r.File = row.File; r.places == nil || !slices.Equal(row.Keys, r.keys) {
		r.findColumns(row.Keys)
	}
	for _, c := range r.columns { // an object of JSON may lack some
		c.cells = append(c.cells, "")
	}
	for i, v := range row.Items {
		c := r.places[i]
		cell := c.note(v)
		if c.cells[len(r.rows)] = cell; isTotal(cell) {
			r.totals[total{c, cell}]++
		}
	}
	r.rows, r.count = append(r.rows, row.Number), r.count+1
}

func (r *reader) findColumns(names []string) {
	r.keys, r.places = names, make([]*column, len(names))
	taken := map[*column]bool{}
	for i, name := range names {
		key := rows.NameKey(name)
		c := r.byName[key]
		if c == nil {
			c = &column{name: rows.Tidy(name), cells: make([]string, len(r.rows))}
			r.byName[key], r.columns = c, append(r.columns, c)
		}
		c.twice = c.twice || taken[c]
		r.places[i], taken[c] = c, true
	}
}

// note returns a value as a cell, and notes what it shows of its column.
func (c *column) note(v rows.Value) (cell string) {
	switch v.Kind {
	case rows.List, rows.Dict:
		c.unreadable = "holds lists or records"
	case rows.Time:
		cell, c.unreadable, c.isTime = v.Text, "holds dates or times", true
	case rows.Unreadable:
		c.unreadable = "has the type " + v.Text
	case rows.Int, rows.Float:
		cell, c.typed = v.String(), true
	case rows.Bytes:
		cell = rows.Tidy(strings.ToValidUTF8(v.Text, "\ufffd"))
	default:
		if cell = rows.Tidy(v.Text); c.shown == 0 {
			c.shown = shownMark(cell)
		}
	}
	c.hasValues = c.hasValues || cell != ""
	if !c.filled && cell != "" {
		c.filled, c.blank = !isMissing(cell), cell
	}
	return cell
}

func isTotal(cell string) bool {
	words := [...]string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}
	return cell >= "A" && slices.ContainsFunc(words[:], func(word string) bool { return strings.EqualFold(word, strings.TrimSuffix(cell, ":")) })
}

// checkNoTotal refuses a last row that sums up the others, and would pass for one of them.
func (r *reader) checkNoTotal() error {
	if r.count < 2 || r.Typed {
		return nil
	}
	last := len(r.rows) - 1
	c := r.columns[max(slices.IndexFunc(r.columns, func(c *column) bool { return c.cells[last] != "" }), 0)]
	// A category named so is in other rows too.
	if cell := c.cells[last]; r.totals[total{c, cell}] == 1 {
		return r.cellError(c, last, fmt.Errorf("%q looks like a row of totals; remove it, or move it up if it is data", cell))
	}
	return nil
}
