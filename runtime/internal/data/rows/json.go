package rows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lingo/lingo/runtime/internal/data/text"
)

// eachJSON reads objects that follow each other, as in JSON Lines, or are in lists.
func eachJSON(file *File, opts Options, visit func(Row) error) error {
	s, err := text.Open(file.Path, opts.Encoding)
	if err != nil {
		return err
	}
	defer s.Close() //nolint:errcheck // it is only read
	file.Typed = true
	lines := &lineCounter{scanner: s}
	// Text that was cut within a surrogate pair gets U+FFFD there, as from other parsers.
	d := jsontext.NewDecoder(lines, jsontext.AllowInvalidUTF8(true))
	for {
		kind, inList := d.PeekKind(), d.StackDepth() > 0
		unread := d.UnreadBuffer()
		row := Row{File: file, Number: lines.at(d.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, " \t\n,"))))}
		if kind == '[' && !inList || kind == ']' {
			_, err = d.ReadToken()
		} else if row.Value, err = readJSON(d); err == nil && kind != '{' {
			return row.Errorf(`got %s, want an object such as {"text": "..."}`, row.Describe())
		}
		bad, malformed := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case s.Err() != nil:
			return s.Err()
		case malformed && inList:
			return fmt.Errorf("%s:%d: is not valid JSON: %w", file.Name, lines.at(bad.ByteOffset), bad.Err)
		case malformed: // A line that was cut short shows only on the next, so the object's start is to blame.
			return fmt.Errorf("%s:%d: is not valid JSON: %w", file.Name, row.Number, bad.Err)
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && kind == '{':
			err = visit(row)
		}
		if err != nil {
			return err
		}
	}
}

func readJSON(d *jsontext.Decoder) (v Value, err error) {
	token, err := d.ReadToken()
	switch kind := token.Kind(); {
	case err != nil || kind == 'n':
		return v, err
	case kind == '"':
		return TextOf(token.String()), nil
	case kind == 't' || kind == 'f':
		return Value{Kind: Bool, Text: token.String()}, nil
	case kind == '0' && !strings.ContainsAny(token.String(), ".eE"):
		return Value{Kind: Int, Text: token.String()}, nil
	case kind == '0':
		x, _ := strconv.ParseFloat(token.String(), 64) // what is out of range is infinite, and refused where it is used
		return Value{Kind: Float, Number: x}, nil
	case kind == '[':
		v.Kind = List
	default:
		v.Kind = Dict
	}
	for d.PeekKind() != ']' && d.PeekKind() != '}' {
		if v.Kind == Dict {
			key, err := d.ReadToken()
			if err != nil {
				return v, err
			}
			v.Keys = append(v.Keys, key.String())
		}
		item, err := readJSON(d)
		if err != nil {
			return v, err
		}
		v.Items = append(v.Items, item)
	}
	_, err = d.ReadToken()
	return v, err
}

// A lineCounter reads a file's text, and can tell the line of an offset in it.
type lineCounter struct {
	scanner *text.Scanner
	piece   bytes.Buffer
	size    int64   // of all pieces so far
	ends    []int64 // the offsets after the lines that at has not passed
	passed  int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.piece.Len() == 0 {
		if !c.scanner.ScanPiece() {
			return 0, cmp.Or(c.scanner.Err(), io.EOF)
		}
		if c.piece.Write(c.scanner.Bytes()); c.scanner.EndsLine() {
			c.piece.WriteByte('\n')
			c.ends = append(c.ends, c.size+int64(c.piece.Len()))
		}
		c.size += int64(c.piece.Len())
	}
	return c.piece.Read(p)
}

// at returns the line of an offset. The offsets must not go back.
func (c *lineCounter) at(offset int64) int {
	for len(c.ends) > 0 && c.ends[0] <= offset {
		c.ends, c.passed = c.ends[1:], c.passed+1
	}
	return min(c.passed+1, c.scanner.Line())
}
