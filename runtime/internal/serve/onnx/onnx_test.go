package onnx

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/serve/onnx/onnxtest"
)

const classes = 5 // ids lie below it

var progress = ir.Progress{Step: 3}

// noise returns numbers in [-1, 1) that depend on the name alone.
func noise(name string, n int) []float32 {
	r := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(name))), 0))
	values := make([]float32, n)
	for i := range values {
		values[i] = 2*r.Float32() - 1
	}
	return values
}

func valuesOf(v *ir.Variable) ([]float32, error) { return noise(v.Path, v.Shape.Size()), nil }

type builder struct {
	Graph
	g *ir.Graph
}

func newBuilder(batch int) *builder { return &builder{Graph{Batch: batch}, &ir.Graph{}} }

func (b *builder) input(name string, ids bool, sample ...int) *ir.Node {
	n := b.g.Add(ir.Input{Feature: name, Shape: append(ir.Shape{b.Batch}, sample...)})
	b.Inputs = append(b.Inputs, Port{Name: name, Node: n, IDs: ids})
	return n
}

func (b *builder) weight(shape ...int) *ir.Node {
	v := &ir.Variable{Path: fmt.Sprint("w", shape), Shape: shape}
	v.Init = func(values []float32) { copy(values, noise(v.Path, len(values))) }
	return b.g.Add(v)
}

func (b *builder) output(nodes ...*ir.Node) {
	for _, n := range nodes {
		b.Outputs = append(b.Outputs, Port{Name: fmt.Sprint(n.Op.Name(), len(b.Outputs)), Node: n})
	}
}

// withGradients outputs y, and the derivatives of a function of it, as a layer in Starlark may.
func (b *builder) withGradients(y *ir.Node, wrt ...*ir.Node) {
	b.output(y)
	b.output(ir.Cotangents([]*ir.Node{y}, []*ir.Node{ir.Sin.Of(y)}, wrt)...)
}

// onCPU returns made-up inputs, and what lingo gives for them.
func (b *builder) onCPU(t *testing.T) onnxtest.Case {
	t.Helper()
	c := onnxtest.Case{Inputs: map[string]onnxtest.Tensor{}, Want: map[string]onnxtest.Tensor{}}
	for _, p := range b.Inputs {
		data := noise(p.Name, p.Node.Shape.Size())
		for i := 0; p.IDs && i < len(data); i++ {
			data[i] = float32(int((data[i] + 1) / 2 * classes))
		}
		c.Inputs[p.Name] = onnxtest.Tensor{Shape: p.Node.Shape, Data: data}
	}
	kernels, err := kernel.Choose("go")
	if err != nil {
		t.Fatal(err)
	}
	session := device.NewSession(cpu.New(kernels, 1))
	defer session.Close()
	var outputs []*ir.Node
	for _, p := range b.Outputs {
		outputs = append(outputs, p.Node)
	}
	program, err := session.Load(plan.Compile(b.g, outputs))
	if err != nil {
		t.Fatal(err)
	}
	results, err := program.Run(progress, func(name string) []float32 { return c.Inputs[name].Data })
	if err != nil {
		t.Fatal(err)
	}
	for i, p := range b.Outputs {
		c.Want[p.Name] = onnxtest.Tensor{Shape: p.Node.Shape, Data: slices.Clone(results[i].Buffer.Read())}
	}
	return c
}

func (b *builder) elementwise(x *ir.Node) {
	operands := []*ir.Node{x, ir.Floor.Of(b.weight(8)), ir.Tanh.Of(x)}
	for f := range ir.NumFuncs {
		in := slices.Clone(operands[:f.Arity()])
		switch f {
		case ir.Sqrt, ir.Log:
			in[0] = ir.Exp.Of(x)
		case ir.Equal, ir.Where:
			in[0] = ir.Floor.Of(x)
		case ir.Div:
			in[1] = ir.Exp.Of(in[1])
		}
		b.output(f.Of(in...))
	}
	tensor := graph.Tensor(ir.ValueOf(x))
	b.output(ir.Value(tensor.Softmax(1)).Node(), ir.Value(tensor.LogSoftmax(-1)).Node())
	b.output(ir.Mul.Of(x, b.g.Add(ir.Scheduled{At: func(p ir.Progress) float64 { return float64(p.Step) }})))
}

func (b *builder) arrays(x *ir.Node) {
	first := ir.Apply(ir.Slice{Axis: 1, From: 1, To: 3}, x)
	b.output(
		x.Transpose(2, 0, 1), x.Reshape(ir.Shape{4 * b.Batch, 8}), ir.Concat(1, x, first),
		ir.Apply(&ir.Place{Axis: 1, Size: 6, Offsets: []int{1, 2}}, x, first),
		b.weight(8).BroadcastTo(x.Shape), ir.Apply(ir.SumSquares{}, x),
		ir.Apply(ir.Reduce{With: ir.Add, From: 1, To: 3}, x), ir.Apply(ir.Reduce{With: ir.Max, From: 0, To: 1}, x))
	b.Outputs = append(b.Outputs, Port{Name: "best", Node: ir.Apply(ir.ArgMax{}, x), IDs: true})
	largest := ir.Apply(ir.ArgSort{Descending: true, Keep: 3}, ir.Floor.Of(x))
	b.output(largest, ir.Apply(ir.ArgSort{Keep: 8}, x), b.g.Add(&ir.Literal{Shape: ir.Shape{1, 2}, Values: []float32{0.5, -3}}))
	b.withGradients(ir.Apply(ir.Take{}, x, ir.Concat(-1, largest, largest)), x)
	b.withGradients(ir.Apply(ir.CumSum{Axis: 1}, x), x)
	w := b.weight(8, 3)
	b.withGradients(ir.AB.Of(x, w), x, w)
	b.withGradients(ir.Apply(ir.BatchMatMul{Form: ir.ABt}, x, first), x)
	b.withGradients(ir.Apply(ir.Normalize{Center: true, Epsilon: 0.1}, x), x)
	b.withGradients(ir.Apply(ir.Normalize{Epsilon: 0.1}, x), x)
}

func (b *builder) images() {
	x, filter := b.input("images", false, 8, 7, 2), b.weight(3, 2, 2, 4)
	for _, same := range []bool{false, true} {
		for _, stride := range [][2]int{{1, 1}, {2, 3}, {4, 2}} {
			w := ir.NewWindow(x.Shape, ir.Sliding{Size: 3, Stride: stride[0], Same: same}, ir.Sliding{Size: 2, Stride: stride[1], Same: same})
			b.withGradients(ir.Apply(ir.Conv{Window: w}, x, filter), x, filter)
			b.withGradients(ir.Apply(ir.Pool{Window: w, With: ir.Max}, x), x)
			b.withGradients(ir.Apply(ir.Pool{Window: w, With: ir.Add}, x), x)
		}
	}
	padded := ir.Sliding{Size: 3, Stride: 2, Before: 1, After: 1}
	b.withGradients(ir.Apply(ir.Pool{Window: ir.NewWindow(x.Shape, padded, padded), With: ir.Max}, x), x)
	w := ir.NewWindow(x.Shape, ir.Sliding{Size: 3, Stride: 2, Dilation: 2, Before: 4}, ir.Sliding{Size: 2, Stride: 3, Dilation: 3, Before: 1, After: 1})
	b.withGradients(ir.Apply(ir.Conv{Window: w}, x, filter), x, filter)
	w.Groups = 2
	b.withGradients(ir.Apply(ir.Conv{Window: w}, x, b.weight(3, 2, 1, 6)), x)
}

func (b *builder) sequences(x *ir.Node) {
	ids, lengths, table := b.input("ids", true, 4), b.input("lengths", true), b.weight(classes, 8)
	b.withGradients(ir.Apply(ir.Gather{}, table, ids), table)
	b.withGradients(ir.Apply(ir.CrossEntropy{}, x, ids), x)
	b.withGradients(ir.Apply(ir.CrossEntropy{Smoothing: 0.1}, x, ids), x)
	for _, flag := range []bool{false, true} {
		b.withGradients(ir.Apply(ir.Attention{Heads: 2, Causal: flag}, x, ir.Sin.Of(x), ir.Cos.Of(x), lengths), x)
		options, narrow, bias := ir.Attention{Heads: 4, Causal: flag, Window: 2, Scale: 0.3, HasBias: true}, ir.Apply(ir.Slice{Axis: 2, To: 4}, x), b.weight(1, 4, 4, 4)
		b.withGradients(ir.Apply(options, x, narrow, ir.Cos.Of(narrow), lengths, bias), x)
		b.output(ir.Apply(ir.Rotary{Heads: 1, Frequencies: []float64{1, -0.3}, Interleaved: flag, Gain: 1.2}, x, b.g.Add(ir.Iota{N: 4})))
	}
	h, c, projected := b.input("h", false, 2), b.input("c", false, 2), ir.AB.Of(x, b.weight(8, 8))
	for _, gates := range []*ir.Node{x, projected, ir.Add.Of(projected, b.weight(8))} {
		y := ir.Apply(ir.LSTM{}, gates, b.weight(2, 8), h, c)
		b.withGradients(y, x)
		b.output(y.Side(ir.LSTMLastH), y.Side(ir.LSTMLastC))
	}
	for _, gates := range []*ir.Node{ir.Apply(ir.Slice{Axis: 2, To: 6}, x), ir.Add.Of(ir.AB.Of(x, b.weight(8, 6)), b.weight(6))} {
		y := ir.Apply(ir.GRU{}, gates, b.weight(2, 6), b.weight(6), h)
		b.withGradients(y, x)
		b.output(y.Side(ir.GRULast))
	}
}

func allOps(batch int) *builder {
	b := newBuilder(batch)
	x := b.input("x", false, 4, 8)
	b.input("unread", false)
	b.elementwise(x)
	b.arrays(x)
	b.images()
	b.sequences(x)
	return b
}

func written(t *testing.T, build func(batch int) *builder) (model []byte, dynamic bool) {
	t.Helper()
	var file bytes.Buffer
	dynamic, err := Write(&file, Model{build(2).Graph, &build(3).Graph, valuesOf, progress, map[string]string{"classes": "é"}})
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), dynamic
}

func TestEveryOpRunsInONNXRuntime(t *testing.T) {
	python := testenv.Python(t, "onnxruntime")
	model, _ := written(t, allOps)
	got := onnxtest.Check(t, python, model, allOps(1).onCPU(t), allOps(5).onCPU(t))
	for name, want := range map[string]string{
		"x": "tensor(float) ['batch', 4, 8]", "ids": "tensor(int64) ['batch', 4]", "best": "tensor(int64) ['batch', 4]", "unread": "",
	} {
		if got.Ports[name] != want {
			t.Errorf("%s is %q, want %q", name, got.Ports[name], want)
		}
	}
	if got.Metadata["classes"] != "é" {
		t.Errorf("got the metadata %v", got.Metadata)
	}
}

func TestFusedOpsStayWhole(t *testing.T) {
	for kind, build := range map[string]func(b *builder, x *ir.Node) *ir.Node{
		"Softmax": func(b *builder, x *ir.Node) *ir.Node {
			return ir.Apply(ir.Attention{Heads: 2}, x, x, x, b.input("lengths", true))
		},
		"LogSoftmax": func(_ *builder, x *ir.Node) *ir.Node {
			return ir.Value(graph.Tensor(ir.ValueOf(x)).LogSoftmax(-1)).Node()
		},
		"LayerNormalization": func(_ *builder, x *ir.Node) *ir.Node { return ir.Apply(ir.Normalize{Center: true}, x) },
		"GRU": func(b *builder, x *ir.Node) *ir.Node {
			h := b.input("h", false, 2)
			return ir.Apply(ir.GRU{}, ir.Add.Of(ir.AB.Of(x, b.weight(8, 6)), b.weight(6)), b.weight(2, 6), b.weight(6), h)
		},
		"LSTM": func(b *builder, x *ir.Node) *ir.Node {
			h := b.input("h", false, 2)
			return ir.Apply(ir.LSTM{}, ir.Add.Of(ir.AB.Of(x, b.weight(8, 8)), b.weight(8)), b.weight(2, 8), h, h)
		},
	} {
		model, _ := written(t, func(batch int) *builder {
			b := newBuilder(batch)
			b.output(build(b, b.input("x", false, 4, 8)))
			return b
		})
		if has := func(kind string) bool { return bytes.Contains(model, message{}.text(nodeOp, kind)) }; !has(kind) || has("ReduceMax") {
			t.Errorf("%s is spelled out", kind)
		}
	}
}

func TestABatchThatShowsInTheFormulaIsFixed(t *testing.T) {
	mean := func(batch int) *builder {
		b := newBuilder(batch)
		x := b.input("x", false, 4)
		b.output(ir.Sub.Of(x, ir.Div.Of(x.ReduceTo(ir.Add, ir.Shape{1, 4}), b.g.Const(float64(batch)))))
		return b
	}
	pairs := func(batch int) *builder {
		b := newBuilder(batch)
		x := b.input("x", false, 4)
		b.output(ir.ABt.Of(x, x).Reshape(ir.Shape{batch * batch}))
		return b
	}
	for _, build := range []func(int) *builder{pairs, mean} {
		if _, dynamic := written(t, build); dynamic {
			t.Error("the batch is dynamic")
		}
	}
	model, _ := written(t, mean)
	got := onnxtest.Check(t, testenv.Python(t, "onnxruntime"), model, mean(2).onCPU(t))
	if want := "tensor(float) [2, 4]"; got.Ports["x"] != want {
		t.Errorf("x is %q, want %q", got.Ports["x"], want)
	}
}

func TestACountOfTheRowsLeavesTheBatchFree(t *testing.T) {
	numbered := func(batch int) *builder {
		b := newBuilder(batch)
		b.output(ir.Add.Of(b.input("x", false, 4), b.g.Add(ir.Iota{N: batch}).Reshape(ir.Shape{batch, 1})))
		return b
	}
	model, dynamic := written(t, numbered)
	if !dynamic {
		t.Fatal("the batch is fixed")
	}
	onnxtest.Check(t, testenv.Python(t, "onnxruntime"), model, numbered(7).onCPU(t))
}

func TestARefusalNamesTheLayer(t *testing.T) {
	for reason, build := range map[string]func(g *ir.Graph) *ir.Node{
		"it draws random numbers":     func(g *ir.Graph) *ir.Node { return g.Uniform(1, ir.Shape{2}) },
		"it reads the feature labels": func(g *ir.Graph) *ir.Node { return g.Add(ir.Input{Feature: "labels"}) },
		"ONNX has nothing like its op require_finite": func(g *ir.Graph) *ir.Node {
			return g.Add(ir.RequireFinite{}, g.Const(1))
		},
	} {
		b := newBuilder(2)
		b.g.Owner = "sequential_0/odd_1"
		y := build(b.g)
		b.g.Owner = "sequential_0/dense_2"
		b.output(ir.Neg.Of(y))
		_, err := Write(io.Discard, Model{Graph: b.Graph})
		if want := "cannot write sequential_0/odd_1 as ONNX: " + reason; err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
