package text

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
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
	skip := func(mark string) bool {
		found := bytes.HasPrefix(head, []byte(mark))
		if found {
			_, _ = r.Discard(len(mark)) // it is in the buffer
		}
		return found
	}
	switch {
	case skip("\xff\xfe\x00\x00"), skip("\x00\x00\xfe\xff"):
		return nil, "", errors.New("is UTF-32; save it as UTF-8")
	case skip("\xff\xfe"):
		return &utf16Reader{r: r, order: binary.LittleEndian}, "UTF-16", nil
	case skip("\xfe\xff"):
		return &utf16Reader{r: r, order: binary.BigEndian}, "UTF-16", nil
	case skip("\xef\xbb\xbf"):
		return r, "UTF-8", nil
	}
	if order := unmarkedOrder(head); order != nil {
		return &utf16Reader{r: r, order: order}, "UTF-16", nil
	}
	return r, "UTF-8", nil
}

func peek(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(headSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// A utf16Reader gives UTF-16 as UTF-8. What is invalid stays invalid, so that a
// [Scanner] can name its line.
type utf16Reader struct {
	r       *bufio.Reader
	order   binary.ByteOrder
	decoded bytes.Buffer
	err     error
}

func (u *utf16Reader) Read(p []byte) (int, error) {
	for u.decoded.Len() < len(p) && u.err == nil {
		u.err = u.decodeOne()
	}
	if u.decoded.Len() == 0 {
		return 0, u.err
	}
	return u.decoded.Read(p)
}

func (u *utf16Reader) decodeOne() error {
	const neverInUTF8 = 0xff
	units, err := u.r.Peek(4)
	if len(units) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	r, size := rune(-1), min(len(units), 2)
	if size == 2 {
		r = rune(u.order.Uint16(units))
	}
	if utf16.IsSurrogate(r) && len(units) == 4 {
		if pair := utf16.DecodeRune(r, rune(u.order.Uint16(units[2:]))); pair != utf8.RuneError {
			r, size = pair, 4
		}
	}
	if utf8.ValidRune(r) {
		u.decoded.WriteRune(r)
	} else {
		u.decoded.WriteByte(neverInUTF8)
	}
	_, err = u.r.Discard(size)
	return err
}
