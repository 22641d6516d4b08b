//go:build gpu

package gpu

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime"
)

func TestExperiments(t *testing.T) {
	provideText(t)
	for _, name := range []string{"lenet5", "ptb_small", "gpt_tiny", "llama_tiny"} {
		t.Run(name, func(t *testing.T) {
			onCPU, onGPU := newRun(t, name).train(t, cpu), newRun(t, name).train(t, cuda)
			t.Run("follows the CPU", func(t *testing.T) { onGPU.mustFollow(t, onCPU) })
			t.Run("resumes from either device", func(t *testing.T) {
				newRun(t, name).trainUntil(t, cpu, 7).trainUntil(t, cuda, 13).train(t, cpu).mustFollow(t, onCPU)
			})
			t.Run("resumes to the same bits", func(t *testing.T) {
				tinyrun.Same(t, onGPU.dir, newRun(t, name).trainUntil(t, cuda, 7).train(t, cuda).dir)
			})
			if name == "lenet5" {
				return
			}
			t.Run("generates", func(t *testing.T) {
				if got, want := onGPU.generate(t, cuda), onGPU.generate(t, cpu); got != want || want == "" {
					t.Errorf("got %q, and %q on the CPU", got, want)
				}
			})
		})
	}
}

func TestFeatures(t *testing.T) {
	provideText(t)
	for _, feature := range []string{"learners", "tasks", "distillation", "quantized_lstm", "declared"} {
		t.Run(feature, func(t *testing.T) {
			name := "features " + feature
			newRun(t, name).trainUntil(t, cuda, 7).train(t, cuda).mustFollow(t, newRun(t, name).train(t, cpu))
		})
	}
}

func TestTheDecoderJobWritesTheTextsOfTheCPU(t *testing.T) {
	provideText(t)
	texts := func(device string) string {
		r := newRun(t, "translator").train(t, device)
		content, err := os.ReadFile(filepath.Join(r.dir, "decoded", "train_again-00000020.txt"))
		must(t, err)
		return string(content)
	}
	if got, want := texts(cuda), texts(cpu); got != want || strings.TrimSpace(want) == "" {
		t.Errorf("got %q, and %q on the CPU", got, want)
	}
}

// generate draws more tokens than a model's context holds.
func (r run) generate(t *testing.T, device string) string {
	t.Helper()
	var text strings.Builder
	opts := runtime.GenerateOptions{RunOptions: r.on(device), Prompt: "a cat", MaxTokens: 12, Temperature: 1}
	must(t, r.Generate(t.Context(), opts, func(piece string) error {
		text.WriteString(piece)
		return nil
	}))
	return text.String()
}

// With summaries this rare, the GPU has many steps in hand when they are read.
func TestRunningAhead(t *testing.T) {
	provideText(t)
	rare := []string{"train.summary_interval_steps=20", "eval.interval_steps=20"}
	newRun(t, "ptb_small", rare...).train(t, cuda).mustFollow(t, newRun(t, "ptb_small", rare...).train(t, cpu))
}

func TestANonFiniteStepChangesNothing(t *testing.T) {
	// Step 8 throws the weights so far that step 9 overflows. The GPU has been
	// given later steps by the time that this is known.
	const lastGood = 8
	sets := []string{
		"train.learner.lr_schedule=PiecewiseConstantSchedule(boundaries = [7], values = [1, 1e30])",
		"train.summary_interval_steps=6", "eval.interval_steps=20",
	}
	diverged := newRun(t, "lenet5", sets...)
	_, err := diverged.Train(t.Context(), runtime.TrainOptions{RunOptions: diverged.on(cuda)})
	stopped, ok := errors.AsType[*runtime.StoppedError](err)
	if !ok || stopped.Step != lastGood || !strings.Contains(err.Error(), "step 9: the loss or a gradient is not finite") {
		t.Fatalf("got error %v, want a stop after step %d", err, lastGood)
	}
	tinyrun.Same(t, newRun(t, "lenet5", sets...).trainUntil(t, cuda, lastGood).dir, diverged.dir)
}

// The fault is in a gradient alone, and leaves every number plausible.
func TestAPlantedFaultShowsInTraining(t *testing.T) {
	source, err := os.ReadFile("../runtime/internal/device/cuda/kernel/cu/lstm.cu")
	must(t, err)
	testenv.Fault{
		In: string(source), Old: "c_grad * forget", New: "c_grad * output",
		Test: "TestRunningAhead", Want: "on the CPU",
	}.MustBeFound(t)
}
