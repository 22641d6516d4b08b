package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/task"
)

type tensors = []graph.Tensor

// computed runs the graph of outputs once, from its variables' first values.
func computed(t *testing.T, batch []input.Feature, outputs ...graph.Tensor) (values []Tensor) {
	t.Helper()
	var roots []*ir.Node
	for _, x := range outputs {
		roots = append(roots, ir.Value(x).Node())
	}
	session := device.NewSession(fastest(1))
	defer session.Close()
	program, err := session.Load(plan.Compile(roots[0].Graph(), roots))
	if err != nil {
		t.Fatal(err)
	}
	results, err := program.Run(ir.Progress{}, func(name string) []float32 {
		return batch[slices.IndexFunc(batch, func(f input.Feature) bool { return f.Name == name })].Data
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range results {
		values = append(values, Tensor{Shape: outputs[i].Shape(), Data: slices.Clone(r.Buffer.Read())})
	}
	return values
}

func elements(values []Tensor) (all []float32) {
	for _, v := range values {
		all = append(all, v.Data...)
	}
	return all
}

// objective returns what a task's training minimises on a batch, and the variables that it trains.
func objective(tk task.Task, batch []input.Feature) (loss graph.Tensor, variables tensors) {
	s := newStep(multitask.Member{Task: tk}, training, batch)
	s.graph = &ir.Graph{}
	tk.TaskBase().Within(graph.Root(s.graph, true), "", func(root *graph.Scope) {
		inputs, settings := s.batch(), root.Settings()
		settings.Sequence = s.sequence(inputs)
		root.Within("", settings, func(scope *graph.Scope) {
			m := tk.Forward(scope, inputs).Loss
			loss = m.Sum.Div(m.Weight)
		})
	})
	for _, n := range s.graph.Nodes {
		if v, ok := n.Op.(*ir.Variable); ok && v.Trainable {
			variables = append(variables, graph.Tensor(ir.ValueOf(n)))
		}
	}
	return loss, variables
}

func TestHessianVectorProductsAgreeWithPyTorch(t *testing.T) {
	python := testenv.Python(t, "torch")
	const lively = "params_init=GaussianInit(scale = 0.4)"
	models := map[string]task.Task{
		"convolutional": classifier(t, `Conv2D(filters = 4, kernel = 3), BatchNorm(activation = "relu"), MaxPool(size = 3, stride = 2),
			Conv2D(filters = 3, kernel = 3, activation = "tanh"), AvgPool(size = 2, stride = 1), Flatten()`, lively),
		"lstm": languageModel(t, `LSTM(units = 7), LSTM(units = 5)`, lively),
		"transformer": languageModel(t, `PositionEmbedding(max_len = 8), Residual(layers = [LayerNorm(), SelfAttention(heads = 3, causal = True)]),
			Residual(layers = [RMSNorm(), SelfAttention(heads = 2, causal = True, rotary = True)]),
			Residual(layers = [Dense(units = 9, activation = "gelu"), Dense(units = 12)])`, lively),
	}
	type request struct {
		Model               string
		Batch               []input.Feature
		Variables, Tangents []Tensor
	}
	var requests []request
	var got []map[string][]float32
	for name, tk := range models {
		batch := randomBatch(tk, 3, 1).Features
		if name != "convolutional" {
			batch = paddedText(tk)
		}
		loss, variables := objective(tk, batch)
		var tangents tensors
		for i, v := range variables {
			tangents = append(tangents, v.Iota(v.Size()).Times(1.7).Plus(float64(i)).Sin().Reshape(v.Shape()...))
		}
		requests = append(requests, request{name, batch, computed(t, batch, variables...), computed(t, batch, tangents...)})
		got = append(got, map[string][]float32{
			"forward over reverse": elements(computed(t, batch, graph.HVP(loss, variables, tangents)...)),
			"reverse over reverse": elements(computed(t, batch, graph.VJP(graph.Gradients(loss, variables...), tangents, variables)...)),
			"reverse over forward": elements(computed(t, batch, graph.Gradients(graph.JVP(tensors{loss}, variables, tangents)[0], variables...)...)),
		})
	}

	var want [][]float32
	askPyTorch(t, python, "testdata/hvp.py", requests, &want)
	for i, r := range requests {
		largest := float64(max(slices.Max(want[i]), -slices.Min(want[i])))
		for nesting, product := range got[i] {
			if diff := cmp.Diff(want[i], product, cmpopts.EquateApprox(0, 2e-5*largest)); diff != "" || largest < 0.1 {
				t.Errorf("%s, %s, whose largest element is %g (-PyTorch +lingo):\n%s", r.Model, nesting, largest, diff)
			}
		}
	}
}

// paddedText returns three rows of unequal lengths.
func paddedText(tk task.Task) []input.Feature {
	batch := textBatch(tk, someTokens[:9], 0).Features
	for _, f := range batch {
		switch f.Name {
		case input.Lengths:
			copy(f.Data, []float32{8, 5, 2})
		case input.Inputs:
			copy(f.Data[8:], someTokens)
		case input.Labels:
			copy(f.Data[7:], someTokens[1:])
		}
	}
	return batch
}

func askPyTorch[Request, Reply any](t *testing.T, python, script string, request Request, reply *Reply) {
	t.Helper()
	text, err := json.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	twin := exec.CommandContext(t.Context(), python, script)
	twin.Stdin, twin.Stderr = bytes.NewReader(text), os.Stderr
	if text, err = twin.Output(); err == nil {
		err = json.Unmarshal(text, reply)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestDerivativesWithRespectToAnyTensor(t *testing.T) {
	jvp := func(y, x, tangent graph.Tensor) graph.Tensor {
		return graph.JVP(tensors{y}, tensors{x}, tensors{tangent})[0]
	}
	for name, c := range map[string]struct {
		of   func(x graph.Tensor) tensors // at 3
		want []float32
	}{
		"one that another leads to": {func(x graph.Tensor) tensors {
			square := x.Mul(x)
			cube := square.Mul(x)
			both := graph.JVP(tensors{cube}, tensors{x, square}, tensors{x.Const(1), x.Const(10)})
			return slices.Concat(graph.Gradients(cube, x, square, cube), graph.Gradients(cube, square), both)
		}, []float32{27, 3, 1, 3, 57}},
		"one use among others": {func(x graph.Tensor) tensors {
			own := x.Identity()
			return append(graph.Gradients(own.Mul(x), own), jvp(own.Mul(x), own, x))
		}, []float32{3, 9}},
		"unconnected": {func(x graph.Tensor) tensors {
			other := x.Iota(2)
			return append(graph.Gradients(x, other), jvp(other, x, x), jvp(x.StopGradient(), x, x))
		}, []float32{0, 0, 0, 0, 0}},
		"nested without confusion": {func(x graph.Tensor) tensors { // d/dx (x · d/dy (x + y) at y = x)
			y := x.Identity()
			return tensors{jvp(x.Mul(jvp(x.Add(y), y, x.Const(1))), x, x.Const(1))}
		}, []float32{1}},
		"a cotangent that varies": {func(x graph.Tensor) tensors {
			product := graph.VJP(tensors{x.Mul(x)}, tensors{x}, tensors{x})
			return append(product, graph.Gradients(product[0], x)...)
		}, []float32{18, 12}},
		"a cotangent that is a concatenation": {func(x graph.Tensor) tensors {
			v := x.Iota(2)
			u := graph.Concat(0, x.Reshape(1), x.Reshape(1))
			return graph.Gradients(graph.VJP(tensors{v, v.Slice(0, 0, 1)}, tensors{u, x.Reshape(1)}, tensors{v})[0].Sum(), u)
		}, []float32{1, 1}},
		"a transpose in a product": {func(x graph.Tensor) tensors {
			w := x.Iota(4).Reshape(2, 2).Transpose()
			return graph.Gradients(x.Iota(2).Mul(x).MatMul(w).Sum(), w)
		}, []float32{0, 0, 3, 3}},
		"a gradient penalty": {func(x graph.Tensor) tensors { // (d/dx tanh(wx))², at w = 1/3
			w, in := x.Const(1).Div(x), x.Identity()
			return graph.Gradients(graph.Gradients(w.Mul(in).Tanh(), in)[0].SumSquares(), w)
		}, []float32{float32(2.0 / 3 / math.Pow(math.Cosh(1), 4) * (1 - 2*math.Tanh(1)))}},
	} {
		got := elements(computed(t, nil, c.of(graph.Root(&ir.Graph{}, true).State("x", 3))...))
		if diff := cmp.Diff(c.want, got, cmpopts.EquateApprox(1e-5, 0)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestDerivativesThatDoNotFit(t *testing.T) {
	x := graph.Root(&ir.Graph{}, true).Bias("x", 2)
	y, one := tensors{x.Exp()}, x.Const(1)
	for want, build := range map[string]func(){
		"primals 0 and 1 are the same tensor":             func() { graph.JVP(y, tensors{x, x}, tensors{x, x}) },
		"a tangent of shape [] for a tensor of shape [2]": func() { graph.JVP(y, tensors{x}, tensors{one}) },
		"got 0 tangents for 1 tensors":                    func() { graph.JVP(y, tensors{x}, nil) },
		"a cotangent of shape []":                         func() { graph.VJP(y, tensors{one}, tensors{x}) },
		"sum it to a scalar first":                        func() { graph.Gradients(y[0], x) },
		"never set":                                       func() { graph.Gradients(one, graph.Tensor{}) },
	} {
		if got := fmt.Sprint(ir.Catch(build)); !strings.Contains(got, want) {
			t.Errorf("got error %s, want %q", got, want)
		}
	}
}
