package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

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
	if valid := bytes.ToValidUTF8(content, nil); encoding != "UTF-8" || utf8.RuneCount(valid) < len(valid) {
		line := 1
		for text := range bytes.Lines(content) {
			if !utf8.Valid(text) {
				break
			}
			line++
		}
		return "", fmt.Errorf("is %s, except in line %d; save all of it as UTF-8", encoding, line)
	}
	return charmap.Windows1252.NewDecoder().String(string(content))
}
