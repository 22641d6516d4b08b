//go:build !linux

package mpirun

import "syscall"

// Elsewhere, mpirun gets the terminal's signals too, and ranks have no time to save.
const stopSignal = syscall.SIGTERM

func detached() *syscall.SysProcAttr { return nil }
