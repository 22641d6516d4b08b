package graph

// Packing describes a sequence [B T …] in whose rows several examples follow each other.
type Packing struct {
	// Spans [B T 2] has the first position of each token's example, and the one after its last. Both are 0 at the padding.
	Spans Tensor
	// Positions [B T] counts from 0 in each example, and is 0 at the padding.
	Positions Tensor

	mask      Tensor // [B T]
	distances Tensor // [1 T T]
	lengths   Tensor // as the input gave them
}

// NewPacking is for the runtime.
func NewPacking(spans, positions, lengths Tensor) *Packing {
	rows, steps := spans.Dim(0), spans.Dim(1)
	times := spans.Iota(steps)
	return &Packing{spans, positions, spans.Slice(2, 1, 2).Reshape(rows, steps).Sign(), times.Sub(times.Reshape(1, steps, 1)), lengths}
}

// packed returns q's packing, unless a layer has changed the lengths, the rows or the times of x [B T …]. The runtime refuses such a model.
func (q *Sequence) packed(x Tensor) *Packing {
	if p := q.Packing; p != nil && p.lengths == q.Lengths && p.mask.node().Shape.Equal(x.Shape()[:2]) {
		return p
	}
	return nil
}

// Examples returns how many examples the rows have, without those that are empty.
func (q *Sequence) Examples() Tensor {
	if p := q.Packing; p != nil {
		return p.mask.Sub(p.Positions.Sign()).Sum()
	}
	return q.Lengths.Sign().Sum()
}
