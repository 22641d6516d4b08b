package cpu

import (
	"fmt"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
)

// checkTypes refuses a launch with a type that its kernel would misread.
func checkTypes(l device.Launch) error {
	for side, tensors := range [][]device.Tensor{l.In, l.Out} {
		for i, t := range tensors {
			if t.DType != ir.F32 && !takes(l.Op, i, side == 1, t.DType) {
				return fmt.Errorf("the CPU has no kernel for %s in %v", l.Op.Name(), t.DType)
			}
		}
	}
	return nil
}

// takes reports whether op's kernel can work on a type, as its input i or, if result is set, as its result i.
func takes(op ir.Op, _ int, _ bool, t ir.DType) bool {
	switch op.(type) {
	case *plan.Fused:
		return t == ir.BF16
	}
	return false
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
