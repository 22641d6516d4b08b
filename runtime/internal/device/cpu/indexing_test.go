package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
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

func TestTranspose(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, shape := range []ir.Shape{{}, {5}, {131, 70}, {3, 1, 9}, {9, 67, 17}, {2, 70, 3, 8}, {2, 3, 1, 4, 2, 3}} {
		for range 1 + len(shape)*len(shape)/2 {
			order := random.Perm(len(shape))
			t.Run(fmt.Sprint(shape, order), func(t *testing.T) {
				r := newRig(1)
				x := r.input(shape...)
				y := ir.Apply(&ir.Transpose{Order: order}, x)
				want := zerosLike(y)
				for at := range want[0] {
					source, rest := 0, at
					for _, axis := range slices.Backward(order) {
						source, rest = source+rest%shape[axis]*shape[axis+1:].Size(), rest/shape[axis]
					}
					want[0][at] = float64(r.values[x][source])
				}
				expectEverywhere(t, r, []*ir.Node{y}, want, 0)
			})
		}
	}
}

func TestAMatMulAbsorbsATranspose(t *testing.T) {
	r := newRig(1)
	x, bias := r.given([]float32{1, 10}, 1, 2), r.given([]float32{100, 200}, 2)
	w := ir.Neg.Of(r.given([]float32{-1, -2, -3, -4}, 2, 2))
	turned := w.Transpose(1, 0)
	y := ir.Add.Of(ir.Multiply(x, turned, ir.Float32), bias)
	outputs := append(ir.Gradients(sum(y), []*ir.Node{x, turned}), y)
	for _, l := range plan.Compile(&r.Graph, outputs).Launches {
		if _, ok := l.Op.(*ir.Transpose); ok {
			t.Error("the plan has a Transpose")
		}
	}
	want := []float32{4, 6, 1, 1, 10, 10, 121, 243}
	expectClose(t, "the gradients and the matmul", slices.Concat(r.compile(t, fastest(1), outputs...)(0)...), want, 0)
	got := r.compile(t, fastest(1), y, turned)(0)
	expectClose(t, "the matmul and the transpose", slices.Concat(got...), []float32{121, 243, 1, 3, 2, 4}, 0)
}
