// Package charset is where the bytes of a file become text.
package charset

import (
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Encoding is a name that the WHATWG Encoding Standard knows. Empty means UTF-8.
type Encoding string

// Windows1252 is what spreadsheets save in western Europe and the Americas.
const Windows1252 Encoding = "windows-1252"

// Check refuses a name that is not that of an encoding.
func (e Encoding) Check() error {
	_, err := e.decoder()
	return err
}

func (e Encoding) decoder() (transform.Transformer, error) {
	found, err := htmlindex.Get(string(e))
	switch {
	case e == "" || found == unicode.UTF8:
		return transform.Nop, nil
	case err != nil || found == encoding.Replacement:
		return nil, fmt.Errorf(`got %q, want an encoding such as "utf-8", "utf-16le", "windows-1251", "gbk" or "shift_jis"`, string(e))
	}
	return found.NewDecoder(), nil
}

// NewReader returns r's text as UTF-8. A byte order mark decides the encoding, and
// otherwise e does. Invalid UTF-8 stays invalid, so that the caller can name its line.
func NewReader(r io.Reader, e Encoding) (io.Reader, error) {
	decoder, err := e.decoder()
	if err != nil {
		return nil, err
	}
	return transform.NewReader(r, unicode.BOMOverride(decoder)), nil
}
