// Package experiments holds the experiments that ship with lingo, as .star files.
package experiments

import _ "embed" // for the directive below

//go:embed quickstart.star
var quickstart string

// Quickstart returns the source of the experiment that lingo init writes.
func Quickstart() string { return quickstart }
