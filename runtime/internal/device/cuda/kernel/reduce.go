package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// A fold sees its input as [outer n inner], and folds the middle axis.
type fold struct {
	kind            string // the end of its kernel's name
	outer, n, inner int
}

func reduce(op ir.Reduce, x, y Tensor, scratch Pointer) Work {
	if op.With != ir.Add && op.With != ir.Max {
		panic(ir.Failure{Err: errNoKernel})
	}
	s := x.Shape
	f := fold{op.With.Name(), s[:op.From].Size(), s[op.From:op.To].Size(), s[op.To:].Size()}
	return f.inPasses(y.At, x.At, scratch)
}

// sumSquares sets each of ys to the sum of the squares of one of xs. A large tensor
// has a block for each span of it, and a second launch adds up theirs.
func sumSquares(xs, ys []Tensor, scratch Pointer) (w Work) {
	const minSpan = 32 * blockSize
	var first, second []*generated
	for i, x := range xs {
		span, sums := max(ceilDiv(ceilDiv(x.Shape.Size(), fullGrid), blockSize)*blockSize, minSpan), ys[i]
		if spans := ceilDiv(x.Shape.Size(), span); spans > 1 {
			sums, w.Scratch = Tensor{Shape: ir.Shape{spans}, At: scratch.Plus(w.Scratch)}, w.Scratch+spans
			second = append(second, sumSpans(ys[i], sums, fullGrid, false))
		}
		first = append(first, sumSpans(sums, x, span, true))
	}
	w.Commands = append(join(first...), join(second...)...)
	return w
}

func sumSpans(y, x Tensor, span int, square bool) *generated {
	k := &generated{blocks: y.Shape.Size(), threads: [3]int{blockSize}}
	k.line("sum_span<%t>(%s, %s, %s, %s, block);", square,
		k.param("float*", "y", y), k.param("const float*", "x", x), k.param("i64", "n", i64(x.Shape.Size())), k.param("i64", "span", i64(span)))
	return k
}

// inPasses does the fold at once if that keeps the card busy or is soon over.
// Otherwise it folds shares of the axis, and then combines their results.
func (f fold) inPasses(y, x, scratch Pointer) Work {
	const leastPerThread = 16 // elements of a share
	g := f.geometry(1)
	launched := g.grid[0] * g.block[0] * max(g.block[1], 1)
	shares := min(fullGrid*blockSize/launched, f.outer*f.n*f.inner/(launched*leastPerThread))
	if shares <= 1 {
		return work(f.call(y, x, 1))
	}
	shares = ceilDiv(f.n, ceilDiv(f.n, shares)) // Leaves none empty.
	rest := fold{f.kind, f.outer, shares, f.inner}
	return Work{Commands: []Command{f.call(scratch, x, shares), rest.call(y, scratch, 1)}, Scratch: f.outer * shares * f.inner}
}

func (f fold) geometry(shares int) geometry {
	span := ceilDiv(f.n, shares)
	if f.inner == 1 {
		return overRows(f.outer*shares, min(span, maxSpan))
	}
	// A narrow strip is whole rows, so that a warp still reads one run of memory.
	const perThread = 8
	depth := min(ceilDiv(span, perThread), maxThreads/min(f.inner, warpSize))
	width := min(f.inner, max(blockSize/depth/warpSize, 1)*warpSize)
	return geometry{grid: [3]int{f.outer * shares * ceilDiv(f.inner, width)}, block: [3]int{width, depth}}
}

// maxSpan is the longest share whose indices fit an int with room to run over.
const maxSpan = 1 << 30

// call maps x to y [outer shares inner].
func (f fold) call(y, x Pointer, shares int) Call {
	g, span := f.geometry(shares), ceilDiv(f.n, shares)
	if span > maxSpan {
		ir.Failf("an axis of %d elements is too long; make the tensor smaller", f.n)
	}
	if f.inner == 1 {
		return call("reduce.cu", "reduce_last_"+f.kind, g, y, x, i64(f.outer), i64(f.n), i32(shares), i32(span))
	}
	strips := ceilDiv(f.inner, g.block[0])
	return call("reduce.cu", "reduce_middle_"+f.kind, g, y, x, i64(f.n), i64(f.inner), i32(shares), i32(span), i32(strips))
}

func cumSum(op ir.CumSum, x, y Tensor) Work {
	n, inner := x.Shape[op.Axis], x.Shape[op.Axis+1:].Size()
	lines := x.Shape.Size() / n
	return work(call("reduce.cu", "cumsum", threads(lines), y, x, i64(lines), i64(n), i64(inner), flag(op.Reverse)))
}
