package graph

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Time is one position of a Scan, counting from 0.
type Time int

// Of returns a sequence x [B T …] at time t, as [B …].
func (t Time) Of(x Tensor) Tensor {
	return x.Slice(1, int(t), int(t)+1).Reshape(slices.Delete(x.Shape(), 1, 2)...)
}

// Scan calls cell at each time below n, hands each call the state that the one
// before returned, and so unrolls a loop into the graph. It returns the outputs
// [B …] as a sequence [B n …], and the last state.
//
// A cell that asks for a variable or an accumulator of the same name at each time
// gets the same one, so it may call layers. Its noise is drawn anew at each time.
func Scan[State any](s *Scope, n int, state State, cell func(*Scope, Time, State) (Tensor, State)) (Tensor, State) {
	l := &loop{asked: map[string]Time{}}
	s.loops = append(s.loops, l)
	defer func() { s.loops = s.loops[:len(s.loops)-1] }()
	var outputs []Tensor
	for l.time = range Time(n) {
		var y Tensor
		if y, state = cell(s, l.time, state); y.Rank() == 0 {
			ir.Failf("got a scalar from the cell of a scan, want a tensor whose first axis is the batch")
		}
		outputs = append(outputs, y.Reshape(slices.Insert(y.Shape(), 1, 1)...))
	}
	return Concat(1, outputs...), state
}

// A loop is a Scan that is under way.
type loop struct {
	time  Time
	asked map[string]Time // when each path was last asked for
}

// repeats notes a request for path, and reports whether the last one was at an earlier time of a Scan.
func (s *Scope) repeats(path string) (again bool) {
	for _, l := range s.loops {
		last, asked := l.asked[path]
		again = again || asked && last < l.time
		l.asked[path] = l.time
	}
	return again
}

// shared returns the variable that create makes, or made at an earlier time of a Scan.
func (s *Scope) shared(name string, shape []int, create func() Tensor) Tensor {
	path := s.join(name)
	if !s.repeats(path) {
		s.made[path] = create()
	} else if v := s.made[path]; !v.node().Shape.Equal(shape) {
		ir.Failf("%q has shape %v at one time of a scan, and %v at another", path, v, ir.Shape(shape))
	}
	return s.made[path]
}

// timed returns a name that differs at each time of a Scan.
func (s *Scope) timed(name string) string {
	for _, l := range s.loops {
		name = fmt.Sprint(name, "@", l.time)
	}
	return name
}
