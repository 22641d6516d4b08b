package mpirun

import "syscall"

const stopSignal = syscall.SIGUSR1

// detached keeps the terminal's Ctrl-C from a child, and ends the child with its parent.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}
