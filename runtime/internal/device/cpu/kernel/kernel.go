// Package kernel has the CPU's inner loops, each on one thread: generated
// assembly for AVX-512, AVX2 and NEON, and plain Go, which is both the fallback
// and the reference. The methods of Set check bounds, which assembly does not.
package kernel

//go:generate go run ./gen -isa avx512 -out avx512_amd64.s
//go:generate go run ./gen -isa avx2 -out avx2_amd64.s
//go:generate go run ./gen -isa neon

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// A Set is the kernels of one instruction set.
type Set struct {
	name         string
	lanes        int // floats in a vector
	panelVectors int // vectors across the widest panel

	matmuls     [maxPanelVectors][TileRows]func(matmul) // by vectors and rows, less one
	channelwise [TileRows]func(channelwise)             // by rows, less one
	maps        [ir.NumFuncs]mapKernel
	shortcuts
	stencils                       [numStencils]func(stencil)
	expTotal, mulTotal, subProduct mapKernel
	route                          mapKernel
	affine, expAffine              func(dst, x []float32, scale, shift float32)
	sum, sumSquares, largest       func(x []float32) float32
	uniform                        func(dst []float32, counter, key uint32)
	transpose                      func(dst, src Rows, blocks int)
	compress                       func(values *float32, offsets *int32, x []float32, xOffsets *int32) int
	combines                       [maxStripVectors]func(c, b *float32, shift int, values *float32, offsets *int32, n int)
	fetch                          func(x *float32, lines int)
	peak                           func(sums []float32, rounds int)
	round                          mapKernel // to bfloat16
	widen, narrow                  convertKernel
	pairs                          pairKernels
	packed                         packedKernels
	heads                          headKernels
	paired                         bool // whether to use pairs
}

type mapKernel func(dst, x, y, z Rows, rows, n int)

// Supported returns the sets that this processor can run, fastest first.
func Supported() []*Set { return append(assemblySets(), newGo().pairing("go")) }

// Unsupported returns the names of the sets that this processor cannot run.
func Unsupported() []string {
	names := []string{"avx512bf16", "avx512", "avx2", "neon", "go"}
	for _, s := range Supported() {
		names = slices.DeleteFunc(names, func(name string) bool { return name == s.name })
	}
	return names
}

// Choose returns the set with the given name, or the fastest for "".
func Choose(name string) (*Set, error) {
	var names []string
	for _, s := range Supported() {
		if name == "" || name == s.name {
			return s, nil
		}
		names = append(names, s.name)
	}
	return nil, fmt.Errorf("got %q, want one that this processor has: %s", name, strings.Join(names, ", "))
}

// Name returns "avx512bf16", "avx512", "avx2", "neon" or "go".
func (s *Set) Name() string { return s.name }

// Rows is a matrix whose row i starts at Data[i·Stride].
type Rows struct {
	Data   []float32
	Stride int
}

// From returns the matrix that starts at the given row and column.
func (r Rows) From(row, col int) Rows { return Rows{r.Data[row*r.Stride+col:], r.Stride} }

func (r Rows) check(rows, n int) { _ = r.Data[(rows-1)*r.Stride+n-1] }

// MapRows sets dst = f(args...) over rows × n elements. Rows are done in order,
// and dst may be one of args.
func (s *Set) MapRows(f ir.Func, rows, n int, dst Rows, args ...Rows) {
	if rows == 0 || n == 0 {
		return
	}
	var in [3]Rows
	dst.check(rows, n)
	for i := range f.Arity() {
		args[i].check(rows, n)
		in[i] = args[i]
	}
	s.maps[f](dst, in[0], in[1], in[2], rows, n)
}

// Map sets dst = f(args...). dst may be one of args.
func (s *Set) Map(f ir.Func, dst []float32, args ...[]float32) {
	if len(dst) == 0 {
		return
	}
	var in [3]Rows
	for i := range f.Arity() {
		in[i].Data = args[i][:len(dst):len(args[i])]
	}
	s.maps[f](Rows{Data: dst}, in[0], in[1], in[2], 1, len(dst))
}

// Affine sets dst = x·scale + shift. dst may be x.
func (s *Set) Affine(dst, x []float32, scale, shift float32) {
	s.affine(dst, x[:len(dst):len(x)], scale, shift)
}

// Route moves left into dst where x equals y: there, dst += left and left = 0.
func (s *Set) Route(rows, n int, dst, x, y, left Rows) {
	checked(s.route, rows, n, dst, x, y, left)
}

// Fold combines all of x with ir.Add or ir.Max.
func (s *Set) Fold(f ir.Func, x []float32) float32 {
	if f == ir.Max {
		return s.largest(x)
	}
	return s.sum(x)
}

// SumSquares returns Σ x².
func (s *Set) SumSquares(x []float32) float32 { return s.sumSquares(x) }

// Uniform fills dst with the start of the stream of noise in [0, 1) that key
// names. All sets give the same numbers.
func (s *Set) Uniform(dst []float32, key uint64) { s.UniformFrom(dst, key, 0) }

// UniformFrom is Uniform for a later part of the stream.
func (s *Set) UniformFrom(dst []float32, key uint64, first int) {
	s.uniform(dst, uint32(key)+uint32(first), uint32(key>>32))
}

// Fill sets every element of dst to v.
func Fill(dst []float32, v float32) {
	filled := min(len(dst), 16)
	for i := range filled {
		dst[i] = v
	}
	Repeat(dst, filled)
}

// Repeat fills dst with copies of its first period elements.
func Repeat(dst []float32, period int) {
	for ; period < len(dst); period *= 2 {
		copy(dst[period:], dst[:period])
	}
}

// Transpose writes the rows × n matrix src to dst as n × rows.
func (s *Set) Transpose(rows, n int, dst, src Rows) {
	const block = 8
	src.check(rows, n)
	dst.check(n, rows)
	if rows < block || n < block {
		transposeGo(dst, src, rows, n)
		return
	}
	// A strip of dst stays in the fastest cache until its lines are whole.
	const strip = 64
	for ; n >= strip+block; n -= strip {
		s.Transpose(rows, strip, dst, src)
		dst, src = dst.From(strip, 0), src.From(0, strip)
	}
	// The last block in each direction overlaps the one before it.
	for i := 0; i < rows; i += block {
		i = min(i, rows-block)
		s.transpose(dst.From(0, i), src.From(i, 0), n/block)
		if n%block != 0 {
			s.transpose(dst.From(n-block, i), src.From(i, n-block), 1)
		}
	}
}
