package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/lingo/lingo/runtime/internal/data/dataset"
)

// maxPiece bounds the bytes in a piece of a line.
const maxPiece = 64 << 10

// A Scanner streams the lines of a file as valid UTF-8, whether it is plain or
// gzip, and UTF-8 or UTF-16. LF, CRLF and CR each end a line, and so does the
// end of the file. A file without any text is an error, and so is a NUL.
type Scanner struct {
	file     *dataset.File
	encoding string
	pieces   *bufio.Scanner
	text     []byte
	joined   []byte // the memory for a line of several pieces
	line     int
	endsLine bool
	err      error
}

// Open opens a file that [Files] has named.
func Open(name string) (*Scanner, error) {
	file, err := dataset.Open(name)
	if err != nil {
		return nil, err
	}
	r, encoding, err := decode(file)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	s := &Scanner{file: file, encoding: encoding, pieces: bufio.NewScanner(r), endsLine: true}
	s.pieces.Buffer(nil, 2*maxPiece)
	s.pieces.Split(splitPieces)
	return s, nil
}

// Scan advances to the next whole line, and reports whether there is one.
func (s *Scanner) Scan() bool {
	if !s.ScanPiece() {
		return false
	}
	if s.endsLine {
		return true
	}
	s.joined = append(s.joined[:0], s.text...)
	for !s.endsLine && s.ScanPiece() {
		s.joined = append(s.joined, s.text...)
	}
	s.text = s.joined
	return s.err == nil
}

// ScanPiece is [Scanner.Scan] in bounded memory: a very long line comes in
// pieces, which are cut between words where there are any.
func (s *Scanner) ScanPiece() bool {
	if s.err != nil {
		return false
	}
	more := s.pieces.Scan()
	if err := s.pieces.Err(); err != nil {
		s.err = fmt.Errorf("%s: %w", s.Name(), unreadable(err))
		return false
	}
	if !more {
		if s.line == 0 {
			s.err = fmt.Errorf("%s is empty", s.Name())
		}
		return false
	}
	if s.endsLine {
		s.line++
	}
	s.text, s.endsLine = bytes.CutSuffix(s.pieces.Bytes(), newline)
	if bytes.IndexByte(s.text, 0) >= 0 {
		s.err = s.Errorf("has a NUL character; if the file is UTF-16 or UTF-32, save it as UTF-8, and otherwise remove its NULs")
	} else if !utf8.Valid(s.text) {
		s.err = s.Errorf("invalid %s; save the file as UTF-8", s.encoding)
	}
	return s.err == nil
}

// Bytes returns the line or piece, without its line end. The next scan overwrites it.
func (s *Scanner) Bytes() []byte { return s.text }

// EndsLine reports whether the piece is the last of its line.
func (s *Scanner) EndsLine() bool { return s.endsLine }

// Line returns the number of the line, from 1.
func (s *Scanner) Line() int { return s.line }

// Name is how to speak of the file in a message.
func (s *Scanner) Name() string { return s.file.Name }

// Errorf returns an error that begins with the file and the line.
func (s *Scanner) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.Name(), s.line, fmt.Errorf(format, args...))
}

// Err returns what ended the scan, unless that was the end of the file.
func (s *Scanner) Err() error { return s.err }

// Close closes the file.
func (s *Scanner) Close() error { return s.file.Close() }

var newline = []byte{'\n'}

// splitPieces is a [bufio.SplitFunc] whose tokens end in LF if they end a line.
// The cuts depend on the text alone, and not on how much of it has been read.
func splitPieces(data []byte, atEOF bool) (advance int, token []byte, err error) {
	window := data[:min(len(data), maxPiece+1)]
	end := bytes.IndexAny(window, "\r\n")
	switch {
	case end >= 0 && data[end] == '\n':
		return end + 1, data[:end+1], nil
	case end >= 0 && (atEOF || end+1 < len(data)):
		advance = end + 1
		if advance < len(data) && data[advance] == '\n' {
			advance++
		}
		data[end] = '\n'
		return advance, data[:end+1], nil
	case end < 0 && len(data) > maxPiece:
		end = cut(window)
		return end, data[:end], nil
	case atEOF && len(data) > 0:
		return len(data), append(slices.Clip(data), '\n'), nil
	}
	return 0, nil, nil
}

// cut returns the last place in text where spaces begin, since no token spans
// that, or failing that where a character does.
func cut(text []byte) int {
	if space := bytes.LastIndexByte(text, ' '); space > 0 {
		if end := len(bytes.TrimRight(text[:space], " ")); end > 0 {
			return end
		}
	}
	end := len(text) - 1
	for end > len(text)-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

func unreadable(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip data is cut short; get the file again")
	}
	return fmt.Errorf("cannot be read: %w", err)
}
