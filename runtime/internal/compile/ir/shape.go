package ir

import (
	"slices"
	"strconv"
	"strings"
)

// maxElements is beyond any memory, yet keeps sums of sizes within an int64.
const maxElements = 1 << 40

// A Shape lists a tensor's dimensions. A scalar has none.
type Shape []int

// Size returns the number of elements.
func (s Shape) Size() int {
	n := 1
	for _, d := range s {
		n *= d
	}
	return n
}

// Last returns the innermost dimension, or 1 for a scalar.
func (s Shape) Last() int {
	if len(s) == 0 {
		return 1
	}
	return s[len(s)-1]
}

// Leading returns all dimensions but the innermost.
func (s Shape) Leading() Shape { return slices.Clip(s[:max(len(s)-1, 0)]) }

// Equal reports whether the shapes are the same.
func (s Shape) Equal(t Shape) bool { return slices.Equal(s, t) }

func (s Shape) String() string {
	dims := make([]string, len(s))
	for i, d := range s {
		dims[i] = strconv.Itoa(d)
	}
	return "[" + strings.Join(dims, ", ") + "]"
}

// Axis resolves an axis, where -1 is the last.
func (s Shape) Axis(axis int) int {
	if axis < -len(s) || axis >= len(s) {
		Failf("shape %v has no axis %d", s, axis)
	}
	return (axis + len(s)) % len(s)
}

// Padded returns s with leading ones, so that it has the given rank.
func (s Shape) Padded(rank int) Shape {
	return append(slices.Repeat(Shape{1}, rank-len(s)), s...)
}

// resized returns s with another size along an axis.
func (s Shape) resized(axis, size int) Shape {
	s = slices.Clone(s)
	s[axis] = size
	return s
}

func (s Shape) check() {
	n := 1
	for _, d := range s {
		if d < 1 {
			Failf("got a tensor of shape %v, want every dimension to be at least 1", s)
		}
		if d > maxElements/n {
			Failf("a tensor of shape %v cannot fit in memory; make it smaller", s)
		}
		n *= d
	}
}

// broadcast returns the shape that all of shapes stretch to, by NumPy's rule.
func broadcast(shapes ...Shape) Shape {
	out := Shape{}
	for _, s := range shapes {
		switch { // The usual cases need no new shape.
		case len(s) == 0 || s.Equal(out):
			continue
		case len(out) == 0:
			out = slices.Clip(s)
			continue
		}
		rank := max(len(out), len(s))
		merged := out.Padded(rank)
		for i, d := range s.Padded(rank) {
			if merged[i] != d && merged[i] != 1 && d != 1 {
				Failf("shapes %v and %v do not broadcast together", out, s)
			}
			merged[i] = max(merged[i], d)
		}
		out = merged
	}
	return out
}
