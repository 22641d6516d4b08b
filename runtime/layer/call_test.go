package layer_test

import (
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/graphtest"
	"github.com/lingo/lingo/runtime/layer"
)

// gate returns scale·x·by + shift, and scale itself, which starts at 1.
type gate struct{ layer.MultiBase }

func newGate(name string) *gate { return &gate{layer.MultiBase{Base: layer.Base{Name: name}}} }

func (*gate) Signature() layer.Signature {
	return layer.Signature{Required: []string{"x", "by"}, Optional: []string{"shift"}}
}

func (*gate) ForwardAll(s *graph.Scope, in layer.Tensors) layer.Tensors {
	x, by := in.List[0], in.List[1]
	scale := s.Scale("scale", x.Dim(-1))
	y := scale.Mul(x).Mul(by)
	if shift, ok := in.Named["shift"]; ok {
		y = y.Add(shift)
	}
	return layer.List(y, scale)
}

func given(g *graphtest.Graph, values ...float32) graph.Tensor {
	return graph.Tensor(ir.ValueOf(g.Given(values, 1, len(values))))
}

func TestCallsShareVariablesHoweverTheirTensorsAreGiven(t *testing.T) {
	g, l := &graphtest.Graph{}, newGate("gate")
	s := graph.Root(&g.Graph, true)
	x, by, shift := given(g, 1, 2), given(g, 3, 5), given(g, 10, 20)
	var got []*ir.Node
	var scale graph.Tensor
	total := s.Const(0)
	for _, in := range []layer.Tensors{
		layer.List(x, by),
		layer.List(x).With("by", by),
		layer.List(x, by, shift),
		layer.List().With("shift", shift).With("by", by).With("x", x),
	} {
		out := layer.Apply(s, l, in).List
		got, total, scale = append(got, ir.Value(out[0]).Node()), total.Add(out[0].Sum()), out[1]
	}
	// All four calls add to the gradient of the one scale.
	got = append(got, ir.Value(graph.Gradients(total, scale)[0]).Node())
	graphtest.Expect(t, g.Eval(t, got...), [][]float32{{3, 10}, {3, 10}, {13, 30}, {13, 30}, {12, 40}}, 0)
}

func TestWrongCalls(t *testing.T) {
	const takes = "gate takes the tensors (x, by, shift = None), but got "
	l := newGate("gate")
	for want, call := range map[string]func(s *graph.Scope, x, wide graph.Tensor){
		takes + "([1, 2])": func(s *graph.Scope, x, _ graph.Tensor) { layer.Call(s, l, x) },
		takes + "([1, 2], [1, 2], [1, 2], [1, 3])": func(s *graph.Scope, x, wide graph.Tensor) {
			layer.Apply(s, l, layer.List(x, x, x, wide))
		},
		takes + "([1, 2], [1, 2], by = [1, 3])": func(s *graph.Scope, x, wide graph.Tensor) {
			layer.Apply(s, l, layer.List(x, x).With("by", wide))
		},
		`"gate/scale" has shape [2] in one call of its layer, and [3] in another`: func(s *graph.Scope, x, wide graph.Tensor) {
			layer.Apply(s, l, layer.List(x, x))
			layer.Apply(s, l, layer.List(wide, wide))
		},
		`the name "gate/scale" is used twice`: func(s *graph.Scope, x, _ graph.Tensor) {
			layer.Apply(s, l, layer.List(x, x))
			layer.Apply(s, newGate("gate"), layer.List(x, x))
		},
	} {
		g := &graphtest.Graph{}
		err := ir.Catch(func() { call(graph.Root(&g.Graph, true), given(g, 1, 2), given(g, 1, 2, 3)) })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
