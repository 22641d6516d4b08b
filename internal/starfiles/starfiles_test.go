package starfiles

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestFind(t *testing.T) {
	tree := fstest.MapFS{".gitignore": {Data: []byte("out/\n")}}
	for name := range strings.FieldsSeq("a.star a.txt .ci/b.star lib/é.star lib/experiment.star out/c.star run/experiment.star run/run.json") {
		tree[name] = &fstest.MapFile{}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(dir))
	expect := func(paths, want string) {
		t.Helper()
		files, err := Find(strings.Fields(paths))
		if got := filepath.ToSlash(strings.Join(files, " ")); err != nil || got != want {
			t.Errorf("Find(%s) = %s, %v; want %s", paths, got, err, want)
		}
	}

	expect("", "a.star lib/experiment.star lib/é.star out/c.star")
	expect("run a.txt lib ./lib/é.star", "a.txt lib/experiment.star lib/é.star run/experiment.star")
	if _, err := Find([]string{"absent"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a path that does not exist", err)
	}

	if err := exec.Command("git", "init").Run(); err != nil {
		t.Skipf("needs git: %v", err)
	}
	expect("", ".ci/b.star a.star lib/experiment.star lib/é.star")
	expect("out", "out/c.star")
}
