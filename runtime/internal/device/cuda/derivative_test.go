//go:build gpu

package cuda_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/device/cuda"
)

// curvature returns a Hessian-vector product through every fused op, which uses all their expansions.
func curvature() *ir.Node {
	zero := graph.Root(&ir.Graph{}, true).Const(0)
	wave := func(shape ...int) graph.Tensor { return zero.Iota(ir.Shape(shape).Size()).Sin().Reshape(shape...) }
	images := wave(1, 3, 2, 8)
	x := images.MaxPool(2, 2, graph.Same).Reshape(1, 2, 8).Standardize(0.1)
	x = graph.Attention{Heads: 2, Causal: true}.Apply(x, x, x, zero.Plus(2).Reshape(1))
	logits, _, _ := x.LSTM(wave(2, 8), wave(1, 2), wave(1, 2))
	loss := logits.CrossEntropy(zero.Iota(2).Reshape(1, 2)).Sum()
	return ir.Value(graph.HVP(loss, []graph.Tensor{images}, []graph.Tensor{images.Cos()})[0]).Node()
}

func TestSecondDerivativesAgreeWithTheCPU(t *testing.T) {
	on := func(d device.Device) []float32 {
		session, product := device.NewSession(d), curvature()
		defer session.Close()
		program, err := session.Load(plan.Compile(product.Graph(), []*ir.Node{product}))
		if err != nil {
			t.Fatal(err)
		}
		results, err := program.Run(ir.Progress{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return slices.Clone(results[0].Buffer.Read())
	}
	d, err := cuda.Open(cuda.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want, got := on(cpu.New(kernel.Supported()[0], 1)), on(d)
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-3, 1e-5)); diff != "" || slices.Max(want) < 1e-2 {
		t.Errorf("the product, whose largest element is %g (-CPU +GPU):\n%s", slices.Max(want), diff)
	}
}
