package plan_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

type nodes = []*ir.Node

// launches names a plan's launches, and gives the shape of each elementwise one.
func launches(p *plan.Plan) string {
	var names []string
	for _, l := range p.Launches {
		name := l.Op.Name()
		if op, ok := l.Op.(*plan.Fused); ok && op.Cols == 0 {
			name = op.Shape.String()
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

type passCase struct {
	name  string
	build func(g *graphtest.Graph) nodes
	want  string // the launches after the pass; empty if it must change nothing
}

// checkPass runs each graph with the pass alone and with no pass, and compares the two.
func checkPass(t *testing.T, pass plan.Pass, cases []passCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			var g graphtest.Graph
			outputs := c.build(&g)
			before, after := plan.CompileWith(&g.Graph, outputs), plan.CompileWith(&g.Graph, outputs, pass)
			graphtest.Expect(t, g.Run(t, after), g.Run(t, before), 1e-6)
			want := c.want
			if want == "" {
				want = launches(before)
			} else if want == launches(before) {
				t.Errorf("the graph launches %q without the pass too", want)
			}
			if got := launches(after); got != want {
				t.Errorf("got the launches %q, want %q", got, want)
			}
			if again := plan.CompileWith(&g.Graph, outputs); launches(again) != launches(before) {
				t.Errorf("the pass changed the graph that it was given: it now launches %q", launches(again))
			}
		})
	}
}

func TestAbsorbTransposes(t *testing.T) {
	checkPass(t, plan.AbsorbTransposes, []passCase{
		{"right operand", func(g *graphtest.Graph) nodes {
			return nodes{ir.AB.Of(g.Random(2, 3), g.Random(4, 3).Transpose(1, 0))}
		}, "matmul"},
		{"transposed twice", func(g *graphtest.Graph) nodes {
			return nodes{ir.ABt.Of(g.Random(2, 3), g.Random(3, 4).Transpose(1, 0))}
		}, "matmul"},
		{"batched", func(g *graphtest.Graph) nodes {
			return nodes{ir.Multiply(g.Random(5, 2, 3), g.Random(5, 4, 3).Transpose(0, 2, 1), ir.Float32)}
		}, "batch_matmul"},
		{"another reader", func(g *graphtest.Graph) nodes {
			w := g.Random(4, 3).Transpose(1, 0)
			return nodes{ir.AB.Of(g.Random(2, 3), w), w}
		}, ""},
		{"batch axis moved", func(g *graphtest.Graph) nodes {
			return nodes{ir.Multiply(g.Random(3, 2, 3), g.Random(3, 3, 4).Transpose(1, 0, 2), ir.Float32)}
		}, ""},
		{"left operand transposed by the matmul", func(g *graphtest.Graph) nodes {
			return nodes{ir.AtB.Of(g.Random(3, 2), g.Random(4, 3).Transpose(1, 0))}
		}, ""},
	})
}

func TestMergeEpilogues(t *testing.T) {
	matmul := func(g *graphtest.Graph) *ir.Node { return ir.AB.Of(g.Random(4, 3), g.Random(3, 4)) }
	checkPass(t, plan.MergeEpilogues, []passCase{
		{"bias and relu", func(g *graphtest.Graph) nodes {
			return nodes{ir.Relu.Of(ir.Add.Of(matmul(g), g.Random(4)))}
		}, "matmul"},
		{"convolution", func(g *graphtest.Graph) nodes {
			x := g.Random(2, 4, 4, 1)
			conv := ir.Conv{Window: ir.NewWindow(x.Shape, ir.Sliding{Size: 3, Stride: 1, Same: true}, ir.Sliding{Size: 3, Stride: 1, Same: true})}
			return nodes{ir.Relu.Of(ir.Add.Of(ir.Apply(conv, x, g.Random(3, 3, 1, 2)), g.Random(2)))}
		}, "conv"},
		{"bias after relu", func(g *graphtest.Graph) nodes {
			y := ir.Relu.Of(matmul(g))
			return nodes{ir.AB.Of(ir.Add.Of(y, g.Random(4)), ir.Relu.Of(matmul(g)))}
		}, "matmul, [4, 4], matmul, matmul"},
		{"two biases", func(g *graphtest.Graph) nodes {
			return nodes{ir.Add.Of(ir.Add.Of(matmul(g), g.Random(4)), g.Random(4))}
		}, "matmul, [4, 4]"},
		{"a column is no bias", func(g *graphtest.Graph) nodes { return nodes{ir.Add.Of(matmul(g), g.Random(4, 1))} }, ""},
		{"another reader", func(g *graphtest.Graph) nodes {
			y := matmul(g)
			return nodes{ir.Relu.Of(y), y}
		}, ""},
	})
}

func TestGateBeforeUnpooling(t *testing.T) {
	gradient := func(with ir.Func, stride int) func(g *graphtest.Graph) nodes {
		return func(g *graphtest.Graph) nodes {
			x := g.Random(2, 4, 4, 3)
			y := ir.Apply(ir.Pool{Window: ir.NewWindow(x.Shape, ir.Sliding{Size: 2, Stride: stride}, ir.Sliding{Size: 2, Stride: stride}), With: with}, ir.Relu.Of(x))
			return ir.Cotangents(nodes{y}, nodes{g.Random(y.Shape...)}, nodes{x})
		}
	}
	checkPass(t, plan.GateBeforeUnpooling, []passCase{
		{"max pool", gradient(ir.Max, 2), "[2, 4, 4, 3], pool_max, [2, 2, 2, 3], pool_max_grad"},
		{"overlapping windows", gradient(ir.Max, 1), "[2, 4, 4, 3], pool_max, [2, 3, 3, 3], pool_max_grad"},
		{"sum pool", gradient(ir.Add, 2), ""},
	})
}

func TestJoinCrossEntropy(t *testing.T) {
	withGradient := func(loss func(logits, losses *ir.Node) *ir.Node) func(*graphtest.Graph) nodes {
		return func(g *graphtest.Graph) nodes {
			logits := g.Random(3, 1500)
			losses := ir.Apply(ir.CrossEntropy{Smoothing: 0.1}, logits, g.Given([]float32{4, 0, 2}, 3))
			total := loss(logits, losses).ReduceTo(ir.Add, ir.Shape{1})
			return append(ir.Gradients(total, nodes{logits}), total)
		}
	}
	checkPass(t, plan.JoinCrossEntropy, []passCase{
		{"weighted sum", withGradient(func(_, losses *ir.Node) *ir.Node {
			return ir.Mul.Of(losses, losses.Graph().Add(ir.Iota{N: 3}))
		}), "[], [3], iota, [3], cross_entropy_with_grad, [3], row_reduction"},
		{"weights that depend on the loss", withGradient(func(_, losses *ir.Node) *ir.Node { return ir.Mul.Of(losses, losses) }), ""},
		{"another reader", withGradient(func(logits, losses *ir.Node) *ir.Node { return ir.Mul.Of(losses, ir.Apply(ir.ArgMax{}, logits)) }), ""},
	})
}

func TestASliceThatTrimsTheEndIsAView(t *testing.T) {
	var g graphtest.Graph
	x := ir.Neg.Of(g.Add(ir.Iota{N: 20})).Reshape(ir.Shape{10, 2})
	trimmed := ir.Apply(ir.Slice{To: 9}, x)
	p := plan.Compile(&g.Graph, nodes{ir.Neg.Of(trimmed), trimmed, ir.Apply(ir.Slice{To: 2}, x)})
	if got, want := launches(p), "iota, [20], [9, 2], slice"; got != want {
		t.Errorf("got the launches %q, want %q", got, want)
	}
	var up, down []float32
	for i := range 18 {
		up, down = append(up, float32(i)), append(down, -float32(i))
	}
	graphtest.Expect(t, g.Run(t, p), [][]float32{up, down, down[:4]}, 0)
}

func TestElementwiseOpsOfOneShapeFuse(t *testing.T) {
	var g graphtest.Graph
	x, scale := g.Given([]float32{1, -2, 3, -4}, 2, 2), g.Given([]float32{1, 2}, 2)
	y := ir.Relu.Of(x)
	z := ir.Add.Of(ir.Mul.Of(y, ir.Neg.Of(scale)), x)
	p := plan.Compile(&g.Graph, nodes{y, z})
	if got, want := launches(p), "[2], [2, 2]"; got != want {
		t.Errorf("got the launches %q, want %q", got, want)
	}
	graphtest.Expect(t, g.Run(t, p), [][]float32{{1, 0, 3, 0}, {0, -2, 0, -4}}, 0)
}

// Fusion, in-place results and the arena's reuse must all be invisible. The
// oracle is the same arithmetic in Go, a node at a time.
func TestRandomElementwiseGraphsAgreeWithGo(t *testing.T) {
	funcs := []ir.Func{ir.Add, ir.Sub, ir.Max, ir.Min}
	apply := []func(a, b float32) float32{
		func(a, b float32) float32 { return a + b }, func(a, b float32) float32 { return a - b },
		func(a, b float32) float32 { return max(a, b) }, func(a, b float32) float32 { return min(a, b) },
	}
	for seed := range uint64(50) {
		var g graphtest.Graph
		random, values := rand.New(rand.NewPCG(seed, 0)), [][]float32{{1, -2, 3, 5, -7, 11}, {2, -3, 4}, {0.5}}
		all := nodes{g.Given(values[0], 2, 3), g.Given(values[1], 3), g.Given(values[2])}
		for range 80 {
			f, a, b := random.IntN(len(funcs)), random.IntN(len(all)), random.IntN(len(all))
			result := make([]float32, max(len(values[a]), len(values[b])))
			for i := range result {
				result[i] = apply[f](values[a][i%len(values[a])], values[b][i%len(values[b])])
			}
			all, values = append(all, funcs[f].Of(all[a], all[b])), append(values, result)
		}
		graphtest.Expect(t, g.Eval(t, all[70:]...), values[70:], 0)
	}
}

func TestTheArenaOfAChainDoesNotGrowWithItsLength(t *testing.T) {
	var sizes []int
	for _, length := range []int{4, 40} {
		var g graphtest.Graph
		x, w := g.Random(8, 8), g.Random(8, 8)
		for range length {
			x = ir.AB.Of(x, w)
		}
		sizes = append(sizes, plan.Compile(&g.Graph, nodes{x}).ArenaSize)
	}
	if want := []int{3 * 64, 3 * 64}; !slices.Equal(sizes, want) {
		t.Errorf("got arenas of %v elements, want %v: the weights, an input and a result", sizes, want)
	}
}
