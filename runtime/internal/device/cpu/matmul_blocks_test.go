package cpu

import (
	"slices"
	"sync"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

func TestAnEpilogueGetsEachElementOnceAndFinal(t *testing.T) {
	d := fastest(3)
	defer d.Close()
	ones := func(shape ...int) tensor { return tensor{shape: shape, data: filled(ir.Shape(shape).Size(), 1).Data} }
	// expect has the epilogue add its blocks to a tensor of zeros.
	expect := func(what string, out tensor, bind func(blockEpilogue) []job) {
		var mu sync.Mutex
		seen := kernel.Rows{Data: make([]float32, len(out.data)), Stride: out.shape.Last()}
		for _, j := range bind(blockEpilogue{do: func(b outputBlock, _ []float32) {
			mu.Lock()
			defer mu.Unlock()
			d.kernels.MapRows(ir.Add, b.rows, b.cols, seen.From(b.row, b.col), seen.From(b.row, b.col), out.matrix().From(b.row, b.col))
		}}) {
			d.threads.reserve(j.scratch)
			d.threads.run(&j)
		}
		if !slices.Equal(seen.Data, out.data) {
			t.Errorf("%s: the blocks are not the result", what)
		}
	}
	y, dw := ones(300, 290), ones(9, 20)
	expect("matmul", y, func(e blockEpilogue) []job {
		return d.matMulThen(ir.MatMul{Form: ir.AB}, 1, []tensor{ones(300, 400), ones(400, 290)}, y, e)
	})
	expect("matmul in shares", dw, func(e blockEpilogue) []job {
		return d.matMulThen(ir.MatMul{Form: ir.AtB}, 1, []tensor{ones(1024, 9), ones(1024, 20)}, dw, e)
	})
	for _, c := range []struct {
		name                   string
		channels, size, stride int
		sparse                 bool
	}{{"pointwise", 5, 1, 1, false}, {"direct", 5, 3, 2, false}, {"phased", 16, 3, 2, false}, {"Winograd", 32, 3, 1, false}, {"sparse", 20, 3, 1, true}} {
		x, w, s := ones(3, 27, 25, c.channels), ones(c.size, c.size, c.channels, 32), ir.Sliding{Size: c.size, Stride: c.stride, Same: true}
		window := ir.NewWindow(x.shape, s, s)
		y := ones(3, window.H.Out, window.W.Out, 32)
		expect(c.name, y, func(e blockEpilogue) []job { return d.convThen(ir.Conv{Window: window}, []tensor{x, w}, y, e) })
		for i := range y.data {
			if c.sparse && i%7 != 0 {
				y.data[i] = 0
			}
		}
		expect(c.name+" gradient", x, func(e blockEpilogue) []job { return d.convInputGradThen(ir.ConvInputGrad{Window: window}, y, w, x, e) })
	}
}
