package cpu

import (
	"sync/atomic"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
)

// reportsBlocks reports whether a matmul or a convolution works on its tensors as they are, and so can have an epilogue.
func reportsBlocks(l device.Launch) bool {
	for i, t := range l.In {
		if t.DType != ir.F32 && !takes(l.Op, i, false, t.DType) {
			return false
		}
	}
	return l.Out[0].DType == ir.F32 || takes(l.Op, 0, true, l.Out[0].DType)
}

// bindWithEpilogue returns the jobs of a matmul or a convolution that also does the fused op
// after it, and the jobs that are left of that op.
func (d *Device) bindWithEpilogue(head, tail device.Launch) (jobs, rest []job) {
	in, out := hostTensors(head.In), hostTensors(head.Out)
	f := d.compileFused(tail.Op.(*plan.Fused), out[0].shape.Last(), hostTensors(tail.In), hostTensors(tail.Out))
	if op := head.Op.(ir.MatMulOp); op.OperandPrecision() == ir.Bfloat16 {
		return d.inBfloat16(op, in, out, f.epilogue()), f.finish()
	}
	switch op := head.Op.(type) {
	case ir.MatMul:
		jobs = d.matMulThen(op, 1, in, out[0], f.epilogue())
	case ir.Conv:
		jobs = d.convThen(op, in, out[0], f.epilogue())
	case ir.ConvInputGrad:
		jobs = d.convInputGradThen(op, in[0], in[1], out[0], f.epilogue())
	}
	return jobs, f.finish()
}

// epilogue has whichever thread finishes the last element of one of f's pieces run that
// piece. So the blocks of the matmul have no bearing on the order of a sum.
func (f *fusedOp) epilogue() blockEpilogue {
	finished := make([]atomic.Int64, f.shares()*f.bands()) // elements
	return blockEpilogue{f.scratch, func(b outputBlock, scratch []float32) {
		for share := b.row / f.shareRows; share*f.shareRows < b.row+b.rows; share++ {
			for band := b.col / f.band; band*f.band < b.col+b.cols; band++ {
				i := share*f.bands() + band
				p := f.piece(i)
				rows, cols := min(p.row+p.rows, b.row+b.rows)-max(p.row, b.row), min(p.col+p.cols, b.col+b.cols)-max(p.col, b.col)
				if finished[i].Add(int64(rows*cols)) == int64(p.rows*p.cols) {
					finished[i].Store(0)
					f.runPiece(i, scratch)
				}
			}
		}
	}}
}
