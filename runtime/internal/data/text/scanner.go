package text

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
)

// maxPiece bounds the bytes in a piece of a line.
const maxPiece = 64 << 10

// Errors that a [Scanner] wraps.
var (
	ErrEmpty   = errors.New("is empty")
	ErrNotUTF8 = errors.New("invalid UTF-8")
)

// A Scanner streams the lines of a file as valid UTF-8, whether it is plain or
// gzip. LF, CRLF and CR each end a line, and so does the end of the file. A file
// without any text is an error, and so is a NUL.
type Scanner struct {
	file     *dataset.File
	pieces   *bufio.Scanner
	text     []byte
	joined   []byte // the memory for a line of several pieces
	line     int
	endsLine bool
	lineEnd  string
	err      error
}

// Open opens a file that [Files] has named.
func Open(name string, encoding charset.Encoding) (*Scanner, error) {
	file, err := dataset.Open(name)
	if err != nil {
		return nil, err
	}
	r, err := decode(file, encoding)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	s := &Scanner{file: file, pieces: bufio.NewScanner(r), endsLine: true}
	s.pieces.Buffer(nil, 2*maxPiece)
	s.pieces.Split(splitPieces)
	return s, nil
}

// ReadAll returns the text of a file, with its line ends and any NULs as they are.
func ReadAll(name string) (string, error) {
	file, err := dataset.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // it is only read
	r, err := decode(file, "")
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Name, err)
	}
	content, err := io.ReadAll(r)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Name, unreadable(err))
	}
	for i, line := range bytes.Split(content, []byte("\n")) {
		if !utf8.Valid(line) {
			return "", fmt.Errorf("%s:%d: %w; save the file as UTF-8", file.Name, i+1, ErrNotUTF8)
		}
	}
	return string(content), nil
}

func decode(file io.Reader, encoding charset.Encoding) (io.Reader, error) {
	r := bufio.NewReaderSize(file, maxPiece)
	if magic, _ := r.Peek(2); string(magic) != "\x1f\x8b" { // reading reports the error
		return charset.NewReader(r, encoding)
	}
	plain, err := gzip.NewReader(r)
	if err != nil {
		return nil, unreadable(err)
	}
	return charset.NewReader(plain, encoding)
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
	damaged := errors.Is(s.pieces.Err(), charset.ErrDamaged) // here, or in a line that is read already
	if err := s.pieces.Err(); err != nil && !damaged {
		s.err = fmt.Errorf("%s: %w", s.Name(), unreadable(err))
		return false
	}
	if !more {
		if s.line == 0 {
			s.err = fmt.Errorf("%s %w", s.Name(), ErrEmpty)
		}
		return false
	}
	if s.endsLine {
		s.line++
	}
	s.text, s.lineEnd = s.pieces.Bytes(), ""
	for _, end := range [...]string{"\r\n", "\n", "\r"} {
		if text, found := bytes.CutSuffix(s.text, []byte(end)); found {
			s.text, s.lineEnd = text, end
			break
		}
	}
	s.endsLine = s.lineEnd != ""
	switch {
	case bytes.IndexByte(s.text, 0) >= 0:
		s.err = s.Errorf("has a NUL character; if the file is UTF-16 or UTF-32, save it as UTF-8 or set encoding, and otherwise remove its NULs")
	case damaged && bytes.HasSuffix(s.text, []byte("\ufffd")):
		s.err = s.Errorf("%w; get the file again, or set encoding to the one that it has", charset.ErrDamaged)
	case !utf8.Valid(s.text):
		s.err = s.Errorf("%w; save the file as UTF-8, or set encoding to the one that it has", ErrNotUTF8)
	}
	return s.err == nil
}

// Bytes returns the line or piece, without its line end. The next scan overwrites it.
func (s *Scanner) Bytes() []byte { return s.text }

// EndsLine reports whether the piece is the last of its line.
func (s *Scanner) EndsLine() bool { return s.endsLine }

// LineEnd returns the characters that ended the line.
func (s *Scanner) LineEnd() string { return s.lineEnd }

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

// splitPieces is a [bufio.SplitFunc] whose tokens have a line end if they end a line.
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
		return advance, data[:advance], nil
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
