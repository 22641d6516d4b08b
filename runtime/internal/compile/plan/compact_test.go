package plan_test

import (
	"math/rand/v2"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

func TestCompactingChangesOnlyTheArenasSize(t *testing.T) {
	shrunk := 0
	for seed := range 60 {
		var g graphtest.Graph
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		x, weights := g.Random(40, 8), nodes{}
		for range 8 {
			width := 1 << random.IntN(8)
			w, bias := g.Random(x.Shape.Last(), width), g.Random(width)
			x, weights = ir.Tanh.Of(ir.Apply(ir.Normalize{Epsilon: 1}, ir.Add.Of(ir.AB.Of(x, w), bias))), append(weights, w, bias)
		}
		p := plan.Compile(&g.Graph, ir.Gradients(ir.Apply(ir.SumSquares{}, x), weights))
		want, size := g.Run(t, p), p.ArenaSize
		p.Compact()
		graphtest.Expect(t, g.Run(t, p), want, 0)
		if p.ArenaSize > size {
			t.Errorf("seed %d: the arena grew from %d words to %d", seed, size, p.ArenaSize)
		} else if p.ArenaSize < size {
			shrunk++
		}
	}
	if shrunk < 5 {
		t.Errorf("only %d arenas shrank", shrunk)
	}
}
