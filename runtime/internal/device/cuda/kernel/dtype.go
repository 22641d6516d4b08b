package kernel

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// narrow returns the argument that tells a kernel the tensor's type, as in cu/typed.cuh.
func (t Tensor) narrow() i32 { return flag(t.DType == ir.BF16) }

// element returns the address of the i-th element.
func (t Tensor) element(i int) Pointer {
	if t.DType == ir.BF16 {
		return t.At + Pointer(2*i)
	}
	return t.At.Plus(i)
}

// checkTypes fails if a launch has a type that its kernel would misread.
func checkTypes(l Launch) {
	in, out := l.In, l.Out
	switch op := l.Op.(type) {
	case *plan.Fused:
	case *plan.MultiTensor:
		if op.Parts[0].Op == (ir.SumSquares{}) {
			wantType(ir.F32, in...)
		}
	case ir.MatMul:
		checkMatrices(op.Precision, in[0], in[1], out[0])
	case ir.BatchMatMul:
		checkMatrices(op.Precision, in[0], in[1], out[0])
	case ir.Slice, *ir.Place, *ir.Transpose, ir.Pool, ir.PoolGrad:
		wantType(out[0].DType, in...)
	case ir.CrossEntropyGrad, plan.CrossEntropyWithGrad, ir.Rotary:
		wantType(out[0].DType, in[0])
		wantType(ir.F32, in[1:]...)
	case ir.CrossEntropy, ir.ArgMax, ir.ScatterAdd:
		wantType(ir.F32, slices.Concat(in[1:], out)...)
	case ir.Attention:
		checkAttentionTypes(l, op)
	case ir.AttentionGrad:
		checkAttentionTypes(l, ir.Attention(op))
	case ir.Conv, ir.ConvInputGrad, ir.ConvFilterGrad:
		checkMatrices(op.(ir.MatMulOp).OperandPrecision(), slices.Concat(in, out)...)
	case *ir.Collective:
		wantType(op.DType, slices.Concat(in, out)...)
	case ir.Wait: // which moves nothing
	case ir.Gather:
		wantType(ir.F32, in[1])
	default:
		wantType(ir.F32, slices.Concat(in, out)...)
	}
}

func checkMatrices(p ir.Precision, matrices ...Tensor) {
	if p == ir.Float32 {
		wantType(ir.F32, matrices...)
	}
}

func wantType(want ir.DType, tensors ...Tensor) {
	for _, t := range tensors {
		if t.DType != want {
			ir.Failf("its kernel does not take %v", t.DType)
		}
	}
}
