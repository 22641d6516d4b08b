package kernel

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

func matMul(op ir.MatMul, in []Tensor, y Tensor, scratch Pointer) Work {
	a, b := in[0].matrix(), in[1].matrix()
	a.transposed, b.transposed = op.Form == ir.AtB, op.Form == ir.ABt
	m, k, n := op.Dims(in[0].Shape, y.Shape)
	w := matmulIn(op.Precision, scratch, y.matrix(), a, b, m, k, n)
	if op.Epilogue != (ir.Epilogue{}) {
		w.Commands = append(w.Commands, finishMatMul(op.Epilogue, y, in[2:]))
	}
	return w
}

func batchMatMul(op ir.BatchMatMul, in []Tensor, y Tensor, scratch Pointer) Work {
	s := script{precision: op.Precision, scratch: scratch}
	ready := func(t Tensor, transposed bool) (m matrix, stride int) {
		m = s.operand(t.Shape.Leading().Size(), t.Shape.Last())(t.matrix())
		m.transposed = transposed
		return m, t.Shape.Matrix()[0] * m.stride
	}
	a, strideA := ready(in[0], op.Form == ir.AtB)
	b, strideB := ready(in[1], op.Form == ir.ABt)
	m, k, n := op.Each().Dims(in[0].Shape.Matrix(), y.Shape.Matrix())
	g := matmul(y.matrix(), a, b, m, k, n)
	g.Batch = fitInt32(y.Shape.Batch().Size())
	g.StrideA, g.StrideB, g.StrideC = strideB, strideA, m*n // matmul swaps the operands
	s.add(g)
	return s.Work
}

// finishMatMul applies an epilogue to y in one pass. bias has its vector, if any.
func finishMatMul(e ir.Epilogue, y Tensor, bias []Tensor) Call {
	steps := []plan.Step{{Kind: plan.Load}}
	if e.Bias {
		steps = append(steps, plan.Step{Kind: plan.Load, Input: 1}, plan.Step{Kind: plan.Compute, Func: ir.Add, Args: []int{0, 1}})
	}
	if e.Relu {
		steps = append(steps, plan.Step{Kind: plan.Compute, Func: ir.Relu, Args: []int{len(steps) - 1}})
	}
	op := &plan.Fused{Shape: y.Shape, Steps: steps, Results: []int{len(steps) - 1}}
	return fused(op, Launch{In: append([]Tensor{y}, bias...), Out: []Tensor{y}})
}

// A matrix is row-major, with stride elements from one row to the next.
type matrix struct {
	at         Pointer
	stride     int
	transposed bool // a matmul reads its transpose
	bfloat16   bool // the type of its elements, or else float32
}

// matrix returns the rows of t along its last axis.
func (t Tensor) matrix() matrix { return matrix{at: t.At, stride: t.Shape.Last()} }

func (m matrix) transpose() matrix {
	m.transposed = !m.transposed
	return m
}

// matmul returns c [m n] = a [m k] · b [k n]. To cuBLAS, whose matrices
// are column-major, that is cᵀ = bᵀ·aᵀ.
func matmul(c, a, b matrix, m, k, n int) Gemm {
	return Gemm{
		TransA: b.transposed, TransB: a.transposed,
		M: fitInt32(n), N: fitInt32(m), K: fitInt32(k),
		A: b.at, B: a.at, C: c.at,
		LDA: fitInt32(b.stride), LDB: fitInt32(a.stride), LDC: fitInt32(c.stride),
		Bfloat16: a.bfloat16,
	}
}
