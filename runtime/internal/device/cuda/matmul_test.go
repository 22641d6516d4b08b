//go:build gpu

package cuda

import (
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

func TestABiasGoesToCuBLASLtIfThatHasAnAlgorithm(t *testing.T) {
	for algorithms, want := range map[string][]string{"1": {"gemm 32F bias"}, "0": {"kernel finish_matmul", "gemm 32F"}} {
		pretend(t, "ALGORITHMS", algorithms)
		r := open(t, Options{})
		r.ForceKernels(kernel.AllowAll, false)
		x, w, bias, y := r.tensor(1, 4), r.tensor(4, 4), r.tensor(4), r.tensor(1, 4)
		x.Buffer.Write([]float32{0, 2, 0, 0})
		w.Buffer.Write([]float32{4: 1, 2, 3, 4, 15: 0})
		bias.Buffer.Write([]float32{10, 20, 30, 40})
		launch := device.Launch{Op: ir.MatMul{Epilogue: ir.Epilogue{Bias: true}}, In: tensors(x, w, bias), Out: tensors(y)}
		calls := trace(t, func() { must(t, r.bind(device.Routine{Launches: []device.Launch{launch}}).Start(nil)) })
		if !slices.EqualFunc(calls["captured"], want, strings.HasPrefix) {
			t.Errorf("with %s algorithms, got %q, want %q", algorithms, calls["captured"], want)
		}
		wantFloats(t, "the result", y.Buffer.Read(), 12, 24, 36, 48)
	}
}
