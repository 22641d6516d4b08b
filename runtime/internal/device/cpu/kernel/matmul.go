package kernel

import "math"

const (
	// TileRows is the number of rows that a matmul works on at once. Other
	// counts of rows are fastest as multiples of it.
	TileRows = 6
	// MaxPanelWidth bounds Panel.Stride for every set.
	MaxPanelWidth = 64

	maxPanelVectors = 4
	lineFloats      = 16 // in a cache line
)

// Indexed is a matrix whose element (i, k) is Data[Rows[i]+Cols[k]]. That one
// form covers a matrix, its transpose, and the patches of images, so convolution
// needs no im2col. The last entry of each table must be its largest.
type Indexed struct {
	Data       []float32
	Rows, Cols []int
}

// Scattered is a matrix whose element (i, j) is Data[Rows[i]+j]. Rows may
// overlap if they are accumulated into. The last entry of Rows must be its largest.
type Scattered struct {
	Data []float32
	Rows []int
}

// A Panel is the columns [From, From+Width) of a matmul's right operand, to be
// packed in rows of Stride elements. The padding may hold anything.
type Panel struct{ From, Width, Stride int }

// Panels splits n columns into panels of nearly equal width.
func (s *Set) Panels(n int) []Panel {
	vectors := (n + s.lanes - 1) / s.lanes
	panels := make([]Panel, (vectors+s.panelVectors-1)/s.panelVectors)
	for i := range panels {
		from, to := i*vectors/len(panels)*s.lanes, (i+1)*vectors/len(panels)*s.lanes
		panels[i] = Panel{from, min(to, n) - from, to - from}
	}
	return panels
}

// Finish says how a matmul's sums reach their destination.
type Finish struct {
	Bias       []float32 // added to each row; indexed, like c, by the whole matrix's columns
	Accumulate bool      // add to what c holds
	Relu       bool      // clamp at zero, last of all
	Ahead      Lines     // to fetch into the cache meanwhile
}

// Lines are the cache lines of Data at some offsets, which may lie beyond it.
type Lines struct {
	Data    []float32
	Offsets []int
}

var noBias [MaxPanelWidth]float32

// matmul holds the arguments of a matmul kernel, in the generator's order.
type matmul struct {
	c, a, panel, bias       *float32
	cRows, aRows, aCols     *int
	tiles, depth, lastLanes int
	floor                   float32
	accumulate              bool
	ahead                   *float32
	aheadLines              *int
	lines, linesPerTile     int
	tileLines               int //nolint:unused // The assembly keeps a count here.
}

// Multiply sets the columns p of c to a · packed. Each element is summed in the
// order of a.Cols, so how rows and columns are split never changes a bit.
func (s *Set) Multiply(c Scattered, a Indexed, p Panel, packed []float32, finish Finish) {
	rows, depth := len(a.Rows), len(a.Cols)
	_ = a.Data[a.Rows[rows-1]+a.Cols[depth-1]]
	_ = c.Data[c.Rows[rows-1]+p.From+p.Width-1]
	_ = packed[depth*p.Stride-1]
	args := matmul{
		c: &c.Data[p.From], a: &a.Data[0], panel: &packed[0], bias: &noBias[0],
		cRows: &c.Rows[0], aRows: &a.Rows[0], aCols: &a.Cols[0],
		tiles: rows / TileRows, depth: depth, lastLanes: p.Width - (p.Stride - s.lanes),
		floor: float32(math.Inf(-1)), accumulate: finish.Accumulate,
	}
	if finish.Bias != nil {
		args.bias = &finish.Bias[p.From : p.From+p.Width][0]
	}
	if finish.Relu {
		args.floor = 0
	}
	kernels := &s.matmuls[p.Stride/s.lanes-1]
	if args.tiles > 0 {
		if ahead := finish.Ahead; len(ahead.Offsets) > 0 {
			args.ahead, args.aheadLines = &ahead.Data[0], &ahead.Offsets[0]
			args.lines, args.linesPerTile = len(ahead.Offsets), (len(ahead.Offsets)+args.tiles-1)/args.tiles
		}
		kernels[TileRows-1](args)
		args.lines = 0
	}
	if left := rows % TileRows; left > 0 {
		args.cRows, args.aRows, args.tiles = &c.Rows[rows-left], &a.Rows[rows-left], 1
		kernels[left-1](args)
	}
}

// Fetch starts to bring x into the cache, if the set can.
func (s *Set) Fetch(x []float32) {
	if s.fetch != nil && len(x) > 0 {
		s.fetch(&x[0], (len(x)+lineFloats-1)/lineFloats)
	}
}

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
