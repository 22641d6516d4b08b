package recompute_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/compile/recompute"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

const rows, dim = 128, 8

// stack returns a step of residual blocks with dropout and the given hidden widths, and their scopes.
func stack(g *graphtest.Graph, widths ...int) (recompute.Step, []string) {
	x, scopes := g.Random(rows, dim), []string{"stack"}
	var weights []*ir.Node
	for i, width := range widths {
		g.Owner = fmt.Sprint("stack/block_", i)
		scopes = append(scopes, g.Owner)
		up, down := g.Random(dim, width), g.Random(width, dim)
		hidden := ir.Gelu.Of(ir.AB.Of(ir.Apply(ir.Normalize{Center: true, Epsilon: 1e-5}, x), up))
		hidden = ir.Mul.Of(hidden, ir.Greater.Of(g.Uniform(uint64(i), hidden.Shape), g.Const(0.25)))
		x, weights = ir.Add.Of(x, ir.AB.Of(hidden, down)), append(weights, up, down)
	}
	g.Owner = ""
	loss := ir.Apply(ir.SumSquares{}, x)
	return recompute.Step{Graph: &g.Graph, Outputs: append(ir.Gradients(loss, weights), loss), Loss: loss}, scopes
}

func TestRecomputationChangesNoBit(t *testing.T) {
	var g graphtest.Graph
	step, scopes := stack(&g, 64, 64, 64, 64, 64, 64)
	plain := plan.Compile(step.Layers(nil))
	want, before := g.Run(t, plain), plain
	for _, layers := range [][]string{scopes[1:3], scopes[1:]} {
		p := plan.Compile(step.Layers(layers))
		graphtest.Expect(t, g.Run(t, p), want, 0)
		if p.ArenaSize >= before.ArenaSize || p.FLOPs <= before.FLOPs {
			t.Errorf("%v take %d words and %d FLOPs, want fewer words than %d and more FLOPs than %d", layers, p.ArenaSize, p.FLOPs, before.ArenaSize, before.FLOPs)
		}
		before = p
	}
	if before.ArenaSize > plain.ArenaSize/2 {
		t.Errorf("all blocks take %d words, want at most half of %d", before.ArenaSize, plain.ArenaSize)
	}
}

func TestARecomputedBiasIsAddedAsItWas(t *testing.T) {
	for name, c := range map[string]struct {
		matmulOwner string
		readAgain   bool
	}{"the matmul is in another layer": {"before", false}, "the matmul has another reader": {"layer", true}} {
		t.Run(name, func(t *testing.T) {
			var g graphtest.Graph
			x, w, bias := g.Random(rows, dim), g.Random(dim, dim), g.Random(dim)
			g.Owner = c.matmulOwner
			product := ir.AB.Of(x, w)
			g.Owner = "layer"
			y := ir.Gelu.Of(ir.Add.Of(product, bias))
			if c.readAgain {
				y = ir.Add.Of(y, product)
			}
			g.Owner = ""
			loss := ir.Apply(ir.SumSquares{}, y)
			step := recompute.Step{Graph: &g.Graph, Outputs: append(ir.Gradients(loss, []*ir.Node{w, bias}), loss), Loss: loss}
			graphtest.Expect(t, g.Run(t, plan.Compile(step.Layers([]string{"layer"}))), g.Run(t, plan.Compile(step.Layers(nil))), 0)
		})
	}
}

func TestOnlyWhatTheBackwardPassReadsIsRecomputed(t *testing.T) {
	var g graphtest.Graph
	step, scopes := stack(&g, 16, 16)
	matmuls := func(g *ir.Graph, outputs []*ir.Node) (n int) {
		for id, live := range g.Live(outputs) {
			if _, ok := g.Nodes[id].Op.(ir.MatMul); ok && live {
				n++
			}
		}
		return n
	}
	if got := matmuls(step.Layers(scopes[1:])) - matmuls(step.Layers(nil)); got != 2 {
		t.Errorf("got %d more matmuls, want only the first of each block", got)
	}
}

func TestCandidatesAreTheBlocksOfAContainer(t *testing.T) {
	var g graphtest.Graph
	step, scopes := stack(&g, 32, 32, 32)
	if got := step.Candidates(scopes); !slices.Equal(slices.Sorted(slices.Values(got)), scopes[1:]) || slices.Index(got, scopes[2]) > slices.Index(got, scopes[3]) {
		t.Errorf("got %v, want %v, with the earlier of equal blocks first", got, scopes[1:])
	}
}
