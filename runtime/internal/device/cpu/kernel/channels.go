package kernel

import "unsafe"

// channelwise holds the arguments of a kernel of MultiplyChannels, in the generator's order.
type channelwise struct {
	c, a, b             *float32
	cRows, aRows, aCols *int
	tiles, depth, n     int
	accumulate          bool
	ahead               *float32
	linesPerVector      int
}

// MultiplyChannels is a matmul with one column, whose elements are n adjacent channels that
// never mix: channel j of c's row i is Σ a.Data[a.Rows[i]+a.Cols[k]+j] · b[k·n+j], in the order
// of k. That is a depthwise convolution, and each of its gradients. It fetches ahead into the cache meanwhile.
func (s *Set) MultiplyChannels(c Scattered, a Indexed, b []float32, n int, accumulate bool, ahead []float32) {
	rows, depth := len(a.Rows), len(a.Cols)
	_ = a.Data[a.Rows[rows-1]+a.Cols[depth-1]+n-1]
	_ = c.Data[c.Rows[rows-1]+n-1]
	_ = b[depth*n-1]
	args := channelwise{
		c: &c.Data[0], a: &a.Data[0], b: &b[0], cRows: &c.Rows[0], aRows: &a.Rows[0], aCols: &a.Cols[0],
		tiles: rows / TileRows, depth: depth, n: n, accumulate: accumulate,
	}
	if args.tiles > 0 {
		if vectors := args.tiles * ((n + s.lanes - 1) / s.lanes); len(ahead) > 0 {
			args.ahead, args.linesPerVector = &ahead[0], (len(ahead)/lineFloats+vectors-1)/vectors
		}
		s.channelwise[TileRows-1](args)
	}
	if left := rows % TileRows; left > 0 {
		args.cRows, args.aRows, args.tiles, args.linesPerVector = &c.Rows[rows-left], &a.Rows[rows-left], 1, 0
		s.channelwise[left-1](args)
	}
}

func channelwiseGo(p channelwise, rows int) {
	cRows, aRows, aCols := unsafe.Slice(p.cRows, rows), unsafe.Slice(p.aRows, rows), unsafe.Slice(p.aCols, p.depth)
	c, a, b := unsafe.Slice(p.c, cRows[rows-1]+p.n), unsafe.Slice(p.a, aRows[rows-1]+aCols[p.depth-1]+p.n), unsafe.Slice(p.b, p.depth*p.n)
	for i, row := range aRows {
		sums := c[cRows[i]:][:p.n]
		if !p.accumulate {
			clear(sums)
		}
		for k, column := range aCols {
			x, w := a[row+column:][:p.n], b[k*p.n:][:p.n]
			for j := range sums {
				sums[j] += x[j] * w[j]
			}
		}
	}
}
