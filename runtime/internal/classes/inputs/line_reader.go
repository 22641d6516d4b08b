package inputs

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// A place is where a line came from.
type place struct {
	file   string
	number int
}

func (p place) wrap(err error) error { return fmt.Errorf("%s:%d: %w", p.file, p.number, err) }

// Errorf places an error of a [text.Piece].
func (p place) Errorf(format string, args ...any) error { return p.wrap(fmt.Errorf(format, args...)) }

// A line owns its text.
type line struct {
	place
	text []byte
}

// lineReader reads the lines of one file after another.
type lineReader struct {
	encoding charset.Encoding
	blanks   bool                   // whether blank lines count
	wanted   func(line []byte) bool // nil for all
	unopened []string
	scanner  *text.Scanner // nil between files
	crc      uint32        // of the lines read so far
}

func (r *lineReader) start(names []string) {
	r.close()
	r.unopened, r.crc = names, 0
}

// read overwrites l with the next line, or returns [io.EOF].
func (r *lineReader) read(l *line) (err error) {
	for {
		if r.scanner == nil {
			if len(r.unopened) == 0 {
				return io.EOF
			}
			if r.scanner, err = text.Open(r.unopened[0], r.encoding); err != nil {
				return err
			}
			r.unopened = r.unopened[1:]
		}
		if !r.scanner.Scan() {
			if err := r.scanner.Err(); err != nil {
				return err
			}
			r.close()
			continue
		}
		if content := r.scanner.Bytes(); (r.blanks || !isBlank(content)) && (r.wanted == nil || r.wanted(content)) {
			l.place = place{r.scanner.Name(), r.scanner.Line()}
			l.text = append(append(recycled(l.text), content...), '\n')
			r.crc = crc32.Update(r.crc, crc32.IEEETable, l.text)
			l.text = l.text[:len(content)]
			return nil
		}
	}
}

// close drops the error: nothing is lost with a file that was only read.
func (r *lineReader) close() {
	if r.scanner != nil {
		_ = r.scanner.Close()
		r.scanner = nil
	}
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// recycled empties s for another line. It lets go of an outsize s, or in time
// every line in memory would take as much as the longest of the corpus.
func recycled[T any](s []T) []T {
	const (
		small      = 1 << 10
		spareRatio = 4
	)
	if cap(s) > max(small, spareRatio*len(s)) {
		return nil
	}
	return s[:0]
}
