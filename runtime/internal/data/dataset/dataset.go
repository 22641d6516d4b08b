// Package dataset opens the files that inputs name, by path or as data://NAME/FILE.
package dataset

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/lingo/lingo/internal/catalog"
)

//go:generate go run ./cutsample /usr/share/datasets/fashion-mnist builtin/fashion-mnist-sample

//go:embed builtin
var builtin embed.FS

const scheme = "data://"

// File is an open data file.
type File struct {
	fs.File
	// Name is how to speak of the file in a message: as it was asked for, and
	// where it was found if that is elsewhere.
	Name string
}

// ReadAt implements [io.ReaderAt], as files on a disk and built-in ones both do.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	return f.File.(io.ReaderAt).ReadAt(p, offset)
}

// Open opens a regular file by its path, or by a data:// name. That is looked up
// in the folders of $LINGO_DATA, in lingo's cache folder, in the system's data
// folders, and last among the files that are built in.
func Open(name string) (*File, error) {
	if name == "" {
		return nil, errors.New(`got "", want the name of a file`)
	}
	relative, ok := strings.CutPrefix(name, scheme)
	if !ok {
		if strings.Contains(name, "://") {
			return nil, fmt.Errorf("got %q, want a path or %sNAME/FILE; download the file first", name, scheme)
		}
		return openPath(name, name)
	}
	if _, err := filepath.Localize(relative); err != nil || !strings.Contains(relative, "/") {
		return nil, malformed(name)
	}
	folders := catalog.Folders()
	for _, folder := range folders {
		location := filepath.Join(folder, relative)
		f, err := openPath(location, fmt.Sprintf("%s (%s)", name, location))
		// Any other failure is reported: passing over it could train on other data.
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return f, err
		}
	}
	if f, err := builtin.Open(path.Join("builtin", relative)); err == nil {
		return &File{f, name}, nil
	}
	return nil, notFound(relative, folders)
}

func malformed(name string) error {
	return fmt.Errorf(`got %q, want %sNAME/FILE, with no empty, "." or ".." parts`, name, scheme)
}

func openPath(location, name string) (*File, error) {
	// Look first, since opening a pipe would wait for a writer.
	if info, err := os.Stat(location); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is a folder, pipe or device; want a file", name)
	}
	f, err := os.Open(location)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", name, errors.Unwrap(err))
	}
	return &File{f, name}, nil
}

func notFound(relative string, folders []string) error {
	var message strings.Builder
	fmt.Fprintf(&message, "cannot find %s%s; put it at %s in one of these folders, or add its own to $LINGO_DATA:", scheme, relative, relative)
	for _, folder := range folders {
		fmt.Fprintf(&message, "\n  %s", folder)
	}
	set, file, _ := strings.Cut(relative, "/")
	message.WriteString(fetchHint(set))
	if set == "fashion-mnist" {
		message.WriteString("\nOn Debian and Ubuntu, `apt install dataset-fashion-mnist` provides it.")
	}
	if sample := set + "-sample/" + file; isBuiltin(sample) {
		fmt.Fprintf(&message, "\nA small sample is built in: %s%s", scheme, sample)
	}
	if entries, err := builtin.ReadDir(path.Join("builtin", set)); err == nil {
		fmt.Fprintf(&message, "\nThe built-in %s has:", set)
		for _, entry := range entries {
			fmt.Fprintf(&message, "\n  %s", entry.Name())
		}
	}
	return errors.New(message.String())
}

// fetchHint returns a line on how to get a public data set, and "" for any other.
func fetchHint(name string) string {
	set, ok := catalog.Find(name)
	if !ok {
		return ""
	}
	return fmt.Sprintf("\n`lingo data get %s` fetches %s.", name, strings.Join(set.Files(), ", "))
}

func isBuiltin(relative string) bool {
	_, err := fs.Stat(builtin, path.Join("builtin", relative))
	return err == nil
}

// Folder returns the path of a folder, which may be named as data://NAME or one beneath that.
func Folder(name string) (string, error) {
	relative, ok := strings.CutPrefix(name, scheme)
	if !ok {
		if name == "" {
			return "", errors.New(`got "", want the name of a folder`)
		}
		info, err := os.Stat(name)
		if err != nil {
			return "", fmt.Errorf("cannot open %s: %w", name, errors.Unwrap(err))
		}
		if !info.IsDir() {
			return "", fmt.Errorf("%s is a file; want a folder", name)
		}
		return name, nil
	}
	if _, err := filepath.Localize(strings.TrimSuffix(relative, "/")); err != nil {
		return "", malformed(name)
	}
	folders := catalog.Folders()
	for _, folder := range folders {
		if location := filepath.Join(folder, relative); exists(location) {
			return Folder(location)
		}
	}
	return "", notFound(relative, folders)
}
