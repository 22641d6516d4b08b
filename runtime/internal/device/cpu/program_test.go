package cpu

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// interpret computes a node the slow way: on its own, one element at a time.
func interpret(n *ir.Node, values map[*ir.Node][]float32) []float32 {
	if v, ok := values[n]; ok {
		return v
	}
	out := make([]float32, n.Shape.Size())
	var in [][]float32
	for _, arg := range n.Inputs {
		in = append(in, interpret(arg, values))
	}
	// project maps an index in a shape to one in a shape that broadcasts to it.
	project := func(index int, big, small ir.Shape) (projected int) {
		stride := 1
		for axis, size := range slices.Backward(small.Padded(len(big))) {
			projected, stride, index = projected+index%big[axis]%size*stride, stride*size, index/big[axis]
		}
		return projected
	}
	switch op := n.Op.(type) {
	case ir.Constant:
		out[0] = op.Value
	case ir.Reshape:
		copy(out, in[0])
	case ir.Reduce:
		for i, v := range in[0] {
			out[project(i, n.Inputs[0].Shape, n.Shape)] += v
		}
	case ir.MatMul:
		k, width := n.Inputs[1].Shape[0], n.Shape.Last()
		for i := range len(out) * k {
			out[i/k] += in[0][i/k/width*k+i%k] * in[1][i%k*width+i/k%width]
		}
	case ir.Func:
		for i := range out {
			x, last := in[0][project(i, n.Shape, n.Inputs[0].Shape)], len(in)-1
			y := in[last][project(i, n.Shape, n.Inputs[last].Shape)]
			out[i] = map[ir.Func]float32{
				ir.Add: x + y, ir.Sub: x - y, ir.Max: max(x, y), ir.Relu: max(x, 0), ir.Tanh: float32(math.Tanh(float64(x))),
			}[op]
		}
	}
	values[n] = out
	return out
}

// Random graphs reach the corners of fusion, of the arena and of updates in place.
func TestRandomProgramsAgreeWithAnInterpreter(t *testing.T) {
	for seed := range uint64(300) {
		r := newRig(seed)
		side := []int{3, 5, 41}[seed%3]
		shapes := []ir.Shape{{side, side}, {side, side}, {side}, {side, 1}, {}}
		state := map[*ir.Node][]float32{}
		nodes := []*ir.Node{r.Const(0.25)}
		var variables []*ir.Node
		for i, shape := range shapes {
			start := r.values[r.input(shape...)]
			v := r.Add(&ir.Variable{Path: fmt.Sprint(i), Shape: shape, Init: func(x []float32) { copy(x, start) }})
			state[v], variables, nodes = start, append(variables, v), append(nodes, v, r.input(shape...))
		}
		pick := func() *ir.Node { // mostly a recent node, to make chains
			return nodes[len(nodes)-1-r.random.IntN(1+r.random.IntN(len(nodes)))]
		}
		for range 40 {
			x, y := pick(), pick()
			square := func(n *ir.Node) bool { return n.Shape.Equal(shapes[0]) }
			switch choice := r.random.IntN(9); {
			case choice == 0 && square(x) && square(y):
				x = ir.Tanh.Of(ir.Relu.Of(ir.Add.Of(ir.AB.Of(x, y), variables[2])))
			case choice == 1 && square(x):
				x = ir.Tanh.Of(x.ReduceTo(ir.Add, shapes[3]))
			case choice == 2 && x.Shape.Size() == side:
				x = x.Reshape(shapes[2+r.random.IntN(2)])
			case choice < 5:
				x = ir.Tanh.Of(x)
			default:
				x = []ir.Func{ir.Add, ir.Sub, ir.Max}[r.random.IntN(3)].Of(x, y)
			}
			nodes = append(nodes, x)
		}
		for _, v := range variables {
			for range 5 {
				if value := pick(); value.Shape.Equal(v.Shape) {
					r.Assign(v, value)
					break
				}
			}
		}
		outputs := append([]*ir.Node{pick(), pick()}, variables[:seed%6]...)
		run := r.compile(t, fastest(1), outputs...)
		for step := range 2 {
			values := maps.Clone(r.values)
			maps.Copy(values, state)
			for i, got := range run(step) {
				expectClose(t, fmt.Sprintf("seed %d, step %d, output %d", seed, step, i), got, interpret(outputs[i], values), 2e-3)
			}
			for _, u := range r.Updates {
				state[u.Variable] = interpret(u.Value, values)
			}
		}
	}
}

func TestANonFiniteValueStopsEveryUpdate(t *testing.T) {
	r := newRig(1)
	x := r.given([]float32{1})
	early, late := r.Add(&ir.Variable{Path: "early"}), r.Add(&ir.Variable{Path: "late"})
	r.Assign(early, ir.Add.Of(early, x))
	seen := []*ir.Node{ir.Copy.Of(early), ir.Copy.Of(late), ir.Apply(ir.RequireFinite{}, x)}
	r.Assign(late, ir.Add.Of(late, x))
	run := r.compile(t, fastest(1), seen...)
	for step, want := range []struct{ x, before, finite float32 }{
		{1, 0, 1}, {float32(math.Inf(1)), 1, 0}, {float32(math.NaN()), 1, 0}, {1, 1, 1}, {1, 2, 1},
	} {
		r.values[x][0] = want.x
		expectClose(t, fmt.Sprint("step ", step), slices.Concat(run(step)...), []float32{want.before, want.before, want.finite}, 0)
	}
}
