package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// maxBlock is how many elements go through a fused op's steps at a time: few
// enough that its intermediate values stay in the fastest cache.
const maxBlock = 1024

// A fusedStep is a plan.Step with a place for its value.
type fusedStep struct {
	plan.Step
	tensor    []float32  // holds the value, if that is an output or a whole input
	halves    []uint16   // is such a tensor in bfloat16, which goes through the slot
	slot      int        // otherwise, its offset in scratch
	stretched *stretched // the input to fill the slot from
	invariant bool       // the slot is the same for every block
}

func (s *fusedStep) hold(t tensor) {
	if t.dtype == ir.BF16 {
		s.halves = t.halves()
	} else {
		s.tensor = t.data
	}
}

func (s *fusedStep) block(scratch []float32, from, n int) []float32 {
	if s.tensor != nil {
		return s.tensor[from : from+n]
	}
	return scratch[s.slot : s.slot+n]
}

func (d *Device) fused(op *plan.Fused, in, out []tensor) []job {
	size, block := op.Shape.Size(), blockSize(op.Shape, in)
	steps := make([]fusedStep, len(op.Steps))
	for i, step := range op.Steps {
		s := &steps[i]
		s.Step, s.invariant = step, step.Kind == plan.Literal
		if step.Kind != plan.Load {
			continue
		}
		if t := in[step.Input]; t.size() == size {
			s.hold(t)
		} else {
			s.stretched = d.newStretched(t, op.Shape)
			s.invariant = repeats(t.shape, op.Shape) && block%t.size() == 0
		}
	}
	for i, result := range op.Results {
		steps[result].hold(out[i])
	}
	scratch := assignSlots(steps, roundUp(block, lineFloats))

	return []job{overItems(ceilDiv(size, block), block, scratch, func(first, last int, scratch []float32) {
		for b := first; b < last; b++ {
			from, n := b*block, min(block, size-b*block)
			for i := range steps {
				switch s := &steps[i]; {
				case s.Kind == plan.Compute:
					var args [3][]float32
					for j, arg := range s.Args {
						args[j] = steps[arg].block(scratch, from, n)
					}
					d.kernels.Map(s.Func, s.block(scratch, from, n), args[:]...)
					if s.halves != nil {
						d.kernels.Narrow(s.halves[from:], s.block(scratch, from, n))
					}
					if s.DType == ir.BF16 {
						d.kernels.Round(s.block(scratch, from, n))
					}
				case s.halves != nil:
					d.kernels.Widen(s.block(scratch, from, n), s.halves[from:])
				case s.invariant && b > first:
				case s.Kind == plan.Literal:
					kernel.Fill(s.block(scratch, from, n), s.Value)
				case s.stretched != nil:
					s.stretched.read(s.block(scratch, from, n), from)
				}
			}
		}
	})}
}

// repeats reports whether broadcasting from one shape to another only repeats the whole.
func repeats(from, to ir.Shape) bool {
	for len(from) > 0 && from[0] == 1 {
		from = from[1:]
	}
	return from.Equal(to[len(to)-len(from):])
}

// blockSize returns a multiple of the period of the inputs that repeat, such as
// a bias, so that they are laid out once and not for each block.
func blockSize(shape ir.Shape, in []tensor) int {
	period := 1
	for _, t := range in {
		if n := t.size(); n <= 4*maxBlock && n < shape.Size() && repeats(t.shape, shape) {
			period = max(period, n)
		}
	}
	for period%lineFloats != 0 && 2*period <= maxBlock {
		period *= 2
	}
	return min(max(maxBlock/period, 1)*period, shape.Size())
}

// assignSlots places values in scratch, reusing the slots of those that have
// been read for the last time, and returns how much scratch that takes.
func assignSlots(steps []fusedStep, slotSize int) (scratch int) {
	lastRead := make([]int, len(steps))
	for i, s := range steps {
		for _, arg := range s.Args {
			lastRead[arg] = i
		}
	}
	var free []int
	for i := range steps {
		s := &steps[i]
		for _, arg := range s.Args {
			if a := steps[arg]; lastRead[arg] == i && a.tensor == nil && !a.invariant && !slices.Contains(free, a.slot) {
				free = append(free, a.slot)
			}
		}
		switch {
		case s.tensor != nil:
		case s.invariant || len(free) == 0:
			s.slot, scratch = scratch, scratch+slotSize
		default:
			s.slot, free = free[len(free)-1], free[:len(free)-1]
		}
	}
	return scratch
}

// stretched reads a tensor as if it were broadcast.
type stretched struct {
	tensor
	kernels *kernel.Set
	axes    []axis // innermost first, with neighbours of one kind merged
}

type axis struct{ size, stride int } // stride is 0 along a stretched axis

func (d *Device) newStretched(t tensor, to ir.Shape) *stretched {
	s := &stretched{tensor: t, kernels: d.kernels}
	stride := 1
	for i, size := range slices.Backward(t.shape.Padded(len(to))) {
		next := axis{size: to[i]}
		if size > 1 {
			next.stride = stride
		}
		stride *= size
		if last := len(s.axes) - 1; last >= 0 && (s.axes[last].stride == 0) == (next.stride == 0) {
			s.axes[last].size *= next.size
		} else if next.size > 1 {
			s.axes = append(s.axes, next)
		}
	}
	return s
}

func (s *stretched) copyTo(dst []float32, from int) {
	if s.dtype == ir.BF16 {
		s.kernels.Widen(dst, s.halves()[from:])
	} else {
		copy(dst, s.data[from:])
	}
}

// read fills dst with the elements from the given index on.
func (s *stretched) read(dst []float32, from int) {
	inner := s.axes[0]
	for len(dst) > 0 {
		source, index := 0, from
		for _, a := range s.axes {
			source, index = source+index%a.size*a.stride, index/a.size
		}
		n := min(inner.size-from%inner.size, len(dst))
		if inner.stride == 0 {
			s.copyTo(dst[:1], source)
			kernel.Fill(dst[:n], dst[0])
		} else {
			s.copyTo(dst[:n], source)
			if n == inner.size && len(s.axes) > 1 { // The next axis is stretched, as the pixels are for a value of each channel.
				span := n * s.axes[1].size
				n = min(span-from%span, len(dst))
				kernel.Repeat(dst[:n], inner.size)
			}
		}
		dst, from = dst[n:], from+n
	}
}

func (d *Device) uniform(op ir.Uniform, stepLow, stepHigh, out tensor) []job {
	samples := out.shape.Padded(max(len(out.shape), 1))[0]
	n, run := len(out.data)/samples, samples/len(stepLow.data)
	return []job{overItems(samples, n, 0, func(from, to int, _ []float32) {
		for i := from; i < to; i++ {
			step := uint64(stepHigh.data[i/run])*ir.MaxID + uint64(stepLow.data[i/run])
			d.kernels.Uniform(out.data[i*n:(i+1)*n], ir.MixKey(ir.MixKey(op.Key, step), uint64(op.First+i%run)))
		}
	})}
}
