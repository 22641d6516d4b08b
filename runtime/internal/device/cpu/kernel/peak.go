package kernel

// Peak runs that many rounds of multiply-adds on a tile that never leaves the
// registers, which is the fastest that a matmul could go. It returns their FLOPs.
func (s *Set) Peak(rounds int) int64 {
	sums := make([]float32, s.tileSize())
	s.peak(sums, rounds)
	return 2 * int64(len(sums)) * int64(rounds)
}

func (s *Set) tileSize() int { return TileRows * s.panelVectors * s.lanes }

func peakGo(sums []float32, rounds int) {
	const chains = 12 // as many as fit in registers
	for ; len(sums) > 0; sums = sums[chains:] {
		sums[0] = 1
		one := sums[0] // from memory, so that the compiler keeps the products
		// The chains start unequal, so that it merges none.
		var a, b, c, d, e, f, g, h, i, j, k, l float32 = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
		for range rounds {
			a, b, c, d, e, f = a*one+one, b*one+one, c*one+one, d*one+one, e*one+one, f*one+one
			g, h, i, j, k, l = g*one+one, h*one+one, i*one+one, j*one+one, k*one+one, l*one+one
		}
		for start, sum := range [chains]float32{a, b, c, d, e, f, g, h, i, j, k, l} {
			sums[start] = sum - float32(start)
		}
	}
}
