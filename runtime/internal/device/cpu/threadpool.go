package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// Waking a parked thread takes longer than many jobs do, so it spins first: for spinTime, which outlasts
// the gaps between jobs, and for up to busySpins times that while others finish their last pieces.
const (
	spinTime  = 200 * time.Microsecond
	busySpins = 15
)

// A threadPool runs jobs on the calling goroutine and its helpers. Each worker takes
// its own run of pieces first, which keeps a tensor's rows in one core's cache
// from op to op, and then takes what the others have left.
type threadPool struct {
	workers    []worker // the caller is the first
	job        *job
	unfinished atomic.Int64 // pieces
	stopped    atomic.Bool
	spin       time.Duration
	exited     sync.WaitGroup
	savedFLOPs atomic.Int64 // by the jobs since the last stamp
}

type worker struct {
	unclaimed atomic.Int64 // the pieces just before end
	end       int
	parked    atomic.Bool
	bell      chan struct{}
	scratch   []float32
	_         [cacheLine]byte
}

func newThreadPool(threads int) *threadPool {
	cores := procs.cores()
	if threads == 0 {
		threads = cores
	}
	p := &threadPool{workers: make([]worker, threads)}
	if threads <= cores {
		p.spin = spinTime
	}
	// Spinning workers never yield, so the input's goroutines need processors of their own.
	procs.acquire(threads + 2)
	for i := range p.workers {
		p.workers[i].bell = make(chan struct{}, 1)
		if i > 0 {
			p.exited.Go(func() { p.help(i) })
		}
	}
	return p
}

func (p *threadPool) size() int { return len(p.workers) }

// reserve gives each worker scratch of at least n elements.
func (p *threadPool) reserve(n int) {
	for i := range p.workers {
		if w := &p.workers[i]; n > len(w.scratch) {
			w.scratch = alignedFloats(n)
		}
	}
}

func (p *threadPool) run(j *job) {
	if j.pieces == 1 || p.size() == 1 {
		for piece := range j.pieces {
			j.do(piece, p.workers[0].scratch)
		}
		return
	}
	p.job = j
	p.unfinished.Store(int64(j.pieces))
	for i := range p.workers {
		if from, to := part(i, min(p.size(), j.pieces), j.pieces); from < j.pieces {
			w := &p.workers[i]
			w.end = to
			w.unclaimed.Store(int64(to - from))
			w.wake()
		}
	}
	p.work(0)
	p.await(&p.workers[0], func() bool { return p.unfinished.Load() == 0 })
}

func (p *threadPool) help(self int) {
	// The thread ends with this goroutine, and its floating-point mode with it.
	runtime.LockOSThread()
	kernel.FlushDenormals()
	w := &p.workers[self]
	for !p.stopped.Load() {
		p.work(self)
		p.await(w, func() bool { return w.unclaimed.Load() > 0 || p.stopped.Load() })
	}
}

// work does pieces until none is unclaimed. The job and a worker's end may be
// read only after a claim, which keeps the caller from starting the next job.
func (p *threadPool) work(self int) {
	done := 0
	for i := range p.workers {
		owner := &p.workers[(self+i)%p.size()]
		for left := owner.unclaimed.Load(); left > 0; left = owner.unclaimed.Load() {
			if owner.unclaimed.CompareAndSwap(left, left-1) {
				p.job.do(owner.end-int(left), p.workers[self].scratch)
				done++
			}
		}
	}
	if done > 0 && p.unfinished.Add(int64(-done)) == 0 {
		p.workers[0].wake()
	}
}

func (p *threadPool) stop() {
	if p.stopped.Swap(true) {
		return
	}
	defer procs.release()
	for i := range p.workers {
		p.workers[i].wake()
	}
	p.exited.Wait()
}

// await spins, then parks, until ready holds. Whoever makes it hold calls wake.
func (p *threadPool) await(w *worker, ready func() bool) {
	start := time.Now()
	for now, busy := start, start; now.Sub(busy) < p.spin && now.Sub(start) < busySpins*p.spin; now = time.Now() {
		for range 256 {
			if ready() {
				return
			}
		}
		if p.unfinished.Load() > 0 {
			busy = now
		}
		if now.Sub(start) > p.spin { // On a busy machine, the thread that is awaited may need this core.
			yieldCore()
		}
	}
	w.parked.Store(true)
	for !ready() {
		<-w.bell
	}
	w.parked.Store(false)
}

func (w *worker) wake() {
	if w.parked.Load() {
		select {
		case w.bell <- struct{}{}:
		default:
		}
	}
}

// procs raises GOMAXPROCS while thread pools run, and gives the host program
// its own setting back when the last one stops.
var procs maxProcs

type maxProcs struct {
	mu     sync.Mutex
	pools  int
	host   int // the program's own setting
	raised int // what the pools have set; 0 if they have set nothing
}

// cores returns what GOMAXPROCS would be without the pools.
func (m *maxProcs) cores() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now := runtime.GOMAXPROCS(0); now != m.raised {
		return now
	}
	return m.host
}

func (m *maxProcs) acquire(want int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pools++
	if now := runtime.GOMAXPROCS(0); now < want {
		if now != m.raised {
			m.host = now
		}
		m.raised = want
		runtime.GOMAXPROCS(want)
	}
}

func (m *maxProcs) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pools--; m.pools > 0 {
		return
	}
	if runtime.GOMAXPROCS(0) == m.raised { // Otherwise the program has set it since.
		runtime.GOMAXPROCS(m.host)
	}
	m.raised = 0
}
