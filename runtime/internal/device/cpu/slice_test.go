package cpu

import (
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

func slice(x *ir.Node, axis, from, to int) *ir.Node {
	return ir.Apply(ir.Slice{Axis: axis, From: from, To: to}, x)
}

func TestSliceAndConcat(t *testing.T) {
	r := newRig(1)
	x := r.given([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	got := r.compile(t, fastest(1), ir.Concat(1, slice(x, 1, 2, 3), slice(x, 1, 0, 2)), ir.Concat(0, slice(x, 0, 1, 2), x))(0)
	expectClose(t, "columns", got[0], []float32{3, 1, 2, 6, 4, 5}, 0)
	expectClose(t, "rows", got[1], []float32{4, 5, 6, 1, 2, 3, 4, 5, 6}, 0)
}

func TestALoopOverSlicesTakesLinearWork(t *testing.T) {
	written := func(times int) (elements int) {
		r := newRig(1)
		x, h := r.input(2, times, 3), r.input(2, 1, 3)
		var outputs []*ir.Node
		for i := range times {
			if h = ir.Tanh.Of(ir.Add.Of(h, slice(x, 1, i, i+1))); i == times/2 {
				h = ir.Mul.Of(h, sum(x))
			}
			outputs = append(outputs, h)
		}
		first := ir.Gradients(ir.Apply(ir.SumSquares{}, ir.Concat(1, outputs...)), []*ir.Node{x})
		second := ir.Gradients(ir.Apply(ir.SumSquares{}, first[0]), []*ir.Node{x})
		for _, l := range plan.Compile(&r.Graph, second).Launches {
			for _, out := range l.Out {
				elements += out.Shape.Size()
			}
		}
		return elements
	}
	if short, long := written(25), written(100); long > 5*short {
		t.Errorf("25 times write %d elements and 100 write %d, want about four times as many", short, long)
	}
}
