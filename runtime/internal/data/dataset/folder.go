package dataset

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lingo/lingo/internal/catalog"
)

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
