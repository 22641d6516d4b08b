//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestReplaceKeepsModeAndLink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(file, []byte("old"), 0o600), os.Chmod(file, 0o764), os.Symlink("file", link)); err != nil {
		t.Fatal(err)
	}
	if err := Replace(link, []byte("new")); err != nil {
		t.Fatal(err)
	}
	if data, err := os.ReadFile(file); string(data) != "new" {
		t.Errorf("the file holds %q (%v)", data, err)
	}
	if stat, err := os.Stat(file); err != nil || stat.Mode() != 0o764 {
		t.Errorf("the mode was not kept: %v, %v", stat, err)
	}
	if entries, err := os.ReadDir(dir); len(entries) != 2 || entries[1].Type() != fs.ModeSymlink {
		t.Errorf("the folder holds %v (%v), want the file and its link", entries, err)
	}
}
