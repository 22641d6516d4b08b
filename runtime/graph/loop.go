package graph

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Time is one position of a Scan, counting from 0.
type Time int

// Of returns a sequence x [B T …] at time t, as [B …].
func (t Time) Of(x Tensor) Tensor {
	a := x.axes()
	a.stepped = a.stepped || a.time.has(1)
	return x.Slice(1, int(t), int(t)+1).Reshape(slices.Delete(x.Shape(), 1, 2)...).with(a.without(1))
}

// Scan calls cell at each time below n, hands each call the state that the one
// before returned, and so unrolls a loop into the graph. It returns the outputs
// [B …] as a sequence [B n …], and the last state.
//
// A cell that asks for a variable or an accumulator of the same name at each time
// gets the same one, so it may call layers. Its noise is drawn anew at each time.
func Scan[State any](s *Scope, n int, state State, cell func(*Scope, Time, State) (Tensor, State)) (Tensor, State) {
	l := &loop{asked: map[string]Time{}}
	defer s.enter(l)()
	var outputs []Tensor
	for l.time = range Time(n) {
		var y Tensor
		if y, state = cell(s, l.time, state); y.Rank() == 0 {
			ir.Failf("got a scalar from the cell of a scan, want a tensor whose first axis is the batch")
		}
		outputs = append(outputs, y.Reshape(slices.Insert(y.Shape(), 1, 1)...))
	}
	y := Concat(1, outputs...)
	if a := y.axes(); a.stepped {
		a.time, a.stepped = a.time|1<<1, false
		y = y.with(a)
	}
	return y, state
}

// A loop runs the same code several times, which then shares its variables. It is
// a Scan, or all the calls of one layer.
type loop struct {
	time  Time
	asked map[string]Time // when each path was last asked for

	// For the calls of a layer:
	counts map[string]int  // how many there were at each time of the enclosing scans; nil for a Scan
	nth    int             // the count before this call
	hooked map[string]Time // when each scope first called AfterStep
}

func (l *loop) isScan() bool { return l.counts == nil }

// A callee is a layer at one place in the graph.
type callee struct {
	path  string
	layer *registry.Node
}

// Call runs f as one call of a layer whose scope is s. Later calls of the same layer
// get the variables of the first. It is for package layer.
func (s *Scope) Call(layer *registry.Node, f func()) {
	l := s.calls[callee{s.path, layer}]
	if l == nil {
		l = &loop{time: -1, asked: map[string]Time{}, counts: map[string]int{}, hooked: map[string]Time{}}
		s.calls[callee{s.path, layer}] = l
	}
	when := s.timed("")
	l.time, l.nth = l.time+1, l.counts[when]
	l.counts[when]++
	defer s.enter(l)()
	f()
}

func (s *Scope) enter(l *loop) (leave func()) {
	s.loops = append(s.loops, l)
	return func() { s.loops = s.loops[:len(s.loops)-1] }
}

// repeats notes a request for path, and reports whether the last one was at an
// earlier time of a Scan, and whether it was in an earlier call of a layer.
func (s *Scope) repeats(path string) (inScan, inCall bool) {
	for _, l := range s.loops {
		if last, asked := l.asked[path]; asked && last < l.time {
			inScan, inCall = inScan || l.isScan(), inCall || !l.isScan()
		}
		l.asked[path] = l.time
	}
	return inScan, inCall
}

// firstToHook notes a call of AfterStep, and reports whether it is no repeat of an earlier one.
func (s *Scope) firstToHook() bool {
	if slices.ContainsFunc(s.loops, func(l *loop) bool {
		first, hooked := l.hooked[s.path]
		return l.isScan() && l.time > 0 || hooked && first < l.time
	}) {
		return false
	}
	for _, l := range s.loops {
		if !l.isScan() {
			l.hooked[s.path] = l.time
		}
	}
	return true
}

// timed returns a name that differs at each time of a Scan.
func (s *Scope) timed(name string) string {
	for _, l := range s.loops {
		if l.isScan() {
			name = fmt.Sprint(name, "@", l.time)
		}
	}
	return name
}

// callSuffix tells the calls of a layer apart. It is empty in the first.
func (s *Scope) callSuffix() (suffix string) {
	if !slices.ContainsFunc(s.loops, func(l *loop) bool { return l.nth > 0 }) {
		return ""
	}
	for _, l := range s.loops {
		if !l.isScan() {
			suffix = fmt.Sprint(suffix, "#", l.nth)
		}
	}
	return suffix
}
