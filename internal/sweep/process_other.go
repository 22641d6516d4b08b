//go:build !linux

package sweep

import "syscall"

// Elsewhere, a trial whose sweep is killed goes on alone.
func endWithParent() *syscall.SysProcAttr { return nil }

// Elsewhere, only its path leads to a program.
func sameBuild(own string) string { return own }
