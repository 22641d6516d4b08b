package kernel

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// HalfRows is a matrix of bfloat16s whose row i starts at Data[i·Stride].
type HalfRows struct {
	Data   []uint16
	Stride int
}

// From returns the matrix that starts at the given row and column.
func (r HalfRows) From(row, col int) HalfRows { return HalfRows{r.Data[row*r.Stride+col:], r.Stride} }

// A convertKernel goes between rows × n words and as many bfloat16s of x, or of x and y.
type convertKernel func(words Rows, x, y HalfRows, rows, n int)

// convert runs vector, which takes whole vectors only, or else plain. The last vector of
// a row overlaps the one before it, so the operands must not share memory.
func (s *Set) convert(vector, plain convertKernel, words Rows, x, y HalfRows, rows, n int) {
	if rows == 0 || n == 0 {
		return
	}
	words.check(rows, n)
	_, _ = x.Data[(rows-1)*x.Stride+n-1], y.Data[(rows-1)*y.Stride+n-1]
	if n < s.lanes {
		plain(words, x, y, rows, n)
		return
	}
	vector(words, x, y, rows, n&-s.lanes)
	if last := n - s.lanes; n&(s.lanes-1) != 0 {
		vector(words.From(0, last), x.From(0, last), y.From(0, last), rows, s.lanes)
	}
}

// WidenRows sets rows × n elements of dst to those of src.
func (s *Set) WidenRows(rows, n int, dst Rows, src HalfRows) {
	s.convert(s.widen, widenGo, dst, src, src, rows, n)
}

// NarrowRows sets rows × n elements of dst to those of src, rounded.
func (s *Set) NarrowRows(rows, n int, dst HalfRows, src Rows) {
	s.convert(s.narrow, narrowGo, src, dst, dst, rows, n)
}

// Widen fills dst from the bfloat16s at the start of src.
func (s *Set) Widen(dst []float32, src []uint16) {
	s.WidenRows(1, len(dst), Rows{Data: dst}, HalfRows{Data: src})
}

// Narrow rounds src to bfloat16s, at the start of dst.
func (s *Set) Narrow(dst []uint16, src []float32) {
	s.NarrowRows(1, len(src), HalfRows{Data: dst}, Rows{Data: src})
}

// Round rounds the values of x to those that bfloat16 has.
func (s *Set) Round(x []float32) { s.round(Rows{Data: x}, Rows{Data: x}, Rows{}, Rows{}, 1, len(x)) }

// AcrossHalves is Across for a matrix that is stored in bfloat16.
func (b Bfloat16) AcrossHalves(rows, depth int, dst Rows, src HalfRows) {
	if !b.Set.paired {
		b.Set.WidenRows(rows, depth, dst, src)
		return
	}
	for i := range rows {
		row := ir.Halves(dst.From(i, 0).Data[:b.Words(depth)])
		row[len(row)-1] = 0
		copy(row, src.From(i, 0).Data[:depth])
	}
}

// DownHalves is Down for a matrix that is stored in bfloat16.
func (b Bfloat16) DownHalves(depth, n int, dst Rows, src HalfRows) {
	if !b.Set.paired {
		b.Set.WidenRows(depth, n, dst, src)
		return
	}
	if depth > 1 {
		even, odd := HalfRows{src.Data, 2 * src.Stride}, HalfRows{src.Data[src.Stride:], 2 * src.Stride}
		b.Set.convert(b.Set.pairs.interleave, interleaveGo, dst, even, odd, depth/2, n)
	}
	if depth%2 == 1 {
		last := dst.From(depth/2, 0).Data
		for j, h := range src.From(depth-1, 0).Data[:n] {
			last[j] = math.Float32frombits(uint32(h))
		}
	}
}

func widenGo(dst Rows, x, _ HalfRows, rows, n int) {
	for i := range rows {
		out := dst.From(i, 0).Data[:n]
		for j, h := range x.From(i, 0).Data[:n] {
			out[j] = ir.FromBfloat16(h)
		}
	}
}

func narrowGo(src Rows, x, _ HalfRows, rows, n int) {
	for i := range rows {
		out := x.From(i, 0).Data[:n]
		for j, v := range src.From(i, 0).Data[:n] {
			out[j] = ir.ToBfloat16(v)
		}
	}
}

func interleaveGo(dst Rows, x, y HalfRows, rows, n int) {
	for i := range rows {
		out, seconds := dst.From(i, 0).Data[:n], y.From(i, 0).Data[:n]
		for j, first := range x.From(i, 0).Data[:n] {
			out[j] = math.Float32frombits(uint32(first) | uint32(seconds[j])<<16)
		}
	}
}
