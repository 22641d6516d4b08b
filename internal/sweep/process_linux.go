package sweep

import (
	"os"
	"syscall"
)

// endWithParent has a trial save and stop if its sweep is killed.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }

// sameBuild returns a path that starts this very program, even if another has been installed at its own.
func sameBuild(own string) string {
	const running = "/proc/self/exe"
	installed, _ := os.Stat(own)
	if self, err := os.Stat(running); err == nil && !os.SameFile(self, installed) {
		return running
	}
	return own // which gives the process its name
}
