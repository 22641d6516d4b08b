package published

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/packer"
	"github.com/lingo/lingo/runtime/internal/store/safetensors"
	"github.com/lingo/lingo/runtime/task"
)

// weightsOf returns those of a file with one tensor, by one rule.
func weightsOf(t *testing.T, dtype safetensors.DType, rule task.WeightRule) *Weights {
	t.Helper()
	entry, values := safetensors.Entry{Name: "t", DType: dtype, Shape: rule.Shape}, make([]float32, ir.Shape(rule.Shape).Size())
	for i := range values {
		values[i] = float32(math.Sin(float64(i)))
	}
	var file bytes.Buffer
	if err := safetensors.Write(&file, []safetensors.Entry{entry}, func(int) ([]float32, error) { return values, nil }); err != nil {
		t.Fatal(err)
	}
	header, err := safetensors.ReadHeader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	entries, err := header.Entries()
	if err != nil {
		t.Fatal(err)
	}
	from := source{files: &Files{tensors: map[string]stored{"t": {entries[0], header}}}, stored: map[string]string{"t": "t"}}
	w := &Weights{origins: map[string]origin{}}
	for part, name := range rule.Variables {
		w.origins[name] = origin{Tensor{Name: "t", Variables: rule.Variables, Rule: &rule}, part, from}
	}
	return w
}

func TestAStreamPacksToTheWordsOfTheWholeMatrix(t *testing.T) {
	for _, rule := range []task.WeightRule{
		{Shape: []int{70, 37}, Variables: []string{"a"}},
		{Shape: []int{70, 38}, Variables: []string{"a"}, Axes: []int{1, 0}},
		{Shape: []int{70, 75}, Variables: []string{"a", "b", "c"}, Sizes: []int{33, 40, 2}},
		{Shape: []int{75, 70}, Variables: []string{"a", "b", "c"}, Axes: []int{1, 0}},
	} {
		for _, dtype := range []safetensors.DType{safetensors.Float32, safetensors.BFloat16} {
			w := weightsOf(t, dtype, rule)
			for part, name := range rule.Variables {
				shape := ir.Shape(rule.VariableShape(part))
				whole := make([]float32, shape.Size())
				stream, ok := w.Stream(name)
				if err := w.Read(name, whole); err != nil || !ok {
					t.Fatal(err, ok)
				}
				for _, transposed := range []bool{false, true} {
					p := ir.PackingOf(shape, ir.PackedFloat32, transposed)
					p.Standardized = part == 0
					got, want := make([]float32, p.Words()), make([]float32, p.Words())
					err := packer.Pack([]packer.Task{{Packing: p, Source: stream, Words: got}, {Packing: p, Source: packer.InMemory(whole, shape[1]), Words: want}}, 2)
					if err != nil || !slices.Equal(got, want) {
						t.Errorf("%s of %v in %s, as %+v: other words, and the error %v", name, rule.Shape, dtype, p, err)
					}
				}
			}
		}
	}
}
