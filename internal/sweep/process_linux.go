package sweep

import "syscall"

// endWithParent has a trial save and stop if its sweep is killed.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
