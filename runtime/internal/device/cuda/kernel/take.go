package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// sortRun is the width of the runs that a sort starts from.
const sortRun = 32

// argSort merges runs between the two halves of its scratch, and writes the last pass to y.
func argSort(op ir.ArgSort, x, y Tensor, scratch Pointer) Work {
	size, n := x.Shape.Size(), x.Shape.Last()
	from, to := scratch.Plus(size), scratch
	var w Work
	for width := sortRun; ; width *= 2 {
		keep := n
		if width >= n {
			to, keep = y.At, op.Keep
		}
		kernel, args := "sort_runs", []arg{to, x, i64(size), i32(n), i32(keep), flag(op.Descending)}
		if width > sortRun {
			kernel, args, w.Scratch = "merge_runs", append(args, from, i32(width/2)), 2*size
		}
		if w.Commands = append(w.Commands, call("take.cu", kernel, threads(size), args...)); width >= n {
			return w
		}
		from, to = to, from
	}
}

func take(x, ids, y Tensor) Work {
	size := y.Shape.Size()
	return work(call("take.cu", "take", threads(size), y, x, ids, i64(size), i32(x.Shape.Last()), i32(y.Shape.Last())))
}

func put(values, ids, y Tensor) Work {
	rows, k := values.rows()
	return work(zero(y), call("take.cu", "put", threads(rows), y, values, ids, i64(rows), i32(y.Shape.Last()), i32(k)))
}
