package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// takes reports whether op's kernel can work on a type, as its input i or, if result is set, as its result i.
func takes(op ir.Op, i int, result bool, t ir.DType) bool {
	switch op := op.(type) {
	case *plan.Fused, *ir.Collective, ir.Wait, ir.Slice, *ir.Place:
		return t == ir.BF16
	case *plan.MultiTensor:
		return takes(op.Parts[0].Op, 0, result, t)
	case ir.CrossEntropy, ir.ScatterAdd:
		return i == 0 && !result
	case ir.CrossEntropyGrad, plan.CrossEntropyWithGrad, ir.Gather, ir.Rotary:
		return i == 0
	case ir.MatMul, ir.BatchMatMul, ir.Conv, ir.ConvInputGrad:
		return op.(ir.MatMulOp).OperandPrecision() == ir.Bfloat16
	case ir.ConvFilterGrad:
		return op.Precision == ir.Bfloat16 && !result
	}
	return false
}

// bindTyped is bind for tensors of any type. One that op's kernel does not take
// goes through a float32 copy, which lasts for the launch.
func (d *Device) bindTyped(op ir.Op, in, out []tensor) []job {
	given, sides := [2][]tensor{in, out}, [2][]tensor{slices.Clone(in), slices.Clone(out)}
	if isStoredAttention(op, in, out) {
		return d.bind(op, in, out)
	}
	var copies []*tensor
	for side, tensors := range sides {
		for i, t := range tensors {
			if t.dtype != ir.F32 && !takes(op, i, side == 1, t.dtype) {
				tensors[i].dtype, copies = ir.F32, append(copies, &tensors[i])
			}
		}
	}
	d.wideRoom.lend(copies...)
	jobs := d.bind(op, sides[0], sides[1])
	for side, tensors := range sides {
		for i, wide := range tensors {
			switch narrow := given[side][i]; {
			case jobs == nil || narrow.dtype == wide.dtype:
			case side == 0:
				jobs = slices.Insert(jobs, 0, d.convert(wide, narrow))
			default:
				jobs = append(jobs, d.convert(narrow, wide))
			}
		}
	}
	return jobs
}

// convert returns the job that copies src to dst, of which one is float32.
func (d *Device) convert(dst, src tensor) job {
	return overItems(src.size(), 1, 0, func(from, to int, _ []float32) {
		if src.dtype == ir.F32 {
			d.save(dst, from, src.data[from:to])
		} else {
			d.load(src, from, to-from, dst.data[from:])
		}
	})
}

// A room is memory for tensors that last for one launch.
type room []float32

// lend gives tensors their data.
func (r *room) lend(tensors ...*tensor) {
	end := 0
	for _, t := range tensors {
		end += roundUp(t.size(), lineFloats)
	}
	if end > len(*r) {
		// Earlier launches keep the room that they have. Doubling bounds that waste.
		*r = alignedFloats(max(end, 2*len(*r)))
	}
	rest := *r
	for _, t := range tensors {
		t.data, rest = rest[:t.size()], rest[roundUp(t.size(), lineFloats):]
	}
}

// size returns the number of elements, which is len(t.data) only for ir.F32.
func (t tensor) size() int { return t.shape.Size() }

// halves returns the elements of a tensor of type ir.BF16.
func (t tensor) halves() []uint16 { return ir.Halves(t.data) }

// load returns n elements of t from the given index on. They are t's own memory if
// that is float32, and are otherwise widened into room.
func (d *Device) load(t tensor, from, n int, room []float32) []float32 {
	if t.dtype == ir.F32 {
		return t.data[from : from+n]
	}
	d.kernels.Widen(room[:n], t.halves()[from:])
	return room[:n]
}

// target returns where to compute n elements of t, which are then given to save.
func (t tensor) target(from, n int, room []float32) []float32 {
	if t.dtype == ir.F32 {
		return t.data[from : from+n]
	}
	return room[:n]
}

// save completes the writing of values, which target returned.
func (d *Device) save(t tensor, from int, values []float32) {
	if t.dtype == ir.BF16 {
		d.kernels.Narrow(t.halves()[from:], values)
	}
}

// copyRun copies n elements between tensors of any types.
func (d *Device) copyRun(dst tensor, at int, src tensor, from, n int) {
	switch {
	case src.dtype == ir.F32 && dst.dtype == ir.F32:
		copy(dst.data[at:at+n], src.data[from:])
	case src.dtype == ir.F32:
		d.kernels.Narrow(dst.halves()[at:], src.data[from:from+n])
	case dst.dtype == ir.F32:
		d.kernels.Widen(dst.data[at:at+n], src.halves()[from:])
	default:
		copy(dst.halves()[at:at+n], src.halves()[from:])
	}
}

// halfMatrix is matrix for a tensor of type ir.BF16.
func (t tensor) halfMatrix() kernel.HalfRows {
	return kernel.HalfRows{Data: t.halves(), Stride: t.shape.Last()}
}

// isNarrow reports whether t has another type than float32.
func isNarrow(t tensor) bool { return t.dtype != ir.F32 }

// from returns the words of t from the one that holds an element on.
func (t tensor) from(element int) []float32 {
	if t.dtype == ir.BF16 {
		element /= 2
	}
	return t.data[element:]
}
