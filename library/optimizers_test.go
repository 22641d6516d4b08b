package library_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime"
)

func TestOptimizersFollowPyTorchForTenSteps(t *testing.T) {
	python, runs := testenv.Python(t, "torch"), t.TempDir()
	for _, name := range []string{"muon", "muon_varied", "lion", "adamw_groups", "lion_groups", "momentum_groups"} {
		e := must[*runtime.Experiment](t)(runtime.Open("testdata/torch/optimizers.star", runtime.Options{Args: []string{"name=" + name}}))
		if _, err := e.Train(t.Context(), runtime.TrainOptions{RunOptions: runtime.RunOptions{Logdir: filepath.Join(runs, name), Device: runtime.DeviceCPU}}); err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.CommandContext(t.Context(), python, "testdata/torch/optimizers.py", runs).CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
}
