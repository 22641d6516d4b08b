package gitrev

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lingo/lingo/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func commit(t *testing.T, dir string) {
	t.Helper()
	for _, command := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"} {
		_, err := git(dir, strings.Fields(command)...)
		must(t, err)
	}
}

// The oracle is the disk, read before the work tree is changed.
func TestRevisionReadsAsTheDiskDid(t *testing.T) {
	testenv.Program(t, "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	top := t.TempDir()
	tree := fstest.MapFS{"repo/.gitignore": {Data: []byte("local.star\n")}}
	committed := []string{"repo/a.star", "repo/lib/deep/b.star", "repo/lib/c.star", "repo/lib/\"odd\"\t\né.star", "repo/sub/d.star"}
	for _, name := range append([]string{"outside.star", "repo/local.star"}, committed...) {
		tree[name] = &fstest.MapFile{Data: []byte(name)}
	}
	for name, target := range map[string]string{
		"repo/lib/file.star": "../a.star", "repo/folder": "lib/deep", "repo/out.star": "../outside.star",
		"repo/loop.star": "loop.star", "repo/dangling.star": "absent", "door": "repo",
	} {
		tree[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
	}
	if err := os.CopyFS(top, tree); err != nil {
		testenv.Missing(t, "needs symbolic links and odd file names: %v", err)
	}
	commit(t, filepath.Join(top, "repo/sub"))
	commit(t, filepath.Join(top, "repo"))
	t.Chdir(filepath.Join(top, "door/lib"))

	want := map[string]string{}
	for _, name := range []string{
		"c.star", "\"odd\"\t\né.star", "file.star", "../folder/b.star", "../folder/../c.star", "../out.star",
		"../../outside.star", "../local.star", "../sub/d.star", filepath.Join(top, "door/a.star"),
	} {
		data, err := os.ReadFile(name)
		must(t, err)
		want[name] = string(data)
	}
	for _, name := range append(committed, "repo/lib/new.star") {
		must(t, os.WriteFile(filepath.Join(top, name), []byte("changed"), 0o666))
	}

	r, err := Open(".", "HEAD")
	must(t, err)
	defer func() { must(t, r.Close()) }()
	for name, text := range want {
		if got, err := r.ReadFile(name); err != nil || string(got) != text {
			t.Errorf("%q: got %q, %v; want %q", name, got, err, text)
		}
	}
	for name, absent := range map[string]bool{"new.star": true, "../dangling.star": true, "../loop.star": false, "deep": false} {
		if _, err := r.ReadFile(name); err == nil || errors.Is(err, fs.ErrNotExist) != absent {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
	if got, err := r.List("../folder", ".star"); err != nil || !slices.Equal(got.Files, []string{"../folder/b.star"}) {
		t.Errorf("listed %q, %v", got, err)
	}
}
