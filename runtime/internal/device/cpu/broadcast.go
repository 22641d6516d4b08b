package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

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
	for _, a := range plan.Axes(t.shape, to) {
		if a.Stretched {
			s.axes = append(s.axes, axis{a.Size, 0})
		} else {
			s.axes, stride = append(s.axes, axis{a.Size, stride}), stride*a.Size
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
