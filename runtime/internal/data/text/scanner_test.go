package text

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/lingo/lingo/internal/charset"
)

func write(t *testing.T, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "text.txt")
	if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return name
}

func zipped(t *testing.T, content string) string {
	t.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if _, err := w.Write([]byte(content)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress")
	}
	return b.String()
}

func inUTF16(order binary.AppendByteOrder, content string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(content)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

// scanAll returns all that a method of Scanner gives.
func scanAll(name string, scan func(*Scanner) bool) (all []string, err error) {
	s, err := Open(name, "")
	if err != nil {
		return nil, err
	}
	defer s.Close() //nolint:errcheck // it is only read
	for scan(s) {
		all = append(all, string(s.Bytes()))
	}
	return all, s.Err()
}

func TestEveryFormGivesTheSameLines(t *testing.T) {
	const bom = "\ufeff"
	// Among these lengths, a line end falls on each side of a piece's and a buffer's edge.
	want := []string{"one é", "", " 世界 😀 ", "\ufffd", strings.Repeat("long € \ufffd😀", 20_000), strings.Repeat("€", 50_000)}
	for n := maxPiece - 2; n <= maxPiece+2; n++ {
		want = append(want, strings.Repeat("x", n))
	}
	want = append(want, make([]string, 2*maxPiece)...)
	want = append(want, "last")
	clean := strings.Join(want, "\n") + "\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, content := range map[string]string{
		"clean":            clean,
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"BOM":              bom + clean,
		"CRLF":             crlf,
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":         inUTF16(binary.LittleEndian, bom+crlf),
		"UTF-16BE":         inUTF16(binary.BigEndian, bom+clean),
		"gzip":             zipped(t, clean),
		"gzip, joined":     zipped(t, clean[:9]) + zipped(t, clean[9:]),
		"gzip of UTF-16":   zipped(t, inUTF16(binary.LittleEndian, bom+crlf)),
	} {
		if got, err := scanAll(write(t, content), (*Scanner).Scan); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %d lines and the error %v, want the %d of the text", name, len(got), err, len(want))
		}
	}
}

func TestALastLineOfWholePiecesIsEnded(t *testing.T) {
	for n := maxPiece - 1; n <= maxPiece+1; n++ {
		if got, err := scanAll(write(t, strings.Repeat("x", n)), (*Scanner).Scan); err != nil || len(got) != 1 || len(got[0]) != n {
			t.Errorf("%d bytes: got %d lines and the error %v", n, len(got), err)
		}
	}
}

func TestPiecesAreBoundedAndEncodeAsTheirLine(t *testing.T) {
	line := strings.Repeat("the  cat, é 12   sat ", 20_000)
	pieces, err := scanAll(write(t, line), (*Scanner).ScanPiece)
	if err != nil || len(pieces) < len(line)/maxPiece {
		t.Fatalf("got %d pieces and the error %v", len(pieces), err)
	}
	for _, tokenizer := range []Tokenizer{&WordTokenizer{}, &CharTokenizer{}, &BPETokenizer{VocabSize: 300}} {
		v := learned(t, tokenizer, line)
		var got []int32
		for _, piece := range pieces {
			if got = append(got, encode(t, v, piece)...); len(piece) > maxPiece {
				t.Errorf("a piece has %d bytes", len(piece))
			}
		}
		if !slices.Equal(got, encode(t, v, line)) {
			t.Errorf("%s: the pieces have other ids than the line", v.kind)
		}
	}
}

func TestBadFiles(t *testing.T) {
	archive := zipped(t, strings.Repeat("some text\n", 1000))
	for _, c := range []struct{ content, want string }{
		{"", " is empty"},
		{"\ufeff", " is empty"},
		{"\xff\xfe", " is empty"},
		{zipped(t, ""), " is empty"},
		{"fine\r\n\r\ncaf\xe9\n", ":3: invalid UTF-8"},
		{"fine\n" + strings.Repeat("x ", maxPiece) + "\xe2\x82", ":2: invalid UTF-8"},
		{strings.Repeat("\x80", 3*maxPiece), ":1: invalid UTF-8"},
		{"\xff\xfea\x00\n\x00\x00\xd8b\x00\n\x00c\x00", ":2: has bytes that are not valid in its encoding"},
		{"\xff\xfea\x00b", ":1: has bytes that are not valid"},
		{inUTF16(binary.BigEndian, "\ufeff\ufffd\n"+strings.Repeat("fine\r", 9999)) + "\xdc\x00", ":10001: has bytes that are not valid"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", ":1: has a NUL character; if the file is UTF-16 or UTF-32"},
		{"one two\nthree\x00four\n", ":2: has a NUL"},
		{"hello\n\x00world!\n", ":2: has a NUL"},
		{strings.Repeat("ab c\x00\nd e\x00\n", 50), ":1: has a NUL"},
		{strings.Repeat("fine\n", 1<<14) + "\x00", ":16385: has a NUL"},
		{"\xff\xfea\x00\n\x00\x00\x00", ":2: has a NUL"},
		{"a\x00\x00\x00\n\x00\x00\x00", ":1: has a NUL"},
		{archive[:5], ": the gzip data is cut short"},
		{archive[:len(archive)-12], ": the gzip data is cut short"},
		{archive[:len(archive)-8] + "12345678", ": cannot be read: gzip: invalid checksum"},
	} {
		name := write(t, c.content)
		if _, err := scanAll(name, (*Scanner).Scan); err == nil || !strings.HasPrefix(err.Error(), name+c.want) {
			t.Errorf("%.20q: got %v, want the file's name and %q", c.content, err, c.want)
		}
	}
}

func TestAMarkDecidesTheEncodingAndOtherwiseTheParam(t *testing.T) {
	for _, c := range []struct {
		content  string
		encoding charset.Encoding
		want     string
	}{
		{"\xcc\xe8\xf0", "windows-1251", "Мир"},
		{"\xca\xc0\xbd\xe7", "GBK", "世界"},
		{inUTF16(binary.BigEndian, "Мир"), "utf-16be", "Мир"},
		{"\ufeffМир", "windows-1251", "Мир"},
		{inUTF16(binary.LittleEndian, "\ufeffМир"), "gbk", "Мир"},
		{inUTF16(binary.LittleEndian, "word"), "", "save it as UTF-8 or set encoding"},
		{"\xca\xc0\xbd", "gbk", "not valid in its encoding"},
		{"\ufeffa\ufffd", "gbk", "a\ufffd"},
		{"a\x81z", charset.Windows1252, "a\ufffdz"},
		{"caf\xe9", "utf-8", "or set encoding"},
		{"word", "klingon", `got "klingon", want an encoding`},
	} {
		got := ""
		s, err := Open(write(t, c.content), c.encoding)
		if err == nil {
			s.Scan()
			got, err = string(s.Bytes()), s.Err()
			_ = s.Close()
		}
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q as %q: got %q and the error %v, want %q", c.content, c.encoding, got, err, c.want)
		}
	}
}
