package cpu

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// The blocks of a matmul depend on the threads, and the sums of its epilogue must not.
func TestAnEpiloguesSumsAgreeWithLoopsOnAnyThreads(t *testing.T) {
	for _, size := range [][2]int{{3001, 17}, {530, 300}, {70, 1100}, {40, 4200}} {
		rows, cols := size[0], size[1]
		t.Run(fmt.Sprint(rows, "x", cols), func(t *testing.T) {
			var g ir.Graph
			wave := func(shape ...int) *ir.Node {
				return ir.Sin.Of(g.Add(ir.Iota{N: ir.Shape(shape).Size()})).Reshape(shape)
			}
			y := ir.Tanh.Of(ir.AB.Of(wave(rows, 5), wave(5, cols)))
			p := plan.Compile(&g, []*ir.Node{y, y.ReduceTo(ir.Add, ir.Shape{1, cols}), y.ReduceTo(ir.Add, ir.Shape{rows, 1})})
			if last := p.Launches[len(p.Launches)-1]; !last.Epilogue || len(last.Out) != 3 {
				t.Fatalf("the last launch has %d results, want an epilogue with all 3", len(last.Out))
			}
			want := runTwice(t, p, 1)
			ofCols, ofRows := make([]float64, cols), make([]float64, rows)
			for i, v := range want[0] {
				ofCols[i%cols] += float64(v)
				ofRows[i/cols] += float64(v)
			}
			near := func(got float32, want float64) bool { return math.Abs(float64(got)-want) < 1e-3 }
			if !slices.EqualFunc(want[1], ofCols, near) || !slices.EqualFunc(want[2], ofRows, near) {
				t.Error("the sums differ from those of plain loops")
			}
			for _, threads := range []int{2, 5} {
				if !slices.EqualFunc(runTwice(t, p, threads), want, slices.Equal) {
					t.Errorf("%d threads give other bits than 1", threads)
				}
			}
		})
	}
}

// runTwice returns the outputs of a second run, which would show what the first left behind.
func runTwice(t *testing.T, p *plan.Plan, threads int) (outputs [][]float32) {
	session := device.NewSession(New(kernel.Supported()[0], threads))
	defer session.Close()
	program, err := session.Load(p)
	for run := 0; run < 2 && err == nil; run++ {
		_, err = program.Run(ir.Progress{}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, tensor := range program.Outputs() {
		outputs = append(outputs, slices.Clone(tensor.Values()))
	}
	return outputs
}
