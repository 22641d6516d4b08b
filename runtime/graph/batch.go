package graph

import "slices"

// A Batch is what the runtime tells a graph about the batch that it reads.
type Batch struct {
	Features []string // their names
	// Predicting means that only the task's outputs are wanted, and no loss.
	Predicting bool
	// Decoding means that text is being generated.
	Decoding bool
	// NoiseKeys, if set, are the low and the high part [B] of a number for each row. Its
	// noise then depends on that, and neither on the step nor on its place in the batch.
	NoiseKeys *[2]Tensor
}

// SetBatch is for the runtime.
func (s *Scope) SetBatch(b Batch) { s.batch = b }

// Batch returns what was given to SetBatch.
func (s *Scope) Batch() Batch { return s.batch }

// Real returns 1 at the elements of x [B …] that belong to a sample and 0 at padding,
// in a shape that broadcasts with x.
func (s *Scope) Real(x Tensor) Tensor {
	a, ones := x.axes(), slices.Repeat([]int{1}, x.Rank())
	if a.source == nil || a.source.full || a.batch != 1 || a.source.rows(0) != x.Dim(0) {
		return s.Const(1)
	}
	if a.time.has(1) {
		copy(ones, x.Shape()[:2])
		return wrap(s.Sequence(x).Mask(x).node()).Reshape(ones...)
	}
	if a.source.Continues != nil { // Such a batch is filled up with empty rows.
		ones[0] = x.Dim(0)
		return wrap(a.source.Lengths.Sign().node()).Reshape(ones...)
	}
	return s.Const(1)
}
