package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A rig is a graph with values for its inputs.
type rig struct {
	ir.Graph
	random *rand.Rand
	values map[*ir.Node][]float32
}

func newRig(seed uint64) *rig {
	return &rig{random: rand.New(rand.NewPCG(seed, 0)), values: map[*ir.Node][]float32{}}
}

// input returns a tensor of shuffled, evenly spaced values in (-1, 1). None is 0
// and no two are equal, so small steps cross no kink of a maximum.
func (r *rig) input(shape ...int) *ir.Node {
	n := r.Add(ir.Input{Feature: strconv.Itoa(len(r.Nodes)), Shape: shape})
	size := n.Shape.Size()
	for _, i := range r.random.Perm(size) {
		r.values[n] = append(r.values[n], (2*float32(i)+0.6)/float32(size)-1)
	}
	return n
}

func (r *rig) given(values []float32, shape ...int) *ir.Node {
	n := r.input(shape...)
	r.values[n] = values
	return n
}

// fixed returns a vector that is not among the inputs.
func (r *rig) fixed(values ...float32) *ir.Node {
	return r.Add(&ir.Variable{Path: strconv.Itoa(len(r.Nodes)), Shape: ir.Shape{len(values)}, Init: func(x []float32) { copy(x, values) }})
}

// compile returns a function that runs the graph and copies its outputs.
func (r *rig) compile(t testing.TB, d *Device, outputs ...*ir.Node) func(step int) [][]float32 {
	t.Helper()
	session := device.NewSession(d)
	t.Cleanup(session.Close)
	program, err := session.Load(plan.Compile(&r.Graph, outputs))
	if err != nil {
		t.Fatal(err)
	}
	return func(step int) (results [][]float32) {
		out, err := program.Run(ir.Progress{Step: step}, func(name string) []float32 {
			id, _ := strconv.Atoi(name)
			return r.values[r.Nodes[id]]
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, o := range out {
			results = append(results, slices.Clone(o.Buffer.Read()))
		}
		return results
	}
}

// kernelSets returns the sets that this processor can run, and reports the others as skipped.
func kernelSets(t *testing.T) []*kernel.Set {
	for _, name := range kernel.Unsupported() {
		t.Run(name, func(t *testing.T) { t.Skipf("this processor lacks %s", name) })
	}
	return kernel.Supported()
}

func fastest(threads int) *Device { return New(kernel.Supported()[0], threads) }

func expectClose(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d elements, want %d", what, len(got), len(want))
	}
	for i := range want {
		if g, w := float64(got[i]), float64(want[i]); !(math.Abs(g-w) <= tolerance*(1+math.Abs(w))) {
			t.Fatalf("%s: element %d is %g, want %g", what, i, g, w)
		}
	}
}

func window(x *ir.Node, height, width, stride int, same bool) ir.Window {
	return ir.NewWindow(x.Shape, ir.Sliding{Size: height, Stride: stride, Same: same}, ir.Sliding{Size: width, Stride: stride, Same: same})
}

func conv(x, w *ir.Node, stride int, same bool) *ir.Node {
	return ir.Apply(ir.Conv{Window: window(x, w.Shape[0], w.Shape[1], stride, same)}, x, w)
}

func pool(with ir.Func, x *ir.Node, size, stride int, same bool) *ir.Node {
	return ir.Apply(ir.Pool{Window: window(x, size, size, stride, same), With: with}, x)
}

func sum(x *ir.Node) *ir.Node {
	return x.ReduceTo(ir.Add, ir.Shape{}.Padded(len(x.Shape))).Reshape(nil)
}
