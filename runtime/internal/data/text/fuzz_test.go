package text

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzVocabulary(f *testing.F) {
	for _, fields := range []string{
		`"word","tokens":["<eos>","<unk>","a"]`, `"char","tokens":["\n"," ","a","é"]`, `"byte"`, `"bpe","merges":[[97,97],[256,32]]`,
	} {
		f.Add([]byte(`{"format_version":1,"kind":`+fields+"}"), "aa é\n")
	}
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		v, err := ParseVocabulary(file)
		if err != nil {
			return
		}
		written, err := v.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		if again, err := ParseVocabulary(written); err != nil || again.Len() != v.Len() {
			t.Fatalf("%s did not come back: %v", written, err)
		}
		ids, err := v.Encode(text)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		lossless := (v.kind == kindByte || v.kind == kindBPE) && !strings.Contains(text, "\r")
		if got := decoded(v, "", ids); !utf8.ValidString(got) || lossless && got != text {
			t.Errorf("%q came back as %q", text, got)
		}
	})
}

func FuzzScanner(f *testing.F) {
	const text = "one\r\ntwo é😀\rthree\n"
	for _, content := range []string{text, "\x1f\x8b\x08", inUTF16(binary.LittleEndian, "\ufeff"+text), inUTF16(binary.BigEndian, text)} {
		f.Add([]byte(content))
	}
	name := filepath.Join(f.TempDir(), "text.txt")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(name, content, 0o666); err != nil {
			t.Fatal(err)
		}
		lines, err := scanAll(name, (*Scanner).Scan)
		if err != nil && !strings.Contains(err.Error(), "text.txt") || err == nil && len(lines) == 0 {
			t.Errorf("got %v, want lines or an error that names the file", err)
		}
		for _, line := range lines {
			if !utf8.ValidString(line) || strings.ContainsAny(line, "\r\n\x00") {
				t.Errorf("got the line %q", line)
			}
		}
	})
}
