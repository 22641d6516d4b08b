// Package usage has what a command tells its user, besides its results.
package usage

import (
	"fmt"
	"io"
)

// An Error is a request that cannot be met as it was made.
type Error struct{ error }

func (e *Error) Unwrap() error { return e.error }

// Errorf returns a formatted [Error].
func Errorf(format string, args ...any) error { return &Error{fmt.Errorf(format, args...)} }

// Wrap makes an [Error] of err.
func Wrap(err error) error { return &Error{err} }

// Logf writes one line to log, which may be nil.
func Logf(log io.Writer, format string, args ...any) {
	if log != nil {
		fmt.Fprintf(log, format+"\n", args...)
	}
}
