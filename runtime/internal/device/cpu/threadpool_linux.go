package cpu

import "golang.org/x/sys/unix"

// yieldCore lets another thread run on this one's core, if any is waiting to.
func yieldCore() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) } // It cannot fail.
