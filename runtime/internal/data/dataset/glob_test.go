package dataset

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestGlob(t *testing.T) {
	root := filepath.Join(t.TempDir(), "work [old]")
	for _, name := range []string{"b.txt", "a.txt", ".hidden.txt", "c.md", "odd[1].md", "deep.txt/er/d.txt"} {
		write(t, filepath.Join(root, name), "x")
	}
	for pattern, want := range map[string][]string{
		"*.txt":       {"a.txt", "b.txt"},
		"**/*.txt":    {"a.txt", "b.txt", "deep.txt/er/d.txt"},
		"{c,a,a}.*":   {"a.txt", "c.md"},
		"d*/er/?.txt": {"deep.txt/er/d.txt"},
		"odd[1].md":   {"odd[1].md"},
		"a.txt":       {"a.txt"},
	} {
		for i := range want {
			want[i] = filepath.Join(root, want[i])
		}
		if got, err := Glob(filepath.Join(root, pattern)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
	for pattern, want := range map[string]string{"*.csv": "no file matches", "absent/*": "no file matches", "[a": "syntax error"} {
		pattern = filepath.Join(root, pattern)
		if _, err := Glob(pattern); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), pattern) {
			t.Errorf("%s: got %v, want %q and the pattern", pattern, err, want)
		}
	}
}

func TestGlobTakesTheFirstDataFolderWithAMatch(t *testing.T) {
	folders := isolate(t)
	write(t, filepath.Join(folders[0], "set/notes.md"), "x")
	write(t, filepath.Join(folders[1], "set/2.txt"), "x")
	write(t, filepath.Join(folders[1], "set/1.txt"), "x")
	write(t, filepath.Join(folders[2], "set/3.txt"), "x")
	for pattern, want := range map[string][]string{
		"data://set/*.txt":                     {"data://set/1.txt", "data://set/2.txt"},
		"data://fashion-mnist-sample/t10k-la*": {"data://fashion-mnist-sample/t10k-labels-idx1-ubyte.gz"},
	} {
		if got, err := Glob(pattern); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
	for pattern, want := range map[string]string{"data://set/*.csv": folders[1], "data://set/../*": "want data://NAME/FILE"} {
		if _, err := Glob(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", pattern, err, want)
		}
	}
}
