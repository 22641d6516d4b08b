package onnx_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/experiments"
	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/serve/onnx/onnxtest"
)

func TestReferenceModelsRunInONNXRuntime(t *testing.T) {
	python := testenv.Python(t, "onnxruntime")
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/layers")))
	t.Chdir(dir)
	must(t, os.CopyFS(".", experiments.Files()))
	for _, model := range []struct {
		name           string
		length, tokens int // of a row, and in the vocabulary
		states         int
		inputs         string
	}{
		{"lenet5", 0, 0, 0, "tensor(float) ['batch', 28, 28, 1]"},
		{"ptb_small", 20, 10000, 4, "tensor(int64) ['batch', 20]"},
		{"sst2", 9, 10000, 0, "tensor(int64) ['batch', 9]"},
		{"image_layers", 0, 0, 0, "tensor(float) ['batch', 28, 28, 1]"},
		{"sequence_layers", 9, 10000, 0, "tensor(int64) ['batch', 9]"},
		{"gpt_tiny", 64, 65, 0, "tensor(int64) ['batch', 64]"},
	} {
		t.Run(model.name, func(t *testing.T) {
			p := brieflyTrained(t, model.name)
			var file bytes.Buffer
			must(t, p.ExportONNX(&file, model.length))

			var cases []onnxtest.Case
			for _, batch := range []int{1, 4} {
				cases = append(cases, caseOf(t, p, randomInputs(p, batch, model.length, model.tokens)))
			}
			// A second call goes on from the states that the first left.
			next, states := randomInputs(p, 1, model.length, model.tokens), 0
			for name, state := range cases[0].Want {
				if path, ok := strings.CutPrefix(name, "final/"); ok {
					next["initial/"+path] = runtime.Tensor(state)
					states++
				}
			}
			if states > 0 {
				cases = append(cases, caseOf(t, p, next))
			}
			got := onnxtest.Check(t, python, file.Bytes(), cases...)
			if diff := cmp.Diff(model.inputs, got.Ports["inputs"]); diff != "" || states != model.states {
				t.Errorf("got %d states, want %d; inputs (-want +got):\n%s", states, model.states, diff)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func brieflyTrained(t *testing.T, name string) *runtime.Predictor {
	t.Helper()
	e, err := runtime.Open(name+".star", runtime.Options{Sets: []string{"train.max_epochs=None", "train.max_steps=2", "eval.samples_per_summary=4"}})
	must(t, err)
	run := runtime.RunOptions{Logdir: name, Device: runtime.DeviceCPU}
	_, err = e.Train(t.Context(), runtime.TrainOptions{RunOptions: run})
	if err != nil && strings.Contains(err.Error(), "$LINGO_DATA") {
		testenv.Missing(t, "%v", err)
	}
	must(t, err)
	p, err := e.Predictor(runtime.PredictorOptions{RunOptions: run})
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

// randomInputs fills each of p's inputs. Rows of text after the first are ever shorter.
func randomInputs(p *runtime.Predictor, batch, length, tokens int) map[string]runtime.Tensor {
	random := rand.New(rand.NewPCG(uint64(batch), 0))
	inputs := map[string]runtime.Tensor{}
	for _, port := range p.Inputs() {
		shape := slices.Clone(port.Shape)
		shape[0] = batch
		if port.IDs && len(shape) == 2 {
			shape[1] = length
		}
		data := make([]float32, ir.Shape(shape).Size())
		for i := range data {
			switch {
			case strings.HasSuffix(port.Name, "lengths"):
				data[i] = float32(length - i)
			case port.IDs:
				data[i] = float32(random.IntN(tokens))
			default:
				data[i] = random.Float32()
			}
		}
		inputs[port.Name] = runtime.Tensor{Shape: shape, Data: data}
	}
	return inputs
}

func caseOf(t *testing.T, p *runtime.Predictor, inputs map[string]runtime.Tensor) onnxtest.Case {
	t.Helper()
	outputs, err := p.Run(inputs)
	must(t, err)
	convert := func(tensors map[string]runtime.Tensor) map[string]onnxtest.Tensor {
		all := map[string]onnxtest.Tensor{}
		for name, tensor := range tensors {
			all[name] = onnxtest.Tensor{Shape: tensor.Shape, Data: slices.Clone(tensor.Data)}
		}
		return all
	}
	return onnxtest.Case{Inputs: convert(inputs), Want: convert(outputs)}
}
