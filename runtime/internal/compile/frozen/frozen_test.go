package frozen_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/frozen"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

func weight(g *graphtest.Graph, v ir.Variable, shape ...int) *ir.Node {
	v.Shape, v.Role, v.Kind = shape, ir.RoleWeight, ir.KindWeight
	v.Init = func(values []float32) {
		for i := range values {
			values[i] = float32((i*i+len(v.Path))%41-20) / 200
		}
	}
	return g.Add(&v)
}

// tiedModel returns the logits, the gradient of an input, and a formula that reads a matrix as a whole.
func tiedModel(g *graphtest.Graph) []*ir.Node {
	table, inner := weight(g, ir.Variable{Path: "table", Dims: []string{"vocab", "out"}}, 50, 40), weight(g, ir.Variable{Path: "inner"}, 40, 70)
	shift, ids := g.Random(3, 40), g.Given([]float32{49, 0, 7}, 3)
	x := ir.Add.Of(ir.Apply(ir.Gather{}, table, ids), shift)
	x = ir.Add.Of(x, ir.Apply(ir.Gather{}, weight(g, ir.Variable{Path: "positions"}, 50, 40), ids))
	x = ir.Add.Of(x, ir.Apply(ir.Gather{}, weight(g, ir.Variable{Path: "words", Dims: []string{"vocab", "out"}}, 50, 40), ids))
	x = ir.AB.Of(ir.Tanh.Of(ir.AB.Of(x, inner)), weight(g, ir.Variable{Path: "trained", Trainable: true}, 70, 40))
	logits := ir.ABt.Of(x, ir.Apply(ir.StopGradient{}, table))
	return []*ir.Node{logits, ir.Gradients(ir.Apply(ir.SumSquares{}, logits), []*ir.Node{shift})[0], ir.Neg.Of(inner)}
}

func TestAPackedGraphGivesNearlyTheSameValues(t *testing.T) {
	for format, tolerance := range []float64{1e-6, 1.0 / 256, 1.0 / 127} { // a step of each format, for values below 1
		g := &graphtest.Graph{}
		outputs := tiedModel(g)
		p := plan.Compile(frozen.Pack(&g.Graph, outputs, frozen.Policy{Format: ir.Format(format), Decodes: true}.Choose(&g.Graph)))
		graphtest.Expect(t, g.Run(t, p), g.Eval(t, outputs...), tolerance)
		launches := map[string]int{}
		for _, l := range p.Launches {
			launches[l.Op.Name()]++
		}
		if launches["packed_matmul"] != 4 || launches["packed_gather"] != 3 {
			t.Errorf("got the launches %v, want packed matmuls in both passes, and one matrix that is widened", launches)
		}
	}
}

func TestWhichMatricesArePacked(t *testing.T) {
	g := &graphtest.Graph{}
	tiedModel(g)
	for policy, want := range map[frozen.Policy][]string{
		{}:                                 nil,
		{Format: ir.PackedInt8}:            {"inner", "table", "words"},
		{Format: ir.PackedInt8, All: true}: {"inner", "table", "trained", "words"},
	} {
		if got := slices.Sorted(maps.Keys(policy.Choose(&g.Graph))); !slices.Equal(got, want) {
			t.Errorf("%+v packs %v, want %v", policy, got, want)
		}
	}
}

func TestEightBitsBearAHugeInputThatMeetsAlikeWeights(t *testing.T) {
	const dim, vocabulary = 32, 200
	for _, form := range []ir.Form{ir.AB, ir.ABt} {
		g := &graphtest.Graph{}
		x := ir.Add.Of(g.Random(2, dim), g.Given(append([]float32{200}, make([]float32, dim-1)...), dim))
		shape, stride := []int{dim, vocabulary}, 1
		if form == ir.ABt {
			shape, stride = []int{vocabulary, dim}, dim
		}
		w := weight(g, ir.Variable{Path: "output"}, shape...)
		v := w.Op.(*ir.Variable)
		drawn := v.Init
		v.Init = func(values []float32) {
			drawn(values)
			for token := range vocabulary {
				values[token*stride] = values[token*stride]/100 - 0.2
			}
		}
		outputs := []*ir.Node{form.Of(x, w), (ir.AB + ir.ABt - form).Of(g.Random(2, vocabulary), w), ir.Neg.Of(w)}
		p := plan.Compile(frozen.Pack(&g.Graph, outputs, frozen.Policy{Format: ir.PackedInt8}.Choose(&g.Graph)))
		graphtest.Expect(t, g.Run(t, p), g.Eval(t, outputs...), 0.01) // Plain runs would be off by 0.5.
	}
}
