package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// spinTime outlasts the gaps between jobs, since waking a parked thread takes
// longer than many jobs do.
const spinTime = 200 * time.Microsecond

// cores is read once, before any team has raised GOMAXPROCS.
var cores = sync.OnceValue(func() int { return runtime.GOMAXPROCS(0) })

// A team runs jobs on the calling goroutine and its helpers. Each member takes
// its own run of pieces first, which keeps a tensor's rows in one core's cache
// from op to op, and then takes what the others have left.
type team struct {
	members    []member // the caller is the first
	job        *job
	unfinished atomic.Int64 // pieces
	stopped    atomic.Bool
	spin       time.Duration
	exited     sync.WaitGroup
}

type member struct {
	unclaimed atomic.Int64 // the pieces just before end
	end       int
	parked    atomic.Bool
	bell      chan struct{}
	scratch   []float32
	_         [cacheLine]byte
}

func newTeam(threads int) *team {
	if threads == 0 {
		threads = cores()
	}
	t := &team{members: make([]member, threads)}
	if threads <= cores() {
		t.spin = spinTime
	}
	// Spinning members never yield, and would starve the input's goroutines.
	if want := threads + 2; runtime.GOMAXPROCS(0) < want {
		runtime.GOMAXPROCS(want)
	}
	for i := range t.members {
		t.members[i].bell = make(chan struct{}, 1)
		if i > 0 {
			t.exited.Go(func() { t.help(i) })
		}
	}
	return t
}

func (t *team) size() int { return len(t.members) }

// reserve gives each member scratch of at least n elements.
func (t *team) reserve(n int) {
	for i := range t.members {
		if m := &t.members[i]; n > len(m.scratch) {
			m.scratch = alignedFloats(n)
		}
	}
}

func (t *team) run(j *job) {
	if j.pieces == 1 || t.size() == 1 {
		for piece := range j.pieces {
			j.do(piece, t.members[0].scratch)
		}
		return
	}
	t.job = j
	t.unfinished.Store(int64(j.pieces))
	for i := range t.members {
		if from, to := part(i, min(t.size(), j.pieces), j.pieces); from < j.pieces {
			m := &t.members[i]
			m.end = to
			m.unclaimed.Store(int64(to - from))
			m.wake()
		}
	}
	t.work(0)
	t.members[0].await(t.spin, func() bool { return t.unfinished.Load() == 0 })
}

func (t *team) help(self int) {
	// The thread ends with this goroutine, and its floating-point mode with it.
	runtime.LockOSThread()
	kernel.FlushDenormals()
	m := &t.members[self]
	for !t.stopped.Load() {
		t.work(self)
		m.await(t.spin, func() bool { return m.unclaimed.Load() > 0 || t.stopped.Load() })
	}
}

// work does pieces until none is unclaimed. The job and a member's end may be
// read only after a claim, which keeps the caller from starting the next job.
func (t *team) work(self int) {
	done := 0
	for i := range t.members {
		owner := &t.members[(self+i)%t.size()]
		for left := owner.unclaimed.Load(); left > 0; left = owner.unclaimed.Load() {
			if owner.unclaimed.CompareAndSwap(left, left-1) {
				t.job.do(owner.end-int(left), t.members[self].scratch)
				done++
			}
		}
	}
	if done > 0 && t.unfinished.Add(int64(-done)) == 0 {
		t.members[0].wake()
	}
}

func (t *team) stop() {
	t.stopped.Store(true)
	for i := range t.members {
		t.members[i].wake()
	}
	t.exited.Wait()
}

// await spins, then parks, until ready holds. Whoever makes it hold calls wake.
func (m *member) await(spin time.Duration, ready func() bool) {
	for start := time.Now(); time.Since(start) < spin; {
		for range 256 {
			if ready() {
				return
			}
		}
	}
	m.parked.Store(true)
	for !ready() {
		<-m.bell
	}
	m.parked.Store(false)
}

func (m *member) wake() {
	if m.parked.Load() {
		select {
		case m.bell <- struct{}{}:
		default:
		}
	}
}
