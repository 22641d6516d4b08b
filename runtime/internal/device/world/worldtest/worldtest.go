// Package worldtest makes worlds whose ranks are goroutines, for tests. Unlike
// MPI, it reports ranks whose calls do not match.
package worldtest

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lingo/lingo/runtime/internal/device/world"
)

// New returns the ranks of a world of that size.
func New(size int) []world.World {
	all := newHub(size, &fate{aborted: make(chan struct{})})
	ranks := make([]world.World, size)
	for i := range ranks {
		ranks[i] = &member{hub: all, rank: i}
	}
	return ranks
}

// Run calls f for each rank of a new world, all at once, and returns their
// errors. A rank that fails aborts the others, whose echo of that is left out.
func Run(size int, f func(world.World) error) error {
	errs := make([]error, size)
	var wg sync.WaitGroup
	for i, w := range New(size) {
		wg.Go(func() {
			returned := false // as it has not after t.Fatal
			defer func() {
				if !returned || errs[i] != nil {
					w.Abort(1)
				}
			}()
			if err := f(w); err != nil {
				errs[i] = fmt.Errorf("rank %d: %w", i, err)
			}
			returned = true
		})
	}
	wg.Wait()
	causes := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil || errors.Is(err, world.ErrAborted) })
	if len(causes) > 0 {
		return errors.Join(causes...)
	}
	return errors.Join(errs...)
}

// A fate is shared by all groups of a world.
type fate struct {
	once    sync.Once
	aborted chan struct{}
}

// A hub is where the members of a group meet.
type hub struct {
	*fate
	size     int
	mu       sync.Mutex
	meetings map[int]*meeting // by the number of the call
}

func newHub(size int, f *fate) *hub { return &hub{fate: f, size: size, meetings: map[int]*meeting{}} }

// A call is one rank's part in a meeting.
type call struct {
	name     string // with all that the ranks must agree on
	dst, src []float32
	bytes    []byte
	color    int
	group    *member
}

// A meeting is one collective. The last rank to arrive does the work of all.
type meeting struct {
	*fate
	calls   []call
	arrived int
	done    chan struct{}
	err     error
}

func (m *meeting) Poll() bool {
	select {
	case <-m.done:
	case <-m.aborted:
	default:
		return false
	}
	return true
}

func (m *meeting) Wait() error {
	select {
	case <-m.done:
	case <-m.aborted:
	}
	select {
	case <-m.done:
		return m.err
	default:
		return world.ErrAborted
	}
}

type member struct {
	*hub
	rank, made int
}

func (m *member) meet(c call, work func([]call)) *meeting {
	m.mu.Lock()
	defer m.mu.Unlock()
	number := m.made
	m.made++
	at := m.meetings[number]
	if at == nil {
		at = &meeting{fate: m.fate, calls: make([]call, m.size), done: make(chan struct{})}
		m.meetings[number] = at
	}
	at.calls[m.rank] = c
	if at.arrived++; at.arrived < m.size {
		return at
	}
	delete(m.meetings, number)
	select {
	case <-m.aborted: // a rank may have freed its slices
		return at
	default:
	}
	if i := slices.IndexFunc(at.calls, func(other call) bool { return other.name != c.name }); i >= 0 {
		at.err = fmt.Errorf("call %d is %s on rank %d, but %s on rank %d", number, c.name, m.rank, at.calls[i].name, i)
	} else {
		work(at.calls)
	}
	close(at.done)
	return at
}

func (m *member) Rank() int               { return m.rank }
func (m *member) Size() int               { return m.size }
func (m *member) Local() (rank, size int) { return m.rank, m.size }

func (m *member) Abort(int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.once.Do(func() { close(m.aborted) })
}

func sum(calls []call) []float32 {
	total := slices.Clone(calls[0].src)
	for _, c := range calls[1:] {
		for i, x := range c.src {
			total[i] += x
		}
	}
	return total
}

func (m *member) AllReduce(dst, src []float32) world.Request {
	return m.meet(call{name: fmt.Sprintf("AllReduce(%d, %d)", len(dst), len(src)), dst: dst, src: src}, func(calls []call) {
		total := sum(calls)
		for _, c := range calls {
			copy(c.dst, total)
		}
	})
}

func (m *member) Reduce(dst, src []float32, root int) world.Request {
	return m.meet(call{name: fmt.Sprintf("Reduce(%d, root %d)", len(src), root), dst: dst, src: src}, func(calls []call) {
		copy(calls[root].dst, sum(calls))
	})
}

func (m *member) ReduceScatter(dst, src []float32) world.Request {
	return m.meet(call{name: fmt.Sprintf("ReduceScatter(%d, %d)", len(dst), len(src)), dst: dst, src: src}, func(calls []call) {
		total := sum(calls)
		for i, c := range calls {
			copy(c.dst, total[i*len(dst):])
		}
	})
}

func (m *member) AllGather(dst, src []float32) world.Request {
	return m.meet(call{name: fmt.Sprintf("AllGather(%d, %d)", len(dst), len(src)), dst: dst, src: src}, func(calls []call) {
		for _, to := range calls {
			for i, from := range calls {
				copy(to.dst[i*len(src):], from.src)
			}
		}
	})
}

func (m *member) Broadcast(data []float32, root int) world.Request {
	return m.meet(call{name: fmt.Sprintf("Broadcast(%d, root %d)", len(data), root), dst: data}, func(calls []call) {
		for i, c := range calls {
			if i != root {
				copy(c.dst, calls[root].dst)
			}
		}
	})
}

func (m *member) exchange(name string, data []byte) ([][]byte, error) {
	at := m.meet(call{name: name, bytes: slices.Clone(data)}, func([]call) {})
	if err := at.Wait(); err != nil {
		return nil, err
	}
	all := make([][]byte, m.size)
	for i, c := range at.calls {
		all[i] = slices.Clone(c.bytes)
	}
	return all, nil
}

func (m *member) AllGatherBytes(data []byte) ([][]byte, error) {
	return m.exchange("AllGatherBytes", data)
}

func (m *member) BroadcastBytes(data []byte, root int) ([]byte, error) {
	all, err := m.exchange(fmt.Sprintf("BroadcastBytes(root %d)", root), data)
	if err != nil {
		return nil, err
	}
	return all[root], nil
}

func (m *member) Split(color int) (world.World, error) {
	at := m.meet(call{name: "Split", color: color}, func(calls []call) {
		hubs := map[int]*hub{}
		for i, c := range calls {
			if hubs[c.color] == nil {
				hubs[c.color] = newHub(0, m.fate)
			}
			h := hubs[c.color]
			calls[i].group = &member{hub: h, rank: h.size}
			h.size++
		}
	})
	if err := at.Wait(); err != nil {
		return nil, err
	}
	return at.calls[m.rank].group, nil
}
