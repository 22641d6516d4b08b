// Package examples tests the programs in its folders as their users would have
// them: in modules of their own.
package examples

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const lingo = "github.com/lingo/lingo"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns what a command prints. Go may fetch nothing.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), "GOPROXY=off", "GOWORK=off", "CUDA_VISIBLE_DEVICES=")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// buildOutside builds a copy of an example as another module, to which Go denies
// lingo's internal packages. That module requires what lingo does, and this checkout.
func buildOutside(t *testing.T, example string) (dir, program string) {
	t.Helper()
	root, err := filepath.Abs("..")
	must(t, err)
	dir = t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(example)))
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	run(t, dir, "go", "mod", "edit", "-module=example.com/"+example, "-require="+lingo+"@v0.0.0", fmt.Sprintf("-replace=%s=%s", lingo, root))
	program = filepath.Join(dir, example+".exe")
	run(t, dir, "go", "build", "-buildvcs=false", "-o", program)
	return dir, program
}

func TestCustom(t *testing.T) {
	dir, custom := buildOutside(t, "custom")

	var result struct {
		Loss    float64 `json:"loss"`
		Error   float64 `json:"absolute_error"`
		Samples int     `json:"num_samples"`
	}
	must(t, json.Unmarshal([]byte(run(t, dir, custom, "train", "wave.star", "--format", "json")), &result))
	// Predicting zeros has a loss of 0.5.
	if result.Loss > 0.05 || result.Error == 0 || result.Samples != 100 {
		t.Errorf("got %+v, want a loss below 0.05 and an absolute error, on 100 samples", result)
	}

	for command, want := range map[string]string{
		"eval wave.star":              "absolute_error",
		"describe wave.star":          "Snake",
		"docs Snake":                  "Where a starts.",
		"docs Wave":                   "Points in a batch.",
		"docs Regression":             "mean squared error",
		"check --gradients wave.star": "layers[1]",
		"probe wave.star":             "trace",
	} {
		if got := run(t, dir, custom, strings.Fields(command)...); !strings.Contains(got, want) {
			t.Errorf("%s printed no %q:\n%s", command, want, got)
		}
	}
}

func TestGuideQuotesTheLayer(t *testing.T) {
	guide, err := os.ReadFile("../docs/layers-in-go.md")
	must(t, err)
	source, err := os.ReadFile("custom/snake.go")
	must(t, err)
	if _, declarations, _ := strings.Cut(string(source), ")\n\n"); !strings.Contains(string(guide), declarations) {
		t.Errorf("the guide lacks:\n%s", declarations)
	}
}
