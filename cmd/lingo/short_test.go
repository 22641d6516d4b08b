package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A tree has the content of a folder's files, by their paths within it.
type tree map[string]string

func readTree(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

// writeTo makes dir hold just these files.
func (files tree) writeTo(t *testing.T, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		must(t, os.RemoveAll(filepath.Join(dir, e.Name())))
	}
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
}

// shortProject returns short.star and its text.
func shortProject(t *testing.T) tree { return readTree(t, "testdata/short") }

var times = regexp.MustCompile(`,\s*"(elapsed_s|step_ms)": ?[^,}\s]*`)

// timeless returns records without the fields that a clock gives.
func timeless[T string | []byte](records T) string {
	return string(bytes.TrimSpace(times.ReplaceAll([]byte(records), nil)))
}
