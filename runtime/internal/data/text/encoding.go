package text

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/lingo/lingo/internal/charset"
)

// headSize is how much of a file decides its encoding.
const headSize = 16 << 10

// decode returns a file's text as UTF-8 without a byte order mark, and the name
// of the encoding that it had.
func decode(file io.Reader) (text io.Reader, encoding string, err error) {
	r := bufio.NewReaderSize(file, headSize)
	head, err := peek(r)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		var plain io.Reader
		if plain, err = gzip.NewReader(r); err == nil {
			r = bufio.NewReaderSize(plain, headSize)
			head, err = peek(r)
		}
	}
	if err != nil {
		return nil, "", unreadable(err)
	}
	return charset.NewReader(r, head)
}

func peek(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(headSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// DecodeAll returns all the text of a file that a spreadsheet may have saved:
// what is neither UTF-8 nor UTF-16 is Windows-1252. Its errors follow the file's name.
func DecodeAll(file io.Reader) (string, error) {
	r, encoding, err := decode(file)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(r)
	switch {
	case err != nil:
		return "", unreadable(err)
	case bytes.IndexByte(content, 0) >= 0:
		return "", errors.New("is not text, since it has NUL bytes; save it as CSV in UTF-8")
	case utf8.Valid(content):
		return string(content), nil
	}
	// Windows-1252 is next to never valid as UTF-8 beyond ASCII.
	if valid := bytes.ToValidUTF8(content, nil); encoding != charset.UTF8 || utf8.RuneCount(valid) < len(valid) {
		line := 1
		for text := range bytes.Lines(content) {
			if !utf8.Valid(text) {
				break
			}
			line++
		}
		return "", fmt.Errorf("is %s, except in line %d; save all of it as UTF-8", encoding, line)
	}
	return charset.Windows1252(content)
}
