package rows

import (
	"errors"
	"io"
	"strings"
)

// maxCell bounds a quoted cell, so that an unclosed quote cannot draw a whole file into memory.
const maxCell = 64 << 20

var errQuote = errors.New(`has a stray or unclosed quote; put the cell in quotes, and write each " within it as ""`)

// A dialect says how a line is cut into cells.
type dialect struct {
	delimiter byte // a space stands for any run of spaces and tabs
	noQuotes  bool // a quote is text like any other
}

// A cellReader reads RFC 4180. Unlike encoding/csv, it keeps the spaces and line
// ends within cells, and can do without quotes, as tab-separated files often do.
type cellReader struct {
	dialect
	// nextLine returns a line and its end, or [io.EOF].
	nextLine func() (line, end string, err error)

	line            int
	text, rest, end string // of that line
}

func (d dialect) readerOf(lines []string) *cellReader {
	return &cellReader{dialect: d, nextLine: func() (line, end string, err error) {
		if len(lines) == 0 {
			return "", "", io.EOF
		}
		line, lines = lines[0], lines[1:]
		return line, "\n", nil
	}}
}

func (r *cellReader) advance() (err error) {
	r.rest, r.end, err = r.nextLine()
	r.line, r.text = r.line+1, r.rest
	return err
}

// read returns the next row that is not an empty line, and the line on which it begins.
func (r *cellReader) read() (cells []string, line int, err error) {
	for r.rest = ""; strings.Trim(r.rest, "\x1a") == ""; { // DOS ended a file with ^Z
		if err := r.advance(); err != nil {
			return nil, 0, err
		}
	}
	line = r.line
	for more := true; more; {
		var cell string
		if cell, more, err = r.cell(); err != nil {
			return nil, line, err
		}
		cells = append(cells, cell)
	}
	return cells, line, nil
}

// cell reads one cell, and reports whether another follows it.
func (r *cellReader) cell() (cell string, more bool, err error) {
	start := r.rest
	if r.delimiter != '\t' {
		start = strings.TrimLeft(start, " \t")
	}
	if r.delimiter == ' ' {
		r.rest = start
	}
	if !r.noQuotes && strings.HasPrefix(start, `"`) {
		r.rest = start[1:]
		if cell, err = r.quoted(); err != nil {
			return "", false, err
		}
		after, more := r.cut()
		if after != "" {
			return "", false, errQuote
		}
		return cell, more, nil
	}
	if cell, more = r.cut(); !r.noQuotes && strings.Contains(cell, `"`) {
		return "", false, errQuote
	}
	return cell, more, nil
}

// cut takes the text up to the next delimiter.
func (r *cellReader) cut() (text string, more bool) {
	i := strings.IndexByte(r.rest, r.delimiter)
	if r.delimiter == ' ' {
		i = strings.IndexAny(r.rest, " \t")
	}
	if i < 0 {
		return strings.TrimRight(r.rest, "\x1a"), false
	}
	text, r.rest = r.rest[:i], r.rest[i+1:]
	return text, r.delimiter != ' ' || strings.TrimLeft(r.rest, " \t") != ""
}

// quoted reads on to the quote that closes a cell.
func (r *cellReader) quoted() (string, error) {
	var cell strings.Builder
	for cell.Len() < maxCell {
		text, after, found := strings.Cut(r.rest, `"`)
		cell.WriteString(text)
		switch {
		case !found:
			cell.WriteString(r.end)
			if err := r.advance(); errors.Is(err, io.EOF) {
				return "", errQuote
			} else if err != nil {
				return "", err
			}
		case strings.HasPrefix(after, `"`):
			cell.WriteByte('"')
			r.rest = after[1:]
		default:
			r.rest = after
			return cell.String(), nil
		}
	}
	return "", errQuote
}
