package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/internal/testenv"
)

const twinSteps = 10

// fixtures say how lingo and a twin come to make the same batches.
var fixtures = map[string]struct {
	batches int // in an epoch
	sets    []string
}{
	"lenet5":    {batches: 1},             // which makes shuffling harmless
	"ptb_small": {batches: twinSteps / 2}, // so that an epoch ends, and resets the state
	"gpt_tiny":  {batches: twinSteps, sets: []string{"input.train.random_windows=False"}},
}

// Timings compare only if both sides do the same work.
func TestTwinsGiveTheSameLosses(t *testing.T) {
	python := testenv.Python(t, "torch", "safetensors.torch")
	shared := trainBench{python: python, device: cpu, threads: 1, steps: twinSteps, interval: 1}
	must(t, shared.open(t.Context()))
	t.Cleanup(func() { must(t, shared.close()) })
	for model := range strings.SplitSeq(models, ",") {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			b := shared
			b.data = t.TempDir()
			sets, err := synthesize(b.data, model, fixtures[model].batches)
			must(t, err)
			sets = append(sets, fixtures[model].sets...)
			untrained, _, err := b.train(t.Context(), model, 1, append(sets, "train.learning_rate=0")...)
			must(t, err)
			got, err := b.runLingo(t.Context(), model, sets...)
			must(t, err)
			want, err := b.runTwin(t.Context(), model, "--in-order", "--weights", filepath.Join(untrained, "checkpoints", "step-00000001.safetensors"))
			must(t, err)

			t.Logf("\nPyTorch %.6f\nlingo   %.6f", want.losses, got.losses)
			if diff := cmp.Diff(want.losses, got.losses, cmpopts.EquateApprox(0, 1e-4)); diff != "" {
				t.Errorf("losses (-PyTorch +lingo):\n%s", diff)
			}
			if want.losses[0]-want.lastLoss() < 0.05 {
				t.Error("the loss hardly fell, so it says little about the updates")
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
