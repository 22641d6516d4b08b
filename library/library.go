// Package library holds the Starlark that is built into lingo, which a config
// loads as "@lingo//FOLDER/FILE.star". See docs/library.md.
package library

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"strings"

	"github.com/lingo/lingo/params"
)

// Prefix begins the name by which a file of the library is loaded.
const Prefix = "@lingo//"

const pattern = "*/*.star"

// Tests keep their .star files deeper than this.
//
//go:embed */*.star
var files embed.FS

// Files returns the library's source, by names without the Prefix.
func Files() fs.FS { return files }

// Names returns the names by which the library's files are loaded, sorted.
func Names() []string {
	names, _ := fs.Glob(files, pattern) // The pattern is sound.
	for i, name := range names {
		names[i] = Prefix + name
	}
	return names
}

// Holds reports whether a name is that of a file of the library, rather than of the disk.
func Holds(name string) bool { return strings.HasPrefix(name, Prefix) }

// Read returns the source of a file, whose name begins with the Prefix.
func Read(name string) ([]byte, error) {
	text, err := files.ReadFile(strings.TrimPrefix(name, Prefix))
	if err != nil {
		hint := cmp.Or(params.DidYouMean(name, Names()), "; lingo docs lists its files")
		return nil, errors.New("this version of lingo has no such file in its library" + hint)
	}
	return text, nil
}

// Summary returns the first line of a file's docstring.
func Summary(name string) string {
	text, _ := Read(name)
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.Trim(line, "\"\r")
}
