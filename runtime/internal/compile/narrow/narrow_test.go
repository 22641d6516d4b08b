package narrow_test

import (
	"math"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/narrow"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

type nodes = []*ir.Node

func times(a, b *ir.Node) *ir.Node { return ir.Apply(ir.MatMul{Precision: ir.Bfloat16}, a, b) }

func sum(x *ir.Node) *ir.Node {
	return x.Reshape(ir.Shape{x.Shape.Size()}).ReduceTo(ir.Add, ir.Shape{1}).Reshape(nil)
}

func filled(g *graphtest.Graph, value float32, shape ...int) *ir.Node {
	return g.Given(slices.Repeat([]float32{value}, ir.Shape(shape).Size()), shape...)
}

// A model is a small Transformer whose logits use its embedding, with a step of SGD.
type model struct {
	graphtest.Graph
	weights, gradients nodes
	loss               *ir.Node
	residuals          ir.DType
}

func (m *model) weight(shape ...int) *ir.Node {
	seed := len(m.weights)
	w := m.Add(&ir.Variable{Path: string(rune('a' + seed)), Shape: shape, Init: func(values []float32) {
		for i := range values {
			values[i] = float32(math.Sin(float64(i*i+seed)) / math.Sqrt(float64(shape[0])))
		}
	}})
	m.weights = append(m.weights, w)
	return w
}

func (m *model) dense(x *ir.Node, units int) *ir.Node {
	return ir.Add.Of(times(x, m.weight(x.Shape.Last(), units)), m.weight(units))
}

func newModel(batch, time, dim int) *model {
	const vocabulary = 301
	m, tokens := &model{}, make([]float32, batch*time)
	for i := range tokens {
		tokens[i] = float32(i * 37 % vocabulary)
	}
	ids, table := m.Given(tokens, batch, time), m.weight(vocabulary, dim)
	norm := func(x *ir.Node) *ir.Node {
		return ir.Mul.Of(ir.Apply(ir.Normalize{Center: true, Epsilon: 1e-5}, x), ir.Add.Of(m.weight(dim), m.Const(1)))
	}
	x := ir.Apply(ir.Gather{}, table, ids)
	for layer := range 3 {
		qkv := m.dense(norm(x), 3*dim)
		part := func(i int) *ir.Node { return ir.Apply(ir.Slice{Axis: 2, From: i * dim, To: (i + 1) * dim}, qkv) }
		x = ir.Add.Of(x, m.dense(ir.Apply(ir.Attention{Heads: 3, Causal: true}, part(0), part(1), part(2), filled(&m.Graph, float32(time), batch)), dim))
		dropped := ir.Greater.Of(m.Const(0.1), m.Uniform(uint64(layer), x.Shape))
		x = ir.Add.Of(x, ir.Mul.Of(m.dense(ir.Gelu.Of(m.dense(norm(x), 4*dim)), dim), ir.Where.Of(dropped, m.Const(0), m.Const(1/0.9))))
	}
	m.loss = sum(ir.Apply(ir.CrossEntropy{}, times(norm(x), table.Transpose(1, 0)), ids))
	m.gradients = ir.Gradients(m.loss, m.weights)
	for i, w := range m.weights {
		m.Assign(w, ir.Sub.Of(w, ir.Mul.Of(m.Const(0.01), m.gradients[i])))
	}
	return m
}

func (m *model) narrowed() (*ir.Graph, narrow.Copies) {
	return narrow.Activations(&m.Graph.Graph, narrow.Roots{Outputs: nodes{m.loss}}, m.residuals)
}

func TestAStepFollowsTheGraphThatItWasGiven(t *testing.T) {
	m := newModel(3, 7, 15)
	g, copies := m.narrowed()
	outputs := append(nodes{m.loss}, m.gradients...)
	got, want := m.Run(t, plan.Compile(g, copies.Of(outputs))), m.Eval(t, outputs...)
	for i, n := range copies.Of(outputs) {
		var squares, errors float64
		for j, w := range want[i] {
			squares, errors = squares+float64(w*w), errors+math.Pow(float64(got[i][j]-w), 2)
		}
		// Each rounding is up to 2⁻⁸, and a gradient goes through dozens.
		if relative := math.Sqrt(errors / squares); relative == 0 || !(relative < 0.03) || n.DType != ir.F32 {
			t.Errorf("output %d is %v and off by %g, want float32 and a small difference", i, n.DType, relative)
		}
	}
	if slices.ContainsFunc(m.Nodes, func(n *ir.Node) bool { return n.DType != ir.F32 }) {
		t.Error("the pass changed the graph that it was given")
	}
}

func TestStoringEveryValueChangesNoBit(t *testing.T) {
	m := newModel(3, 7, 15)
	g, copies := m.narrowed()
	outputs := copies.Of(append(nodes{m.loss}, m.gradients...))
	unfused := m.Run(t, plan.Compile(g, slices.Concat(outputs, slices.DeleteFunc(slices.Clone(g.Nodes), func(n *ir.Node) bool {
		_, isMatMul := n.Op.(ir.MatMul) // A bias is the first term of its matmul's sum.
		return isMatMul
	}))))
	graphtest.Expect(t, m.Run(t, plan.Compile(g, outputs)), unfused[:len(outputs)], 0)
}

func TestActivationsTakeAboutHalfAndWeightsAreCastOnce(t *testing.T) {
	m := newModel(32, 64, 48)
	g, copies := m.narrowed()
	wide, narrowed := plan.Compile(&m.Graph.Graph, nodes{m.loss}), plan.Compile(g, copies.Of(nodes{m.loss}))
	if ratio := float64(narrowed.ArenaSize) / float64(wide.ArenaSize); ratio > 0.58 {
		t.Errorf("the arena shrinks to %.2f of its size", ratio)
	}
	casts := map[*ir.Node]int{}
	for _, n := range g.Nodes {
		if n.Op == ir.Copy {
			casts[n.Inputs[0]]++
		}
		if _, ok := n.Op.(ir.MatMul); ok && (n.Inputs[0].DType != ir.BF16 || n.Inputs[1].DType != ir.BF16) {
			t.Errorf("matmul %d has an operand that is not stored in bfloat16", n.ID)
		}
	}
	for i, w := range copies.Of(m.weights) {
		if w.DType != ir.F32 || casts[w] > 1 || len(w.Shape) == 2 && casts[w] == 0 {
			t.Errorf("weight %d is %v and cast %d times, want float32, and a matrix cast once", i, w.DType, casts[w])
		}
	}
}

func TestTheResidualStreamHasTheTypeThatIsAskedFor(t *testing.T) {
	for _, residuals := range []ir.DType{ir.F32, ir.BF16} {
		m := newModel(1, 2, 3)
		m.residuals = residuals
		g, _ := m.narrowed()
		norms := slices.DeleteFunc(slices.Clone(g.Nodes), func(n *ir.Node) bool { _, ok := n.Op.(ir.Normalize); return !ok })
		if stream := norms[3].Inputs[0]; stream.DType != residuals {
			t.Errorf("got %v, want %v", stream.DType, residuals)
		}
	}
}

// Each graph gets the number 301, which bfloat16 lacks, from a bfloat16 matmul. A further
// matmul lies before its use, so that it has to be stored.
func TestWhatMustBeExactStaysFloat32(t *testing.T) {
	ramp := func(g *graphtest.Graph, shape ...int) *ir.Node {
		return g.Add(ir.Iota{N: ir.Shape(shape).Size()}).Reshape(shape)
	}
	rounding := func(g *graphtest.Graph, x *ir.Node) *ir.Node {
		return times(x.Reshape(ir.Shape{x.Shape.Size(), 1}), filled(g, 1, 1, 1))
	}
	for name, use := range map[string]func(g *graphtest.Graph, n *ir.Node) *ir.Node{
		"a prediction": func(_ *graphtest.Graph, n *ir.Node) *ir.Node { return n },
		"a loss":       func(g *graphtest.Graph, n *ir.Node) *ir.Node { return sum(ir.Abs.Of(ir.Sub.Of(n, g.Const(300)))) },
		"the logits of an evaluation": func(g *graphtest.Graph, n *ir.Node) *ir.Node {
			return ir.Apply(ir.CrossEntropy{}, ir.Mul.Of(n, g.Given([]float32{1, 0}, 2)), filled(g, 1, 1))
		},
		"a row's id": func(g *graphtest.Graph, n *ir.Node) *ir.Node {
			return rounding(g, ir.Apply(ir.Gather{}, g.Random(400, 2), n))
		},
		"an id in a row": func(g *graphtest.Graph, n *ir.Node) *ir.Node {
			return rounding(g, ir.Apply(ir.Take{}, g.Random(1, 400), n.Transpose(1, 0)))
		},
		"a label": func(g *graphtest.Graph, n *ir.Node) *ir.Node {
			return ir.Apply(ir.CrossEntropy{}, g.Random(1, 1, 400), n)
		},
		"a length": func(g *graphtest.Graph, n *ir.Node) *ir.Node {
			return rounding(g, ir.Apply(ir.Attention{Heads: 1}, g.Random(1, 1, 2), g.Random(1, 400, 2), g.Random(1, 400, 2), n.Reshape(ir.Shape{1})))
		},
		"a bound":  func(g *graphtest.Graph, n *ir.Node) *ir.Node { return rounding(g, ir.Greater.Of(n, ramp(g, 400))) },
		"an angle": func(g *graphtest.Graph, n *ir.Node) *ir.Node { return rounding(g, ir.Sin.Of(n)) },
		"a whole part": func(g *graphtest.Graph, n *ir.Node) *ir.Node {
			return rounding(g, ir.Sub.Of(ir.Floor.Of(n), g.Const(300)))
		},
		"an operand in float32": func(g *graphtest.Graph, n *ir.Node) *ir.Node { return ir.AB.Of(n, filled(g, 1, 1, 1)) },
		"state": func(g *graphtest.Graph, n *ir.Node) *ir.Node {
			v := g.Add(&ir.Variable{Path: "v", Shape: n.Shape})
			next := ir.Add.Of(v, n)
			g.Assign(v, next)
			return next
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := &graphtest.Graph{}
			n := ir.Add.Of(times(filled(g, 1, 1, 300), filled(g, 1, 300, 1)), g.Const(1))
			outputs := nodes{times(n, g.Random(1, 1))}
			outputs = append(outputs, use(g, n))
			roots := narrow.Roots{Outputs: outputs}
			if len(g.Updates) > 0 {
				roots.Outputs = outputs[:1]
			}
			narrowed, copies := narrow.Activations(&g.Graph, roots, ir.BF16)
			graphtest.Expect(t, g.Run(t, plan.Compile(narrowed, copies.Of(outputs))), g.Eval(t, outputs...), 0)
		})
	}
}

func TestRawFeaturesAndMasksAreNotRounded(t *testing.T) {
	g := &graphtest.Graph{}
	year := ir.Add.Of(filled(g, 2000, 1, 1), g.Const(1))
	hidden := times(filled(g, 1, 1, 4), filled(g, 0.5, 4, 1))
	masked := ir.Add.Of(hidden, ir.Mul.Of(filled(g, 1, 1, 1), g.Const(-math.MaxFloat32)))
	joined := ir.Concat(1, hidden, year)
	outputs := nodes{times(hidden, filled(g, 1, 1, 1))}
	outputs = append(outputs, times(ir.Sub.Of(joined, g.Given([]float32{0, 2000}, 2)), filled(g, 1, 2, 1)), times(ir.Sub.Of(masked, masked), filled(g, 1, 1, 1)))
	narrowed, copies := narrow.Activations(&g.Graph, narrow.Roots{Outputs: outputs}, ir.BF16)
	graphtest.Expect(t, g.Run(t, plan.Compile(narrowed, copies.Of(outputs))), [][]float32{{2}, {3}, {0}}, 0)
	if copies[hidden.ID].DType != ir.BF16 {
		t.Error("the activation is not rounded either")
	}
}
