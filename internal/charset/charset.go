// Package charset is where the bytes of a file become text.
package charset

import (
	"bytes"
	"errors"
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

// ErrDamaged ends a text right after a U+FFFD that stands for bytes which could not be decoded.
var ErrDamaged = errors.New("has bytes that are not valid in its encoding")

// Check refuses a name that is not that of an encoding.
func (e Encoding) Check() error {
	_, err := e.find()
	return err
}

func (e Encoding) find() (encoding.Encoding, error) {
	found, err := htmlindex.Get(string(e))
	switch {
	case e == "" || found == unicode.UTF8:
		return encoding.Nop, nil
	case err != nil || found == encoding.Replacement:
		return nil, fmt.Errorf(`got %q, want an encoding such as "utf-8", "utf-16le", "windows-1251", "gbk" or "shift_jis"`, string(e))
	}
	return found, nil
}

// NewReader returns r's text as UTF-8. A byte order mark decides the encoding, and
// otherwise e does. Invalid UTF-8 stays invalid, so that the caller can name its line.
// What is invalid in another encoding gives [ErrDamaged].
func NewReader(r io.Reader, e Encoding) (io.Reader, error) {
	found, err := e.find()
	if err != nil {
		return nil, err
	}
	decoder := unicode.BOMOverride(found.NewDecoder())
	if e != Windows1252 { // which is the last resort, and so takes any bytes
		decoder = strict{decoder, found}
	}
	return transform.NewReader(r, decoder), nil
}

// strict fails where the decoders of x/text put U+FFFD in silence.
type strict struct {
	transform.Transformer
	unmarked encoding.Encoding
}

func (s strict) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	const replacement = "\ufffd"
	nDst, nSrc, err = s.Transformer.Transform(dst, src, atEOF)
	first := bytes.Index(dst[:nDst], []byte(replacement))
	if first < 0 {
		return nDst, nSrc, err
	}
	// A file may have that character itself. Then its text encodes to its bytes again.
	for _, e := range []encoding.Encoding{
		s.unmarked, encoding.Nop, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		if again, failed := e.NewEncoder().Bytes(dst[:nDst]); failed == nil && bytes.HasSuffix(src[:nSrc], again) {
			return nDst, nSrc, err
		}
	}
	return first + len(replacement), nSrc, ErrDamaged
}
