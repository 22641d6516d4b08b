package kernel

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func slice(op ir.Slice, x, y Tensor) Work { return work(overPart("slice", y, x, op.Axis, op.From)) }

func place(op *ir.Place, parts []Tensor, y Tensor, scratch Pointer) (w Work) {
	covered, overlap := coverage(op, parts)
	kernel, sums := "place", y
	if overlap {
		kernel = "place_add"
	}
	if overlap && y.DType != ir.F32 { // A sum is rounded only once.
		sums, w.Scratch = Tensor{Shape: y.Shape, At: scratch}, y.Shape.Size()
	}
	if overlap || covered < op.Size {
		w.Commands = append(w.Commands, zero(sums))
	}
	for i, part := range parts {
		w.Commands = append(w.Commands, overPart(kernel, part, sums, op.Axis, op.Offsets[i]))
	}
	if sums.DType != y.DType {
		w.Commands = append(w.Commands, finish{y: y, sums: sums.matrix()}.call())
	}
	return w
}

// coverage returns how many positions along op's axis its parts have in all, and whether two share one.
func coverage(op *ir.Place, parts []Tensor) (covered int, overlap bool) {
	spans := make([][2]int, len(parts))
	for i, part := range parts {
		spans[i] = [2]int{op.Offsets[i], op.Offsets[i] + part.Shape[op.Axis]}
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	for i, span := range spans {
		covered += span[1] - span[0]
		overlap = overlap || i > 0 && span[0] < spans[i-1][1]
	}
	return covered, overlap
}

func zero(y Tensor) Call {
	n := y.DType.Words(y.Shape)
	return call("slice.cu", "clear_words", threads(n), y, i64(n))
}

// overPart calls a kernel on each element of a part that lies at an offset along an axis of the whole.
func overPart(kernel string, part, whole Tensor, axis, offset int) Call {
	n, start := part.Shape.Size(), whole.element(offset*whole.Shape[axis+1:].Size())
	return call("slice.cu", kernel, threads(n), part, start, part.narrow(), i64(n), i64(part.Shape[axis:].Size()), i64(whole.Shape[axis:].Size()))
}

// transpose writes a kernel for op's number of axes, in which a thread fetches one element of y.
func transpose(op *ir.Transpose, x, y Tensor) Work {
	sizes, strides := op.Walk(x.Shape)
	var k generated
	index := k.threadForEach(sizes.Size())
	source, rest := "", "i"
	for a := len(sizes) - 1; a > 0; a-- {
		size := k.param(index, fmt.Sprint("n", a), i64(sizes[a]))
		source += fmt.Sprintf("%s %% %s * %s + ", rest, size, k.param(index, fmt.Sprint("stride", a), i64(strides[a])))
		rest += " / " + size
	}
	source += rest + " * " + k.param(index, "stride0", i64(strides[0]))
	pointer := map[ir.DType]string{ir.F32: "float*", ir.BF16: "unsigned short*"}[y.DType]
	k.line("%s[i] = %s[%s];", k.param(pointer, "y", y), k.param("const "+pointer, "x", x), source)
	return work(join(&k)...)
}

func count(y Tensor) Work {
	n := y.Shape.Size()
	return work(call("gather.cu", "iota", threads(n), y, i64(n)))
}

// literal writes a kernel that has the values in its source, as bits, since C cannot spell every float.
func literal(op *ir.Literal, y Tensor) Work {
	var bits strings.Builder
	for _, v := range op.Values {
		fmt.Fprintf(&bits, "%#x,", math.Float32bits(v))
	}
	var k generated
	k.line("static const unsigned values[] = {%s};", bits.String())
	k.threadForEach(len(op.Values))
	k.line("%s[i] = __uint_as_float(values[i]);", k.param("float*", "y", y))
	return work(join(&k)...)
}

func gather(table, ids, y Tensor) Work {
	rows, n := y.rows()
	read := table // as much of it as the ids can reach
	read.Shape = ir.Shape{min(rows, table.Shape[0]), n}
	return work(call("gather.cu", "gather", overRows(rows, n), y, y.narrow(), read, table.narrow(), ids, i64(rows), i32(n), i32(table.Shape[0])))
}

// scatterStrip is the columns that a warp sums. cu/gather.cu explains the method.
const scatterStrip = 4 * warpSize

func scatterAdd(x, ids, table Tensor, scratch Pointer) Work {
	rows, n := x.rows()
	size := table.Shape[0]
	span := ceilDiv(rows, warpSize*warpSize) * warpSize
	chunks := ceilDiv(rows, span)
	fitInt32(chunks * span)
	partial, leaders := scratch, scratch.Plus(rows*n)
	inStrips := func(rows int) geometry {
		g := warps(rows)
		g.grid[1] = ceilDiv(n, scatterStrip)
		return g
	}
	return Work{Scratch: rows*n + size*chunks, Commands: []Command{
		call("gather.cu", "scatter_clear", threads(size*chunks), leaders, i64(size*chunks)),
		call("gather.cu", "scatter_chunks", inStrips(rows), partial, leaders, x, x.narrow(), ids, i32(rows), i32(n), i32(size), i32(chunks), i32(span)),
		call("gather.cu", "scatter_leaders", inStrips(size), table, partial, leaders, i32(n), i32(size), i32(chunks)),
	}}
}
