package rows

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

func eachDelimited(file *File, head []string, opts Options, visit func(Row) error) error {
	h, err := findHeader(file, head, opts)
	if err != nil {
		return err
	}
	file.Delimiter = h.delimiter
	// Whatever wrote one quote as text has quoted no cell, and only all of the file can show that.
	if h.delimiter == '\t' && !h.noQuotes {
		err := h.read(file.Path, opts.Encoding, func(r *cellReader) error {
			h.noQuotes = !isQuoted(r)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return h.read(file.Path, opts.Encoding, func(r *cellReader) error {
		for {
			cells, line, err := r.read()
			row := Row{File: file, Number: line}
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil && !errors.Is(err, errQuote):
				return err
			case line <= h.line:
			case err != nil:
				return row.Errorf("%w", err)
			case filled(cells) > 0:
				if row.Value, err = h.dictOf(cells); err != nil {
					return row.Errorf("%w", err)
				}
				if err := visit(row); err != nil {
					return err
				}
			}
		}
	})
}

// read gives use a reader of a whole file.
func (d dialect) read(name string, encoding charset.Encoding, use func(*cellReader) error) error {
	s, err := text.Open(name, encoding)
	if err != nil {
		return err
	}
	defer s.Close() //nolint:errcheck // it is only read
	return use(&cellReader{dialect: d, nextLine: func() (line, end string, err error) {
		if !s.Scan() {
			return "", "", cmp.Or(s.Err(), io.EOF)
		}
		return string(s.Bytes()), s.LineEnd(), nil
	}})
}

func (h header) dictOf(cells []string) (Value, error) {
	if h.rowNames {
		cells = cells[1:]
	}
	shared := min(len(cells), len(h.names))
	switch {
	case filled(cells[shared:]) > 0:
		names := fmt.Sprintf("the header in row %d has", h.line)
		if h.line == 0 {
			names = "columns names"
		}
		return Value{}, fmt.Errorf("has %d cells, but %s %d; put a cell that holds %q in quotes", len(cells), names, len(h.names), h.delimiter)
	case filled(h.names[shared:]) > 0:
		return Value{}, fmt.Errorf("ends before the column %q; complete the row, or remove it if it is a note", h.names[shared])
	case h.line > 0 && sameNames(cells[:shared], h.names[:shared]):
		return Value{}, errors.New("repeats the header; remove it")
	}
	dict := Value{Kind: Dict, Keys: h.names, Items: make([]Value, len(h.names))}
	for i, cell := range cells[:shared] {
		dict.Items[i] = TextOf(cell)
	}
	return dict, nil
}
