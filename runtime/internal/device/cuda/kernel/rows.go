package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// maxGroup is the most threads that share a row, as in cu/rows.cuh.
const maxGroup = 512

// overRows returns the geometry of cu/rows.cuh for rows of n elements.
func overRows(rows, n int) geometry {
	const longestForWarp, perThread = 512, 8
	fitInt32(n + perThread*maxGroup) // A thread's column runs past the end.
	if n <= longestForWarp {
		return warps(rows)
	}
	group := min(ceilDiv(n, perThread*warpSize)*warpSize, maxGroup)
	return geometry{grid: [3]int{rows}, block: [3]int{group}}
}

// warps returns the geometry of cu/rows.cuh with a warp for each row.
func warps(rows int) geometry {
	const perBlock = blockSize / warpSize
	return geometry{grid: [3]int{ceilDiv(rows, perBlock)}, block: [3]int{warpSize, perBlock}}
}

// rows sees t as a matrix along its last axis.
func (t Tensor) rows() (rows, n int) { return t.Shape.Leading().Size(), t.Shape.Last() }

func argMax(x, y Tensor) Work {
	rows, n := x.rows()
	return work(call("reduce.cu", "argmax", overRows(rows, n), y, x, x.narrow(), i64(rows), i32(n)))
}

func crossEntropy(op ir.CrossEntropy, logits, ids, loss, logTotal Tensor) Work {
	rows, n := logits.rows()
	return work(call("crossentropy.cu", "cross_entropy", overRows(rows, n), loss, logTotal, logits, logits.narrow(), ids, i64(rows), i32(n), f32(op.Smoothing)))
}

func crossEntropyGrad(op ir.CrossEntropyGrad, logits, ids, logTotal, dy, dx Tensor) Work {
	rows, n := logits.rows()
	return work(call("crossentropy.cu", "cross_entropy_grad", overRows(rows, n), dx, logits, logits.narrow(), ids, logTotal, dy, i64(rows), i32(n), f32(op.Smoothing)))
}

func crossEntropyWithGrad(smoothing float32, in, out []Tensor) Work {
	logits, ids, dy, dx, loss, logTotal := in[0], in[1], in[2], out[0], out[1], out[2]
	rows, n := logits.rows()
	return work(call("crossentropy.cu", "cross_entropy_with_grad", overRows(rows, n),
		dx, loss, logTotal, logits, logits.narrow(), ids, dy, i64(rows), i32(n), f32(smoothing)))
}
