package cpu

import "github.com/lingo/lingo/runtime/internal/compile/ir"

func (d *Device) uniform(op ir.Uniform, stepLow, stepHigh, out tensor) []job {
	samples := out.shape.Padded(max(len(out.shape), 1))[0]
	n := len(out.data) / samples
	return []job{overItems(samples, n, 0, func(from, to int, _ []float32) {
		step := uint64(stepHigh.data[0])*ir.MaxID + uint64(stepLow.data[0])
		for i := from; i < to; i++ {
			d.kernels.Uniform(out.data[i*n:(i+1)*n], ir.MixKey(ir.MixKey(op.Key, step), uint64(op.First+i)))
		}
	})}
}
