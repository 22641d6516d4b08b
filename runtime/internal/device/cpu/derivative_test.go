package cpu

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// derivativeCases adds to gradientCases the side results, and the inputs that training holds constant.
func derivativeCases() map[string]func(r *rig) *ir.Node {
	cases := gradientCases()
	maps.Copy(cases, map[string]func(r *rig) *ir.Node{
		"gru's states": func(r *rig) *ir.Node {
			return withSides(ir.Apply(ir.GRU{}, r.input(2, 3, 6), r.input(2, 6), r.input(6), r.input(2, 2)))
		},
		"lstm's states": func(r *rig) *ir.Node {
			return withSides(ir.Apply(ir.LSTM{}, r.input(2, 3, 12), r.input(3, 12), r.input(2, 3), r.input(2, 3)))
		},
		"lstm of one time": func(r *rig) *ir.Node {
			state := r.input(1, 2)
			return withSides(ir.Apply(ir.LSTM{}, r.input(1, 1, 8), r.input(2, 8), state, state))
		},
		"attention's side": func(r *rig) *ir.Node {
			x := r.input(2, 3, 4)
			return withSides(ir.Apply(ir.Attention{Heads: 2, Causal: true}, x, x, r.input(2, 3, 4), r.fixed(0, 2)))
		},
		"cross_entropy's side": func(r *rig) *ir.Node {
			return withSides(ir.Apply(ir.CrossEntropy{}, r.input(2, 3), r.fixed(2, 0)))
		},
		"standardize's side": func(r *rig) *ir.Node {
			return withSides(ir.Apply(ir.Normalize{Center: true, Epsilon: 0.1}, r.input(2, 5)))
		},
		"rms of a scalar": func(r *rig) *ir.Node { return withSides(ir.Apply(ir.Normalize{Epsilon: 0.5}, r.input())) },
		"rotary's positions": func(r *rig) *ir.Node {
			return ir.Apply(ir.Rotary{Heads: 2, Frequencies: []float64{1, 0.3}, Gain: 1}, r.input(2, 3, 8), r.input(3))
		},
		"argmax": func(r *rig) *ir.Node { return ir.Apply(ir.ArgMax{}, r.input(2, 3)) },
		"tied pool": func(r *rig) *ir.Node {
			return pool(ir.Max, r.input(1, 2, 1, 2).BroadcastTo(ir.Shape{1, 2, 3, 2}), 2, 1, true)
		},
		"tied maximum": func(r *rig) *ir.Node {
			return r.input(2, 1).BroadcastTo(ir.Shape{2, 3}).ReduceTo(ir.Max, ir.Shape{1, 1})
		},
	})
	return cases
}

// joined returns the elements of all nodes as one vector.
func joined(nodes ...*ir.Node) *ir.Node {
	var parts []*ir.Node
	for _, n := range nodes {
		parts = append(parts, n.Reshape(ir.Shape{n.Shape.Size()}))
	}
	return ir.Concat(0, parts...)
}

func results(n *ir.Node) []*ir.Node {
	all := []*ir.Node{n}
	for i := range n.Sides {
		all = append(all, n.Side(i))
	}
	return all
}

func withSides(n *ir.Node) *ir.Node { return joined(results(n)...) }

func (r *rig) inputs() []*ir.Node {
	return slices.SortedFunc(maps.Keys(r.values), func(a, b *ir.Node) int { return cmp.Compare(a.ID, b.ID) })
}

// directions returns a new input for each node.
func (r *rig) directions(nodes ...*ir.Node) (like []*ir.Node) {
	for _, n := range nodes {
		like = append(like, r.input(n.Shape...))
	}
	return like
}

// reverse returns a gradient of y, bent first so that the dy of each gradient op varies too.
func reverse(r *rig, y *ir.Node, inputs []*ir.Node) *ir.Node {
	bent := ir.Sin.Of(ir.Mul.Of(y, r.Const(0.5)))
	return joined(ir.OrZeros(ir.Cotangents([]*ir.Node{bent}, r.directions(y), inputs), inputs)...)
}

func forward(r *rig, y *ir.Node, inputs []*ir.Node) *ir.Node {
	outputs := []*ir.Node{y}
	return ir.OrZeros(ir.Tangents(outputs, inputs, r.directions(inputs...)), outputs)[0]
}

// Each case is differentiated none, one or two times, and both modes are checked on what that gives.
func TestBothModesAgreeWithFiniteDifferences(t *testing.T) {
	type mode func(*rig, *ir.Node, []*ir.Node) *ir.Node
	nestings := map[string][]mode{"first": nil, "over forward": {forward}, "over reverse": {reverse}, "third": {reverse, reverse}}
	for name, build := range derivativeCases() {
		for nesting, modes := range nestings {
			t.Run(name+"/"+nesting, func(t *testing.T) {
				r := newRig(1)
				y := build(r)
				inputs := r.inputs()
				for _, differentiate := range modes {
					y = differentiate(r, y, inputs)
				}
				for _, x := range inputs {
					checkBothModes(t, r, y, x)
				}
			})
		}
	}
}

func checkBothModes(t *testing.T, r *rig, y, x *ir.Node) {
	t.Helper()
	xs, ys := []*ir.Node{x}, []*ir.Node{y}
	tangent, cotangent := r.directions(x), r.directions(y)
	jvp, vjp := ir.OrZeros(ir.Tangents(ys, xs, tangent), ys)[0], ir.OrZeros(ir.Cotangents(ys, cotangent, xs), xs)[0]
	run := r.compile(t, fastest(1), y, jvp, sum(ir.Mul.Of(jvp, cotangent[0])), sum(ir.Mul.Of(vjp, tangent[0])))
	got := run(0)
	want := slopeAlong(r.values[x], r.values[tangent[0]], func() []float32 { return run(0)[0] })
	expectClose(t, fmt.Sprint("the JVP in input ", x.ID), got[1], want, 2e-3)
	expectClose(t, fmt.Sprint("u·(Jv) against (uJ)·v in input ", x.ID), got[2], got[3], 1e-4)
}

// slopeAlong returns the derivative of f as x moves along v, by a stencil of four points.
func slopeAlong(x, v []float32, f func() []float32) []float32 {
	const h = 1.0 / 256
	start, slope := slices.Clone(x), make([]float32, len(f()))
	defer copy(x, start)
	for _, point := range []struct{ at, weight float32 }{{-2, 1}, {2, -1}, {-1, -8}, {1, 8}} {
		for i := range x {
			x[i] = start[i] + point.at*h*v[i]
		}
		for i, y := range f() {
			slope[i] += point.weight * y
		}
	}
	for i := range slope {
		slope[i] /= 12 * h
	}
	return slope
}

func TestFusedKernelsAgreeWithTheirExpansions(t *testing.T) {
	for name, build := range derivativeCases() {
		r := newRig(2)
		y := build(r)
		reverse(r, y, r.inputs())
		for _, n := range r.Nodes {
			if primitives := n.Expansion(); primitives != nil {
				got := r.compile(t, fastest(1), withSides(n), joined(primitives...))(0)
				expectClose(t, name+": "+n.Op.Name(), got[0], got[1], 1e-5)
			}
		}
	}
}

// Expansions are slower than the kernels, and round differently.
func TestAFirstGradientUsesTheFusedKernels(t *testing.T) {
	for name, build := range gradientCases() {
		r := newRig(1)
		y := build(r)
		loss, before := sum(y), len(r.Nodes)
		ir.Gradients(loss, r.inputs())
		if y.Expansion() != nil && !slices.ContainsFunc(r.Nodes[before:], func(n *ir.Node) bool { return n.Op.Name() == y.Op.Name()+"_grad" }) {
			t.Errorf("the gradient of %s does not use its gradient op", name)
		}
	}
}

func TestEveryOpIsDifferentiated(t *testing.T) {
	// Differences cannot check these: they are leaves, or are declared constant.
	covered := map[string]bool{"Scheduled": true, "Uniform": true, "RequireFinite": true, "StopGradient": true, "Iota": true, "Literal": true, "ArgSort": true, "Collective": true, "Wait": true}
	covered["Store"], covered["AttendOne"] = true, true           // Only decoding has them.
	covered["PackedMatMul"], covered["PackedGather"] = true, true // They replace ops that have been differentiated.
	for _, build := range derivativeCases() {
		r := newRig(1)
		y := build(r)
		reverse(r, y, r.inputs())
		for _, n := range r.Nodes {
			covered[reflect.Indirect(reflect.ValueOf(n.Op)).Type().Name()] = true
		}
	}
	files, err := filepath.Glob("../../compile/ir/*.go")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no source of the ops: %v", err)
	}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Recv != nil && f.Name.Name == "Infer" {
				if op := strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*"); !covered[op] {
					t.Errorf("ir.%s has no row in gradientCases", op)
				}
			}
		}
	}
}

type ruleless struct{}

func (ruleless) Name() string                   { return "ruleless" }
func (ruleless) Infer(in []ir.Shape) []ir.Shape { return in }

func TestAnOpWithoutARuleIsAnError(t *testing.T) {
	for _, differentiate := range []func(*rig, *ir.Node, []*ir.Node) *ir.Node{forward, reverse} {
		r := newRig(1)
		x, other := r.input(2), r.input(2)
		y := ir.Mul.Of(ir.Apply(ruleless{}, x), other)
		if err := ir.Catch(func() { differentiate(r, y, []*ir.Node{other}) }); err != nil {
			t.Errorf("off the path: %v", err)
		}
		err := ir.Catch(func() { differentiate(r, y, []*ir.Node{x}) })
		if want := "cannot differentiate ruleless"; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}
