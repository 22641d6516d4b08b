package kernel

// A Bfloat16 converts the operands of matmuls to words, and multiplies those. A word
// takes the place of a float32. If the set can multiply pairs, it holds two bfloat16s
// that are neighbours along the depth, the first in its low half, and a zero completes
// an odd depth. Otherwise it is one rounded float32.
type Bfloat16 struct {
	// Set differs from the set that it came from only in that Multiply takes words.
	Set *Set
	// PerWord is the number of operands in a word.
	PerWord int
}

// pairKernels make and multiply words of two bfloat16s.
type pairKernels struct {
	matmuls [maxPanelVectors][TileRows]func(matmul)
	across  mapKernel // pairs neighbours in the rows of x, which have n elements
	down    mapKernel // pairs x with y
	alone   mapKernel // pairs x with zero

	round      mapKernel
	narrow     convertKernel
	interleave convertKernel // pairs x with y, which are bfloat16s already
}

// Bfloat16 returns the set's kernels for matmuls of bfloat16s.
func (s *Set) Bfloat16() Bfloat16 {
	if !s.paired {
		return Bfloat16{s, 1}
	}
	words := *s
	words.matmuls, words.compress = s.pairs.matmuls, nil // a word is no term
	return Bfloat16{&words, 2}
}

// Unpaired returns s as it would be if it could not multiply pairs.
func (s *Set) Unpaired() *Set {
	unpaired := *s
	unpaired.paired = false
	return &unpaired
}

// pairing makes s use its pairKernels, under another name.
func (s *Set) pairing(name string) *Set {
	s.name, s.paired, s.round, s.narrow = name, true, s.pairs.round, s.pairs.narrow
	return s
}

// Words returns how many words a depth takes.
func (b Bfloat16) Words(depth int) int { return (depth + b.PerWord - 1) / b.PerWord }

// Across converts a matrix whose depth runs along its rows, to rows × Words(depth).
func (b Bfloat16) Across(rows, depth int, dst, src Rows) {
	src.check(rows, depth)
	dst.check(rows, b.Words(depth))
	convert := b.Set.round
	if b.Set.paired {
		convert = b.Set.pairs.across
	}
	convert(dst, src, Rows{}, Rows{}, rows, depth)
}

// Down converts a matrix whose depth runs down its columns, to Words(depth) × n.
func (b Bfloat16) Down(depth, n int, dst, src Rows) {
	src.check(depth, n)
	dst.check(b.Words(depth), n)
	if !b.Set.paired {
		b.Set.round(dst, src, Rows{}, Rows{}, depth, n)
		return
	}
	if depth > 1 {
		even, odd := Rows{src.Data, 2 * src.Stride}, Rows{src.Data[src.Stride:], 2 * src.Stride}
		b.Set.pairs.down(dst, even, odd, Rows{}, depth/2, n)
	}
	if depth%2 == 1 {
		b.Set.pairs.alone(dst.From(depth/2, 0), src.From(depth-1, 0), Rows{}, Rows{}, 1, n)
	}
}
