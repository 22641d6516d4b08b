// Package guard bounds the memory and work of one Starlark evaluation.
//
// The interpreter counts steps, but a single step can allocate gigabytes or walk
// an exponentially shared value. So [Rewrite] routes every such step through a
// builtin that first works out its cost.
package guard

import (
	"errors"
	"fmt"
	"sync/atomic"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

const (
	// valueShare is how many of the largest values the budget would pay for.
	valueShare = 8
	maxNesting = 500
	maxIntBits = 1024

	// Rough sizes in bytes.
	itemSize  = 16
	tupleSize = 80  // a pair in a list
	entrySize = 128 // of a dict or set
	tableSize = 512 // an empty dict or set
)

var (
	errNesting = fmt.Errorf("this value contains itself, or is nested more than %d levels deep", maxNesting)
	errBigInt  = fmt.Errorf("this int has more than the limit of %d bits", maxIntBits)
)

// A Guard is the budget of one thread.
type Guard struct {
	// OnString, if set, is told of each string computed from other values.
	OnString func(result starlark.String, operands []starlark.Value)

	thread      atomic.Pointer[starlark.Thread] // the one that is running
	steps       int
	total, left int
	stopped     atomic.Pointer[string]
}

// A Weigher is a value of the application's that holds others.
type Weigher interface {
	// Weight returns roughly how many bytes a deep copy takes.
	Weight() int
}

// A View is a value of the application's that acts as a list or dict.
type View interface {
	// Plain returns a new list or dict with the same items.
	Plain() starlark.Value
}

// An Extender is a View that += changes in place.
type Extender interface {
	Extend(items starlark.Value) error
}

// An Incomparable is a value of the application's that only None can be compared with.
type Incomparable interface {
	RefuseComparison(op syntax.Token) error
}

const localKey = "guard"

// New puts a thread under limits. Memory is in bytes, and counts all that is
// allocated, whether or not it is still in use.
func New(thread *starlark.Thread, steps, memory int) *Guard {
	g := &Guard{steps: steps, total: memory, left: memory}
	g.watch(thread)
	return g
}

// Share puts under g a thread that g's own is waiting for, until release is called.
func (g *Guard) Share(thread *starlark.Thread) (release func()) {
	outer := g.thread.Load()
	thread.Steps = outer.Steps
	g.watch(thread)
	return func() {
		outer.Steps = thread.Steps
		g.watch(outer)
	}
}

func (g *Guard) watch(thread *starlark.Thread) {
	g.thread.Store(thread)
	thread.SetLocal(localKey, g)
	thread.SetMaxExecutionSteps(uint64(g.steps))
	thread.OnMaxSteps = func(*starlark.Thread) {
		g.Stop(fmt.Sprintf("the config ran for more than the limit of %d steps; is a loop too long?", g.steps))
	}
	if reason := g.stopped.Load(); reason != nil {
		thread.Cancel(*reason)
	}
}

func of(thread *starlark.Thread) *Guard { return thread.Local(localKey).(*Guard) }

// Stop ends the evaluation with an error. Any goroutine may call it.
func (g *Guard) Stop(reason string) {
	g.stopped.CompareAndSwap(nil, &reason)
	g.thread.Load().Cancel(reason)
}

// Charge takes n bytes from the budget.
func (g *Guard) Charge(n int) error {
	if reason := g.stopped.Load(); reason != nil {
		return errors.New(*reason)
	}
	if n > g.left {
		return fmt.Errorf("the config has allocated more than the limit of %s in all", mebibytes(g.total))
	}
	g.left -= n
	return nil
}

// allow refuses a value of n bytes if it is too large to make or to walk.
func (g *Guard) allow(n int) error {
	if limit := g.total / valueShare; n > limit {
		return fmt.Errorf("this value is larger than the limit of %s", mebibytes(limit))
	}
	return g.Charge(0)
}

// Reserve pays for one value of n bytes.
func (g *Guard) Reserve(n int) error {
	if err := g.allow(n); err != nil {
		return err
	}
	return g.Charge(n)
}

func mebibytes(n int) string { return fmt.Sprintf("%g MiB", float64(n)/(1<<20)) }

// Weigh returns the size of values if nothing in them were shared, which is what
// it costs to print, hash, compare, copy or freeze them. It refuses values that
// are too large or deep for that.
func (g *Guard) Weigh(values ...starlark.Value) (int, error) {
	s := scale{guard: g}
	for _, v := range values {
		s.add(v, 0)
	}
	return s.total, s.err
}

type scale struct {
	guard *Guard
	total int
	err   error
}

func (s *scale) add(v starlark.Value, depth int) bool {
	if s.err != nil {
		return false
	}
	if depth > maxNesting {
		s.err = errNesting
		return false
	}
	s.total += itemSize
	switch v := v.(type) {
	case Weigher:
		s.total += v.Weight()
	case *starlark.Dict:
		for key, item := range v.Entries() {
			if !s.add(key, depth+1) || !s.add(item, depth+1) {
				break
			}
		}
	case starlark.Tuple, *starlark.List, *starlark.Set:
		for item := range starlark.Elements(v.(starlark.Iterable)) {
			if !s.add(item, depth+1) {
				break
			}
		}
	case *starlark.Function:
		for i := range v.NumParams() {
			s.add(v.ParamDefault(i), depth+1)
		}
		for i := range v.NumFreeVars() {
			_, captured := v.FreeVar(i)
			s.add(captured, depth+1)
		}
	case *starlark.Builtin:
		s.add(v.Receiver(), depth+1)
	case starlark.Iterable: // a range, or a string's elements
		s.total += times(length(v), itemSize)
	default:
		s.total += size(v)
	}
	if s.err == nil {
		s.err = s.guard.allow(s.total)
	}
	return s.err == nil
}

// size returns the bytes that v takes, without the values in it.
func size(v starlark.Value) int {
	switch v := v.(type) {
	case starlark.String:
		return len(v)
	case starlark.Bytes:
		return len(v)
	case starlark.Int:
		if _, small := v.Int64(); !small {
			return maxIntBits / 3 // its digits
		}
	case starlark.Tuple, *starlark.List:
		return starlark.Len(v) * itemSize
	case *starlark.Dict, *starlark.Set:
		return tableSize + starlark.Len(v)*entrySize
	}
	return 0
}

// length returns how many items iterating over v gives.
func length(v starlark.Value) int {
	iterable, ok := v.(starlark.Iterable)
	if !ok {
		return 0
	}
	if sequence, ok := v.(starlark.Sequence); ok {
		if n := sequence.Len(); n >= 0 {
			return min(n, huge)
		}
		return huge // a range too long for an int
	}
	n := 0
	for range starlark.Elements(iterable) {
		n++
	}
	return n
}

// huge is beyond every limit, yet safe to add up.
const huge = 1 << 40

// times multiplies without overflow.
func times(a, b int) int {
	if a > 0 && b > huge/a {
		return huge
	}
	return a * b
}

// keep pays for a value that has just been made from the operands.
func (g *Guard) keep(v starlark.Value, operands ...starlark.Value) (starlark.Value, error) {
	n := size(v)
	switch v := v.(type) {
	case starlark.Int:
		if n > 0 && v.BigInt().BitLen() > maxIntBits {
			return nil, errBigInt
		}
	case starlark.String:
		if n += tupleSize; g.OnString != nil {
			g.OnString(v, append([]starlark.Value(nil), operands...))
		}
	}
	return v, g.Reserve(n)
}
