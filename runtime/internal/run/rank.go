package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	goruntime "runtime"
	"slices"
	"time"

	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// CheckRanks refuses a number of processes that is not the config's.
func CheckRanks(c model.Config, started int) error {
	if want := c.Int(model.ReplicasPath); started != want {
		return usage.Errorf("%s is %d, but the launcher started %d; give it -n %[2]d, or add --set %[1]s=%[3]d", model.ReplicasPath, want, started)
	}
	return nil
}

// A Rank is one of the processes that mpirun or srun started together.
type Rank struct {
	// World is for RunOptions, and Threads is this rank's share of its cores.
	World   world.World
	Threads int

	last  world.World // for ending, which a rank may come to while the others are anywhere
	leave func()
}

// Join connects this process with the others, which only a program built with the tag mpi can do.
// It may be called once, and [Rank.Leave] must follow.
func Join() (*Rank, error) {
	all, leave, err := world.Join()
	if err != nil {
		return nil, err
	}
	return newRank(all, leave)
}

func newRank(all world.World, leave func()) (*Rank, error) {
	last, err := all.Split(0)
	if err != nil {
		return nil, err
	}
	own := cores()
	everyones, err := all.AllGatherBytes(own)
	if err != nil {
		return nil, err
	}
	sharers := slices.DeleteFunc(everyones, func(c []byte) bool { return !bytes.Equal(c, own) })
	return &Rank{World: all, Threads: max(goruntime.GOMAXPROCS(0)/len(sharers), 1), last: last, leave: leave}, nil
}

// cores names the machine and the cores of it that this process is bound to, as far as they are known.
func cores() []byte {
	host, _ := os.Hostname()
	status, _ := os.ReadFile("/proc/self/status")
	return append([]byte(host), regexp.MustCompile(`Cpus_allowed:.*`).Find(status)...)
}

// Patience returns how long a rank that has failed waits for the others. Rank 0
// gives up first, so that an error which many have is told once.
func Patience(rank int) time.Duration {
	if rank == 0 {
		return time.Second
	}
	return 5 * time.Second
}

// Leave ends this rank's part, which had that outcome, and returns its exit
// status. Of the ranks that failed, only the first calls report, which returns
// that status. If the others do not come to an end too, all are killed.
func (r *Rank) Leave(outcome error, report func(error) int) (status int) {
	rank := r.last.Rank()
	var failed []byte
	var limit <-chan time.Time
	if outcome != nil {
		failed = []byte{1}
		if rank > 0 {
			outcome = fmt.Errorf("rank %d: %w", rank, outcome)
		}
		if !errors.Is(outcome, context.Canceled) { // the others may be saving
			limit = time.After(Patience(rank))
		}
	}
	first := make(chan int, 1)
	go func() {
		all, err := r.last.AllGatherBytes(failed)
		if err != nil {
			close(first)
			return
		}
		first <- slices.IndexFunc(all, func(b []byte) bool { return len(b) > 0 })
	}()
	select {
	case culprit, ok := <-first:
		if ok {
			if culprit == rank {
				status = report(outcome)
			}
			r.leave()
			return status
		}
	case <-limit:
	}
	status = report(cmp.Or(outcome, world.ErrAborted))
	r.last.Abort(status)
	return status
}
