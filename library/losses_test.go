package library_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime"
)

func TestLossesFollowPyTorchForTenSteps(t *testing.T) {
	python, folder := testenv.Python(t, "torch", "sklearn"), t.TempDir()
	twin := func(command string) {
		if out, err := exec.CommandContext(t.Context(), python, "testdata/torch/losses.py", command, folder).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	twin("write")
	for name := range strings.FieldsSeq("smoothed weighted soft binary binary_weighted pixels dice dice_sigmoid void void_sum sigmoid_sum squared huber") {
		e := must[*runtime.Experiment](t)(runtime.Open("testdata/torch/losses.star", runtime.Options{Args: []string{"name=" + name, "folder=" + filepath.ToSlash(folder)}}))
		if _, err := e.Train(t.Context(), runtime.TrainOptions{RunOptions: runtime.RunOptions{Logdir: filepath.Join(folder, name), Device: runtime.DeviceCPU}}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	twin("compare")
}
