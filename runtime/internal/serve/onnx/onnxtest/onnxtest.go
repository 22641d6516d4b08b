// Package onnxtest holds a model to what ONNX Runtime makes of it.
package onnxtest

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

//go:embed run.py
var script string

// tolerance is absolute.
const tolerance = 1e-4

// A Tensor is an input or an output. Ids are converted as the model asks.
type Tensor struct {
	Shape []int
	Data  []float32
}

// A Case is inputs, and all the outputs that they must give, by name.
type Case struct{ Inputs, Want map[string]Tensor }

// A Description is what ONNX Runtime says of a model.
type Description struct {
	Ports    map[string]string // such as "tensor(int64) ['batch', 20]"
	Metadata map[string]string
}

// Check runs the cases with a Python that has onnxruntime.
func Check(t *testing.T, python string, model []byte, cases ...Case) Description {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := os.WriteFile(path, model, 0o600); err != nil {
		t.Fatal(err)
	}
	feeds := []map[string]Tensor{}
	for _, c := range cases {
		feeds = append(feeds, c.Inputs)
	}
	request, err := json.Marshal(feeds)
	if err != nil {
		t.Fatal(err)
	}
	var warnings strings.Builder
	cmd := exec.CommandContext(t.Context(), python, "-c", script, path)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), &warnings
	reply, err := cmd.Output()
	if err != nil {
		t.Fatalf("ONNX Runtime: %v\n%s", err, &warnings)
	}
	var report struct {
		Description
		Outputs []map[string]Tensor
	}
	if err := json.Unmarshal(reply, &report); err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		if got := len(report.Outputs[i]); got != len(c.Want) {
			t.Errorf("case %d: got %d outputs, want %d", i, got, len(c.Want))
		}
		worst := 0.0
		for name, want := range c.Want {
			worst = max(worst, compare(t, name, report.Outputs[i][name], want))
		}
		t.Logf("case %d: the largest difference is %.1e", i, worst)
	}
	return report.Description
}

func compare(t *testing.T, name string, got, want Tensor) (worst float64) {
	t.Helper()
	if !slices.Equal(got.Shape, want.Shape) || len(got.Data) != len(want.Data) {
		t.Errorf("%s: got shape %v, want %v", name, got.Shape, want.Shape)
		return 0
	}
	for i, v := range want.Data {
		worst = max(worst, math.Abs(float64(got.Data[i]-v)))
	}
	if worst > tolerance || math.IsNaN(worst) {
		t.Errorf("%s of shape %v is off by %g", name, want.Shape, worst)
	}
	return worst
}
