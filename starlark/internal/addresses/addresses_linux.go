package addresses

import (
	"io"
	"log"

	"golang.org/x/sys/unix"
)

const reservation = 4 << 30

func init() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return
	}
	// A process may always lower its soft limit, and raise it again.
	_ = unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: min(limit.Cur, reservation), Max: limit.Max})
	output := log.Writer()
	log.SetOutput(io.Discard)
	Restore = func() {
		_ = unix.Setrlimit(unix.RLIMIT_AS, &limit)
		if log.Writer() == io.Discard {
			log.SetOutput(output)
		}
	}
}
