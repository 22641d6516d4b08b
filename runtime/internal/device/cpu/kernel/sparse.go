package kernel

import "unsafe"

const (
	maxStripVectors = 14
	maxLanes        = 16
)

// Terms are the elements of a vector that are not zero, in order. Each has the
// offset of the row that it multiplies.
type Terms struct {
	values  []float32
	offsets []int32
}

// TermsScratch returns the space that n terms take.
func TermsScratch(n int) int { return 2 * (n + maxLanes) } // whole vectors are stored

// NewTerms returns no terms, with room in scratch for more.
func NewTerms(scratch []float32) Terms {
	n := len(scratch) / 2
	return Terms{scratch[:0:n], unsafe.Slice((*int32)(unsafe.Pointer(&scratch[n])), n)[:0]}
}

// Len returns the number of terms.
func (t Terms) Len() int { return len(t.values) }

// Slice returns the terms [from, to).
func (t Terms) Slice(from, to int) Terms { return Terms{t.values[from:to], t.offsets[from:to]} }

// MultipliesSparse reports whether the set has AppendTerms and AddTerms.
func (s *Set) MultipliesSparse() bool { return s.compress != nil }

// Lanes returns the number of floats in a vector.
func (s *Set) Lanes() int { return s.lanes }

// AppendTerms appends the elements of x that are not zero. Offsets must ascend.
func (s *Set) AppendTerms(t Terms, x []float32, offsets []int32) Terms {
	n := t.Len()
	room := t.Slice(n, n+len(x)+s.lanes)
	return t.Slice(0, n+s.compress(&room.values[0], &room.offsets[0], x, &offsets[:len(x)][0]))
}

// AddTerms adds to c, which is whole vectors, each term times b[shift+offset:].
func (s *Set) AddTerms(c []float32, t Terms, b []float32, shift int) {
	n := t.Len()
	if n == 0 {
		return
	}
	_ = b[shift+int(t.offsets[0])]
	_ = b[shift+int(t.offsets[n-1])+len(c)-1]
	vectors := len(c) / s.lanes
	for strips := (vectors + maxStripVectors - 1) / maxStripVectors; strips > 0; strips-- {
		strip := vectors / strips
		s.combines[strip-1](&c[0], &b[0], shift, &t.values[0], &t.offsets[0], n)
		c, shift, vectors = c[strip*s.lanes:], shift+strip*s.lanes, vectors-strip
	}
}
