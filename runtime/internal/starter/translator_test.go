package starter

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAVeryLongLineGivesATranslatorAMaxLength(t *testing.T) {
	for words, want := range map[int]int{400: 0, 10_000: 2} {
		dir, lines := t.TempDir(), strings.Repeat("word ", words)
		for i := range 50 {
			lines += fmt.Sprint("\nline ", i)
		}
		text := filepath.Join(dir, "text.txt")
		if err := os.WriteFile(text, []byte(lines), 0o666); err != nil {
			t.Fatal(err)
		}
		path, err := Translator(dir, text, text, "")
		if err != nil {
			t.Fatal(err)
		}
		if written, err := os.ReadFile(path); err != nil || strings.Count(string(written), "max_length = 512") != want {
			t.Errorf("a line of %d words gave %v and\n%s", words, err, written)
		}
	}
}
