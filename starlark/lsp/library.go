package lsp

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lingo/lingo/library"
)

// libraryName undoes what cleaning a path does to the name of a file of the library.
func libraryName(path string) (name string, ok bool) {
	rest, ok := strings.CutPrefix(filepath.ToSlash(filepath.Clean(path))+"/", strings.TrimSuffix(library.Prefix, "/"))
	return library.Prefix + strings.TrimSuffix(rest, "/"), ok
}

// libraryCopy returns a file on the disk, which any editor can open, with the text of one of the library.
func libraryCopy(name string) (string, error) {
	data, err := library.Read(name)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "lingo", "library", fmt.Sprintf("%.6x", sha256.Sum256(data)), strings.TrimPrefix(name, library.Prefix))
	if stat, err := os.Stat(path); err == nil && stat.Size() == int64(len(data)) {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	_ = os.Remove(path) // what a write that failed has left, if anything
	return path, os.WriteFile(path, data, 0o444)
}

// readDir lists a folder of the disk or of the library.
func readDir(path string) ([]fs.DirEntry, error) {
	if name, ok := libraryName(path); ok {
		return fs.ReadDir(library.Files(), filepath.ToSlash(filepath.Clean(strings.TrimPrefix(name, library.Prefix))))
	}
	return os.ReadDir(path)
}
