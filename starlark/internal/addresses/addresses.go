// Package addresses keeps Starlark from using up a limited address space (ulimit -v).
//
// As it is initialized, package go.starlark.net/starlark reserves 4 GiB of addresses to
// make integers a little faster, and logs a line if it cannot. Go initializes this
// package before that one, since its path sorts first and it imports nothing more. So
// under a limit it can have the reservation fail in silence.
package addresses

// Restore undoes what this package did. It is for the init of a package that imports Starlark.
var Restore = func() {}
