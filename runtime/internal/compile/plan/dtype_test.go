package plan_test

import (
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

func TestANodeIsRoundedWhetherOrNotItIsStored(t *testing.T) {
	for _, stored := range []bool{false, true} {
		g := &graphtest.Graph{}
		x := g.Given([]float32{257, 259, -1}, 3).Cast(ir.BF16)
		if stored {
			x = x.Reshape(ir.Shape{3, 1})
		}
		got := g.Eval(t, ir.Add.Of(x, g.Const(0.25)), x.BroadcastTo(append(ir.Shape{2}, x.Shape...)))
		graphtest.Expect(t, got, [][]float32{{256.25, 260.25, -0.75}, {256, 260, -1, 256, 260, -1}}, 0)
	}
}
