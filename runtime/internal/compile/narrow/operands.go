package narrow

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// A use is what an op does with one of its inputs.
type use uint8

const (
	exact      use = iota // needs every bit, as of an id, a length or an angle
	carried               // passes the value on to its result
	multiplied            // rounds it to bfloat16 in any case
	widened               // rounds it in a way of its own, from float32
	pooled                // sums many of its elements in float32, so their rounding averages out
	tested                // only asks whether it is zero or positive, which rounding keeps
)

// A kind is how the type of an op's result is decided.
type kind uint8

const (
	wide        kind = iota // float32
	view                    // that of the memory which it shows
	elementwise             // bfloat16 if it is stored; its inputs may have any type
	matmul                  // bfloat16
	uniform                 // that of its carried inputs, which must all have one type
)

// kindOf and useOf are all that the pass knows of ops. One that they do not name stays
// float32, and so does all that it reads. Both devices have a kernel for each type that they allow.
func kindOf(op ir.Op) kind {
	switch op := op.(type) {
	case ir.Reshape, ir.StopGradient, ir.Side, ir.Wait:
		return view
	case ir.Func, ir.Broadcast, ir.Normalize, ir.NormalizeGrad:
		return elementwise
	case ir.MatMul, ir.BatchMatMul, ir.Conv, ir.ConvInputGrad, ir.ConvFilterGrad:
		if op.(ir.MatMulOp).OperandPrecision() == ir.Bfloat16 {
			return matmul
		}
	case ir.PackedMatMul:
		if op.Format != ir.PackedFloat32 {
			return matmul
		}
	case ir.Attention, ir.AttentionGrad, ir.Rotary, ir.CrossEntropyGrad, ir.Gather, ir.Slice, *ir.Place, *ir.Transpose, ir.Pool, ir.PoolGrad:
		return uniform
	}
	return wide
}

// useOf returns what n does with its i-th input.
func useOf(n *ir.Node, i int) use {
	only := func(u use, holds bool) use {
		if holds {
			return u
		}
		return exact
	}
	switch op := n.Op.(type) {
	case ir.Func:
		return useBy(op, i)
	case ir.Side:
		return only(carried, isNarrowable(n.Inputs[0].Op, op.Index+1))
	case ir.Reshape, ir.StopGradient, ir.Wait, *ir.Collective, ir.Broadcast, ir.Normalize, ir.Slice, *ir.Place, *ir.Transpose, ir.Pool, ir.PoolGrad:
		return carried
	case ir.NormalizeGrad:
		return only(carried, i < 2)
	case ir.Rotary, ir.CrossEntropyGrad, ir.Gather:
		return only(carried, i == 0)
	case ir.Attention:
		return only(carried, isAttended(op, len(n.Inputs), i))
	case ir.AttentionGrad:
		return only(carried, isAttended(ir.Attention(op), len(n.Inputs), i))
	case ir.Reduce, ir.SumSquares, ir.ScatterAdd, ir.CrossEntropy:
		return only(pooled, i == 0)
	case ir.PackedMatMul:
		return only(widened, i == 0 && kindOf(op) == matmul)
	}
	return only(multiplied, kindOf(n.Op) == matmul && i < 2)
}

func useBy(f ir.Func, i int) use {
	switch {
	case f == ir.Floor, f == ir.Equal, f == ir.Greater, f == ir.Sin, f == ir.Cos:
		return exact
	case f == ir.Sign, i == 0 && (f == ir.Where || f == ir.Gate):
		return tested
	}
	return carried
}

// isAttended reports whether input i of so many holds a vector for each token.
func isAttended(op ir.Attention, inputs, i int) bool {
	marks := make([]bool, inputs)
	marks[i] = true
	in := ir.SplitAttention(op, marks)
	return in.Q || in.K || in.V || in.Y || in.Dy
}

// isNarrowable reports whether result i of op has the type of its node. Other side results are float32.
func isNarrowable(op ir.Op, i int) bool {
	_, several := op.(ir.AttentionGrad) // dq, dk and dv
	return i == 0 || several && i < 3
}

// isFusible reports whether op may run in one pass with the elementwise ops before it.
func isFusible(op ir.Op) bool {
	switch op.(type) {
	case ir.Reduce, ir.SumSquares:
		return true
	}
	return kindOf(op) == elementwise
}

// isBarrier reports whether op multiplies matrices, so that a value which is read after it has to be stored.
// The graph of a model has the same barriers for any batch, which is not so for ops that only move data.
func isBarrier(op ir.Op) bool {
	switch op.(type) {
	case ir.MatMulOp, ir.PackedMatMul, ir.Attention, ir.AttentionGrad:
		return true
	}
	return false
}
