package kernel

import (
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

func TestCountAgreesWithACountByHand(t *testing.T) {
	for _, c := range []struct {
		name  string
		build func(x, w *ir.Node) *ir.Node // of [256 64] and [64 32]
		want  Cost
	}{
		{"matmul and activation", func(x, w *ir.Node) *ir.Node { return ir.Tanh.Of(ir.AB.Of(x, w)) },
			Cost{2, 4 * (256*64 + 64*32 + 3*256*32)}},
		{"sums of columns, in 2 shares", func(x, _ *ir.Node) *ir.Node { return ir.Tanh.Of(x).ReduceTo(ir.Add, ir.Shape{1, 64}) },
			Cost{2, 4 * (256*64 + 2*2*64 + 64)}},
		{"a kernel that gets bare addresses", func(x, _ *ir.Node) *ir.Node {
			return x.Reshape(ir.Shape{64, 4, 64}).ReduceTo(ir.Add, ir.Shape{64, 1, 64})
		}, Cost{1, 4 * (256*64 + 64*64)}},
		{"a copy in bfloat16", func(x, w *ir.Node) *ir.Node {
			return ir.Apply(ir.MatMul{Precision: ir.Bfloat16}, x.Cast(ir.BF16), w)
		}, Cost{3, (4+2+2)*(256*64+64*32) + 4*256*32}},
	} {
		var g ir.Graph
		y := c.build(g.Add(ir.Input{Shape: ir.Shape{256, 64}}), g.Add(&ir.Variable{Shape: ir.Shape{64, 32}}))
		if got, err := Count(plan.Compile(&g, []*ir.Node{y}), Launch{}); err != nil || got != c.want {
			t.Errorf("%s: got %+v and the error %v, want %+v", c.name, got, err, c.want)
		}
	}
}
