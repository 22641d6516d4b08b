package ir_test

import (
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
)

type nodes = []*ir.Node

func TestShapes(t *testing.T) {
	var g graphtest.Graph
	x := g.Random
	images := x(2, 7, 5, 3)
	window := func(same bool) ir.Window {
		return ir.NewWindow(images.Shape, ir.Sliding{Size: 3, Stride: 2, Same: same}, ir.Sliding{Size: 3, Stride: 2, Same: same})
	}
	for name, c := range map[string]struct {
		node *ir.Node
		want ir.Shape
	}{
		"broadcast":        {ir.Add.Of(x(4, 1, 3), x(2, 1)), ir.Shape{4, 2, 3}},
		"matmul":           {ir.AtB.Of(x(3, 2), x(3, 4)), ir.Shape{2, 4}},
		"batched matmul":   {ir.Multiply(x(5, 1, 2, 3), x(6, 3, 4), ir.Float32), ir.Shape{5, 6, 2, 4}},
		"matrix by vector": {ir.Multiply(x(2, 3), x(3), ir.Float32), ir.Shape{2}},
		"transpose":        {x(2, 3, 4).Transpose(2, 0, 1), ir.Shape{4, 2, 3}},
		"concat":           {ir.Concat(1, x(2, 3), x(2, 4)), ir.Shape{2, 7}},
		"same convolution": {ir.Apply(ir.Conv{Window: window(true)}, images, x(3, 3, 3, 8)), ir.Shape{2, 4, 3, 8}},
		"valid pool":       {ir.Apply(ir.Pool{Window: window(false), With: ir.Max}, images), ir.Shape{2, 3, 2, 3}},
	} {
		if !c.node.Shape.Equal(c.want) {
			t.Errorf("%s: got shape %v, want %v", name, c.node.Shape, c.want)
		}
	}
}

func TestMistakesAreErrors(t *testing.T) {
	var g, other graphtest.Graph
	x, v := g.Random(2, 3), g.Add(&ir.Variable{Path: "w", Shape: ir.Shape{2, 3}})
	for want, build := range map[string]func(){
		"[2, 3] and [2] do not broadcast": func() { ir.Add.Of(x, g.Random(2)) },
		"cannot reshape [2, 3] to [4]":    func() { x.Reshape(ir.Shape{4}) },
		"not from this graph":             func() { ir.Add.Of(x, other.Random(3)) },
		"only to a variable":              func() { g.Assign(x, x) },
		"cannot assign shape [3] to w":    func() { g.Assign(v, g.Random(3)) },
		"w is assigned twice":             func() { g.Assign(v, x); g.Assign(v, x) },
		"want a scalar":                   func() { ir.Gradients(x, nodes{x}) },
		"got a cotangent of shape [3]":    func() { ir.Cotangents(nodes{x}, nodes{g.Random(3)}, nodes{x}) },
	} {
		if err := ir.Catch(build); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q in it", err, want)
		}
	}
}

// The chain is longer than Gorgonia sees at once, and its result is x + length·a.
func TestGradientsOfALongChainAndOfNodesWithinIt(t *testing.T) {
	const length = 150
	var g graphtest.Graph
	x, a := g.Given([]float32{1}), g.Given([]float32{3})
	y, within := x, nodes{}
	for range length {
		y = ir.Add.Of(ir.Neg.Of(ir.Neg.Of(y)), a)
		within = append(within, y)
	}
	loss := ir.Mul.Of(y, y)
	const slope = 2 * (1 + 3*length)
	grads := ir.Gradients(loss, nodes{x, a, within[7], within[100]})
	graphtest.Expect(t, g.Eval(t, grads...), [][]float32{{slope}, {length * slope}, {slope}, {slope}}, 0)
}

func TestNoGradientWhereTheLossDoesNotVary(t *testing.T) {
	var g graphtest.Graph
	x, stopped, unused := g.Given([]float32{2}), g.Given([]float32{5}), g.Random()
	grads := ir.Gradients(ir.Mul.Of(x, ir.Apply(ir.StopGradient{}, stopped)), nodes{x, stopped, unused})
	if grads[1] != nil || grads[2] != nil {
		t.Errorf("got the gradients %v, want nil for the last two", grads)
	}
	graphtest.Expect(t, g.Eval(t, grads[0]), [][]float32{{5}}, 0)
}

func TestDerivativesOfDerivativesInBothModes(t *testing.T) {
	var g graphtest.Graph
	x := nodes{g.Given([]float32{2})}
	first := ir.Gradients(ir.Mul.Of(x[0], ir.Mul.Of(x[0], x[0])), x)
	reverse, forward := ir.Gradients(first[0], x), ir.Tangents(first, x, nodes{g.Const(10)})
	graphtest.Expect(t, g.Eval(t, first[0], reverse[0], forward[0]), [][]float32{{3 * 2 * 2}, {6 * 2}, {6 * 2 * 10}}, 0)
}

func TestTheGradientOfABroadcastInputIsSummed(t *testing.T) {
	var g graphtest.Graph
	x, bias := g.Random(2, 3), g.Random(3)
	grads := ir.Cotangents(nodes{ir.Add.Of(x, bias)}, nodes{g.Given([]float32{1, 2, 3, 10, 20, 30}, 2, 3)}, nodes{bias})
	graphtest.Expect(t, g.Eval(t, grads...), [][]float32{{11, 22, 33}}, 0)
}

// describe charges the backward pass to layers by this.
func TestBackwardNodesBelongToTheScopeOfTheForwardOp(t *testing.T) {
	var g graphtest.Graph
	x, w := g.Random(1, 3), g.Random(3, 1)
	g.Owner = "dense"
	y := ir.AB.Of(x, w)
	g.Owner = "learner"
	if grad := ir.Gradients(y, nodes{w})[0]; grad.Owner != "dense" || g.Owner != "learner" {
		t.Errorf("the gradient belongs to %q and the next node to %q, want dense and learner", grad.Owner, g.Owner)
	}
}
