package kernel

import (
	"errors"
	"fmt"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

var errNoKernel = errors.New("there is no CUDA kernel for it")

// Lower returns the work that carries a launch out. It fails if the op has no
// kernel, or if the shapes are beyond what a GPU can launch.
func Lower(l Launch) (Work, error) {
	var w Work
	if err := ir.Catch(func() { w = lower(l) }); err != nil {
		return Work{}, fmt.Errorf("cannot run %s on a GPU: %w", l.Op.Name(), err)
	}
	return w, nil
}

// lower and all that it calls give up with ir.Failf.
func lower(l Launch) Work {
	checkTypes(l)
	in, out := l.In, l.Out
	switch op := l.Op.(type) {
	case *plan.Fused:
		return fused(op, l)
	case *plan.MultiTensor:
		return multiTensor(op, l)
	case ir.MatMul:
		return matMul(l, op)
	case ir.PackedMatMul:
		return packedMatMul(op, l)
	case ir.PackedGather:
		return work(packedGather(op.Packing, in[0], in[1].At, out[0]))
	case ir.BatchMatMul:
		return batchMatMul(op, in, out[0], l.Scratch)
	case *ir.Transpose:
		return transpose(op, in[0], out[0])
	case ir.Reduce:
		return reduce(op, in[0], out[0], l.Scratch)
	case ir.SumSquares:
		return sumSquares(in, out, l.Scratch)
	case ir.ArgMax:
		return argMax(in[0], out[0])
	case ir.CrossEntropy:
		return crossEntropy(op, in[0], in[1], out[0], out[1])
	case ir.CrossEntropyGrad:
		return crossEntropyGrad(op, in[0], in[1], in[2], in[3], out[0])
	case plan.CrossEntropyWithGrad:
		return crossEntropyWithGrad(op.Smoothing, in, out)
	case ir.Iota:
		return count(out[0])
	case ir.Gather:
		return gather(in[0], in[1], out[0])
	case ir.ScatterAdd:
		return scatterAdd(in[0], in[1], out[0], l.Scratch)
	case *ir.Literal:
		return literal(op, out[0])
	case ir.ArgSort:
		return argSort(op, in[0], out[0], l.Scratch)
	case ir.Take:
		return take(in[0], in[1], out[0])
	case ir.Put:
		return put(in[0], in[1], out[0])
	case ir.Store:
		return store(in, out[0])
	case ir.AttendOne:
		return attendOne(op, in, out[0], l.Scratch)
	case ir.CumSum:
		return cumSum(op, in[0], out[0])
	case ir.Slice:
		return slice(op, in[0], out[0])
	case *ir.Place:
		return place(op, in, out[0], l.Scratch)
	case ir.Rotary:
		return rotary(op, in[0], in[1], out[0], l.Scratch)
	case ir.GRU:
		return gru(op, in, out, l.Scratch)
	case ir.GRUGrad:
		return gruGrad(op, in, out, l.Scratch)
	case ir.LSTM:
		return lstm(op, in, out, l.Scratch)
	case ir.LSTMGrad:
		return lstmGrad(op, in, out, l.Scratch)
	case ir.Uniform:
		return uniform(op, in[0], in[1], out[0])
	case ir.RequireFinite:
		return requireFinite(in, out[0], l.Halted)
	case *ir.Collective:
		return collective(op, in, out[0])
	case ir.Wait:
		return Work{Commands: []Command{Wait(op)}}
	case ir.Conv:
		return conv(l, op)
	case ir.ConvInputGrad:
		return convInputGrad(l, op)
	case ir.ConvFilterGrad:
		return convFilterGrad(l, op)
	case ir.Pool:
		return pool(l, op.Window)
	case ir.PoolGrad:
		return pool(l, op.Window)
	case ir.Attention:
		return attention(l, op)
	case ir.AttentionGrad:
		return attentionGrad(l, op)
	}
	panic(ir.Failure{Err: errNoKernel})
}
