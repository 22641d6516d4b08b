// Package charset is where the bytes of a file become text.
package charset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The names of the encodings that [NewReader] reads.
const (
	UTF8  = "UTF-8"
	UTF16 = "UTF-16"
)

// NewReader returns r's text as UTF-8 without a byte order mark, and the name of
// its encoding. A mark decides that. Without one the text is UTF-8, unless head,
// the start of it, is plainly Latin text in UTF-16, which the first release read.
// What is invalid stays invalid, so that the caller can name its line.
func NewReader(r *bufio.Reader, head []byte) (text io.Reader, encoding string, err error) {
	first, _ := r.Peek(4) // reading reports the error
	skip := func(mark string) bool {
		found := bytes.HasPrefix(first, []byte(mark))
		if found {
			_, _ = r.Discard(len(mark)) // it is in the buffer
		}
		return found
	}
	var order unicode.Endianness
	switch {
	case skip("\xff\xfe\x00\x00"), skip("\x00\x00\xfe\xff"):
		return nil, "", errors.New("is UTF-32; save it as UTF-8")
	case skip("\xef\xbb\xbf"):
		return r, UTF8, nil
	case skip("\xff\xfe"):
		order = unicode.LittleEndian
	case skip("\xfe\xff"), mostlyLatin(head, 0):
		order = unicode.BigEndian
	case mostlyLatin(head, 1):
		order = unicode.LittleEndian
	default:
		return r, UTF8, nil
	}
	return transform.NewReader(r, strict{unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder()}), UTF16, nil
}

// mostlyLatin reports whether most pairs of bytes have a NUL at index high alone.
func mostlyLatin(head []byte, high int) bool {
	n := 0
	for i := 0; i+1 < len(head); i += 2 {
		if head[i+high] == 0 && head[i+1-high] != 0 {
			n++
		}
	}
	return n > len(head)/4
}

// strict is a decoder of UTF-16 that spoils each U+FFFD that stands for damage,
// which would otherwise pass for text.
type strict struct{ transform.Transformer }

func (s strict) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = s.Transformer.Transform(dst, src, atEOF)
	for out, in := dst[:nDst], src[:nSrc]; len(out) > 0; {
		r, size := utf8.DecodeRune(out)
		if r == utf8.RuneError && !bytes.HasPrefix(in, []byte("\xff\xfd")) && !bytes.HasPrefix(in, []byte("\xfd\xff")) {
			out[0] = 0xff // never in UTF-8
		}
		out, in = out[size:], in[min(2*utf16.RuneLen(r), len(in)):]
	}
	return nDst, nSrc, err
}

// Windows1252 returns the text of what a spreadsheet saved in that encoding.
func Windows1252(content []byte) (string, error) {
	return charmap.Windows1252.NewDecoder().String(string(content))
}
