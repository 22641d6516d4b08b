package plan_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

func rowMeans(x *ir.Node) *ir.Node {
	return ir.Mul.Of(x.ReduceTo(ir.Add, append(x.Shape.Leading(), 1)), x.Graph().Const(1/float64(x.Shape.Last())))
}

func columnMeans(x *ir.Node) *ir.Node {
	return ir.Mul.Of(x.ReduceTo(ir.Add, ir.Shape{1, x.Shape[1]}), x.Graph().Const(1/float64(x.Shape[0])))
}

// standardize is a layer norm or a batch norm, as a user would write it.
func standardize(x *ir.Node, means func(*ir.Node) *ir.Node) *ir.Node {
	centred := ir.Sub.Of(x, means(x))
	return ir.Div.Of(centred, ir.Sqrt.Of(ir.Add.Of(means(ir.Mul.Of(centred, centred)), x.Graph().Const(1e-5))))
}

func variable(g *graphtest.Graph, shape ...int) *ir.Node {
	return g.Add(&ir.Variable{Path: fmt.Sprint("w", len(g.Nodes)), Shape: shape, Init: func(values []float32) {
		for i := range values {
			values[i] = float32(i%7) - 2.5
		}
	}})
}

func TestFuse(t *testing.T) {
	checkPass(t, plan.Fuse, []passCase{
		{"layer norm, with its residual, scale and bias", func(g *graphtest.Graph) nodes {
			x := ir.Add.Of(g.Random(3, 5, 24), g.Random(3, 5, 24))
			return nodes{x, ir.Add.Of(ir.Mul.Of(standardize(x, rowMeans), g.Random(24)), g.Random(24))}
		}, "row_reduction"},
		{"the gradients of a built-in layer norm", func(g *graphtest.Graph) nodes {
			x, scale, bias := g.Random(40, 24), g.Random(24), g.Random(24)
			y := ir.Add.Of(ir.Mul.Of(ir.Apply(ir.Normalize{Center: true, Epsilon: 1e-5}, x), scale), bias)
			return ir.Cotangents(nodes{y}, nodes{ir.AB.Of(y, g.Random(24, 24))}, nodes{x, scale, bias})
		}, "row_reduction, matmul, row_reduction"},
		{"softmax", func(g *graphtest.Graph) nodes {
			x, rows := ir.Mul.Of(g.Random(2, 7, 33), g.Const(3)), ir.Shape{2, 7, 1}
			e := ir.Exp.Of(ir.Sub.Of(x, x.ReduceTo(ir.Max, rows)))
			return nodes{ir.Div.Of(e, e.ReduceTo(ir.Add, rows))}
		}, "row_reduction"},
		{"batch norm, through reshapes", func(g *graphtest.Graph) nodes {
			x := g.Random(6, 5, 5, 8)
			return nodes{ir.Relu.Of(ir.Add.Of(standardize(x.Reshape(ir.Shape{150, 8}), columnMeans).Reshape(x.Shape), x))}
		}, "column_reduction, [1, 8], column_reduction, [1, 8], [150, 8]"},
		{"the sums of a row, read down the columns", func(g *graphtest.Graph) nodes {
			x := g.Random(6, 6)
			return nodes{ir.Sub.Of(x, rowMeans(x).Reshape(ir.Shape{6}))}
		}, "row_reduction, [6, 6]"},
		{"many variables", func(g *graphtest.Graph) nodes {
			rate, norms := g.Random(), nodes{}
			grads := nodes{g.Random(3, 4), g.Random(4), g.Random(40000)}
			for _, grad := range grads {
				norms = append(norms, ir.Apply(ir.SumSquares{}, grad))
			}
			for _, grad := range grads {
				w := variable(g, grad.Shape...)
				next := ir.Sub.Of(w, ir.Mul.Of(grad, rate))
				g.Assign(w, next)
				norms = append(norms, next)
			}
			return norms
		}, "multi_elementwise, multi_sum_squares"},
	})
}

func TestAFormulaKeepsOnlyItsInputForTheBackwardPass(t *testing.T) {
	var g graphtest.Graph
	x := ir.AB.Of(g.Random(8, 4), g.Random(4, 16))
	y := ir.Mul.Of(x, ir.Sigmoid.Of(ir.Mul.Of(ir.Add.Of(ir.Mul.Of(x, x), g.Const(2)), x)))
	dx := ir.Cotangents(nodes{y}, nodes{ir.AB.Of(y, g.Random(16, 16))}, nodes{x})
	p := plan.Compile(&g.Graph, dx)
	if forward, backward := p.Launches[1], p.Launches[3]; len(forward.Out) != 1 || len(backward.In) != 2 {
		t.Errorf("the forward pass stores %d tensors and the backward pass loads %d, want y, and x and dy", len(forward.Out), len(backward.In))
	}
	graphtest.Expect(t, g.Run(t, p), g.Run(t, plan.CompileWith(&g.Graph, dx)), 0)
}

func TestAMatMulMovesToItsEpilogue(t *testing.T) {
	var g graphtest.Graph
	x, w, dy := g.Random(1100, 4), g.Random(4, 4), g.Random(1100, 4)
	outputs := ir.Cotangents(nodes{ir.AB.Of(ir.Gelu.Of(x), w)}, nodes{dy}, nodes{x, w})
	before, after := plan.CompileWith(&g.Graph, outputs, plan.Fuse), plan.CompileWith(&g.Graph, outputs, plan.Fuse, plan.AdjoinEpilogues)
	if before.Launches[3].Epilogue || !after.Launches[3].Epilogue {
		t.Errorf("of %s, only the pass should make the last an epilogue", launches(after))
	}
	graphtest.Expect(t, g.Run(t, after), g.Run(t, before), 0)
}

// The matmul would read rows of w that its epilogue has replaced.
func TestAnUpdateIsNoEpilogueOfAMatMulThatReadsTheVariable(t *testing.T) {
	var g graphtest.Graph
	w := variable(&g, 600, 32)
	g.Assign(w, ir.AB.Of(g.Random(600, 600), w))
	if p := plan.Compile(&g.Graph, nil); len(p.Launches) != 2 || p.Launches[1].Epilogue {
		t.Errorf("got %s, want a matmul and then a copy that is not its epilogue", launches(p))
	}
}

// randomGraph mixes all that fusion knows of. Some of its values are rounded to bfloat16.
func randomGraph(g *graphtest.Graph, random *rand.Rand) nodes {
	sizes := [][3]int{{2, 3, 6}, {1, 1, 9}, {4, 4, 16}, {3, 70, 100}, {2, 9, 1100}, {1, 2, 4200}}[random.IntN(6)]
	a, b, c := sizes[0], sizes[1], sizes[2]
	all := nodes{g.Random(a, b, c), variable(g, a, b, c), g.Random(c), g.Random(a, b, 1), g.Random(a, 1, c), variable(g, c), g.Random(), g.Const(0.5)}
	pick := func() *ir.Node { return all[len(all)-1-min(random.IntN(len(all)), random.IntN(len(all)))] }
	for range 60 {
		x := pick()
		var y *ir.Node
		err := ir.Catch(func() {
			switch kind := random.IntN(20); {
			case kind < 10:
				y = []ir.Func{ir.Add, ir.Sub, ir.Mul, ir.Mul, ir.Max}[random.IntN(5)].Of(x, pick())
			case kind < 12:
				y = ir.Tanh.Of(x)
			case kind == 12:
				y = ir.Where.Of(ir.Relu.Of(x), pick(), pick())
			case kind < 17:
				to := slices.Clone(x.Shape)
				for i := range to {
					to[i] = []int{1, to[i]}[random.IntN(2)]
				}
				y = ir.Tanh.Of(x.Cast(ir.F32).ReduceTo([]ir.Func{ir.Add, ir.Add, ir.Max}[random.IntN(3)], to))
			case kind == 17:
				y = x.Reshape([]ir.Shape{{a * b, c}, {a, b, c}, {x.Shape.Size()}, {a * b, 1}}[random.IntN(4)])
			case kind == 18 && c <= 100:
				y = ir.AB.Of(ir.Tanh.Of(x), g.Random(x.Shape.Last(), c))
			default:
				y = ir.Sqrt.Of(ir.Apply(ir.SumSquares{}, ir.Tanh.Of(x)))
			}
		})
		if err != nil { // The shapes do not fit.
			continue
		}
		if _, ok := y.Op.(ir.Func); ok && random.IntN(8) == 0 {
			y = y.Cast(ir.BF16)
		}
		all = append(all, y)
	}
	return append(nodes{pick(), pick()}, all[len(all)-6:]...)
}

func sameBits(a, b float32) bool {
	return math.Float32bits(a) == math.Float32bits(b) || a != a && b != b
}

func TestFusionChangesNoBit(t *testing.T) {
	var seen strings.Builder
	for seed := range uint64(120) {
		var g graphtest.Graph
		outputs := randomGraph(&g, rand.New(rand.NewPCG(seed, 1)))
		fused := plan.CompileWith(&g.Graph, outputs, plan.Fuse, plan.AdjoinEpilogues)
		got, want := g.Run(t, fused), g.Run(t, plan.CompileWith(&g.Graph, outputs))
		for i := range want {
			if !slices.EqualFunc(got[i], want[i], sameBits) {
				t.Fatalf("seed %d: output %d differs when it is fused as %s", seed, i, launches(fused))
			}
		}
		seen.WriteString(launches(fused))
	}
	for _, name := range []string{"row_reduction", "column_reduction", "multi_elementwise", "multi_sum_squares", "reduce_add"} {
		if !strings.Contains(seen.String(), name) {
			t.Errorf("no graph launched a %s", name)
		}
	}
}
