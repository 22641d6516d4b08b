// Package experiments holds the experiments that ship with lingo, as .star files.
package experiments

import (
	"embed"
	"io/fs"
)

//go:embed quickstart.star
var quickstart string

//go:embed *.star
var files embed.FS

// Files returns the source of every experiment.
func Files() fs.FS { return files }

// Quickstart returns the source of the experiment that lingo init writes.
func Quickstart() string { return quickstart }
