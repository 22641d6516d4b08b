package cpu

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
)

// benchmark times op alone, on as many threads as -cpu says.
func benchmark(b *testing.B, op ir.Op, shapes ...ir.Shape) {
	b.Run(fmt.Sprint(op.Name(), shapes), func(b *testing.B) {
		r := newRig(1)
		var in []*ir.Node
		for i, shape := range shapes {
			values := r.values[r.input(shape...)]
			in = append(in, r.Add(&ir.Variable{Path: fmt.Sprint(i), Shape: shape, Init: func(x []float32) { copy(x, values) }}))
		}
		kernels, err := Kernels()
		if err != nil {
			b.Fatal(err)
		}
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
		session, p := device.NewSession(New(kernels, runtime.GOMAXPROCS(0))), plan.Compile(&r.Graph, []*ir.Node{ir.Apply(op, in...)})
		defer session.Close()
		program, err := session.Load(p)
		b.ResetTimer()
		for i := 0; i < b.N && err == nil; i++ {
			_, err = program.Run(ir.Progress{}, nil)
		}
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(p.FLOPs)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
	})
}

func BenchmarkMatMul(b *testing.B) {
	for _, size := range [][3]int{{384, 256, 256}, {256, 2450, 300}, {400, 200, 10000}, {768, 128, 512}, {2048, 2048, 2048}} {
		m, k, n := size[0], size[1], size[2]
		benchmark(b, ir.MatMul{Form: ir.AB}, ir.Shape{m, k}, ir.Shape{k, n})
		benchmark(b, ir.MatMul{Form: ir.ABt}, ir.Shape{m, n}, ir.Shape{k, n})
		benchmark(b, ir.MatMul{Form: ir.AtB}, ir.Shape{m, k}, ir.Shape{m, n})
	}
}

func BenchmarkConv(b *testing.B) {
	for _, c := range []struct{ x, w ir.Shape }{
		{ir.Shape{256, 28, 28, 1}, ir.Shape{5, 5, 1, 20}},
		{ir.Shape{256, 14, 14, 20}, ir.Shape{5, 5, 20, 50}},
		{ir.Shape{64, 16, 16, 64}, ir.Shape{3, 3, 64, 64}},
	} {
		w, y := ir.NewWindow(c.x, ir.Sliding{Size: c.w[0], Stride: 1, Same: true}, ir.Sliding{Size: c.w[1], Stride: 1, Same: true}), append(c.x.Leading(), c.w.Last())
		benchmark(b, ir.Conv{Window: w}, c.x, c.w)
		benchmark(b, ir.ConvInputGrad{Window: w}, y, c.w)
		benchmark(b, ir.ConvFilterGrad{Window: w}, c.x, y)
	}
}

func BenchmarkPool(b *testing.B) {
	x, y := ir.Shape{256, 28, 28, 20}, ir.Shape{256, 14, 14, 20}
	op := ir.Pool{Window: ir.NewWindow(x, ir.Sliding{Size: 2, Stride: 2}, ir.Sliding{Size: 2, Stride: 2}), With: ir.Max}
	benchmark(b, op, x)
	benchmark(b, ir.PoolGrad(op), y, x, y)
}

func BenchmarkRotary(b *testing.B) {
	benchmark(b, ir.Rotary{Heads: 4, Frequencies: ir.RotaryFrequencies(10000, 16), Gain: 1}, ir.Shape{12, 64, 128}, ir.Shape{64})
}
