package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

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
