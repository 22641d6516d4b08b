package main

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/internal/testenv"
)

const twinSteps = 10

// fixtures say how lingo and a twin come to make the same batches, and shrink the slow models.
var fixtures = map[string]struct {
	batches               int // in an epoch
	args, sets, twinFlags []string
	synthesize            synthesizer
	published             string // the model that it starts from, if any
}{
	"lenet5":     {batches: 1},                                             // which makes shuffling harmless
	"ptb_small":  {batches: twinSteps / 2, twinFlags: []string{"--graph"}}, // so that an epoch ends, and resets the state
	"gpt_tiny":   {batches: twinSteps, twinFlags: []string{"--graph"}, sets: []string{"input.train.random_windows=False"}},
	"llama_tiny": {batches: twinSteps, sets: []string{"input.train.random_windows=False"}},
	"ptb_gru": {
		batches: twinSteps / 2, twinFlags: []string{"--arg", "units=13"},
		sets: []string{"embedding.dim=13", "layers[0].units=13", "layers[1].units=13"},
	},
	"ptb_medium": {
		batches: twinSteps / 2, twinFlags: []string{"--arg", "units=13"},
		sets: []string{"embedding.dim=13", "layers[1].units=13", "layers[3].units=13", "layers[0].rate=0", "layers[2].rate=0", "layers[4].rate=0"},
	},
	"gpt_wide": {
		batches: twinSteps, args: []string{"dim=384", "depth=1", "context=8"},
		sets: []string{"input.train.random_windows=False"}, synthesize: syntheticCharacters(8),
	},
	// On these two, PyTorch in float32 drifts from itself in float64 by more than the tolerance.
	"resnet": {batches: 1, args: []string{"width=8", "blocks=1"}, twinFlags: []string{"--float64"}},
	"mobilenet": {
		batches: 1, args: []string{"width=4", "stages=2"}, twinFlags: []string{"--float64"},
		sets: []string{"input.train.shape=[16, 16, 3]"}, synthesize: syntheticImages("mobilenet", 32, 16, 16, 3),
	},
	"unet": {
		batches: 1, args: []string{"width=4"},
		sets: []string{"input.train.shape=[16, 16, 3]"}, synthesize: syntheticImages("unet", 8, 16, 16, 3),
	},
	"mlp":          {batches: 1},
	"gpt2":         {batches: 1, args: tinyGPT2, sets: wideStorage, synthesize: syntheticTokens(2*8, 131), twinFlags: []string{"--graph"}},
	"gpt2_adapted": {batches: 1, args: []string{"dim=128", "depth=2", "heads=2", "batch_size=2", "context=8", "vocab_size=131", "rank=8"}, sets: wideStorage, synthesize: syntheticTokens(2*8, 131)},
	"distilbert_tuned": {
		batches: 1, args: []string{"depth=1", "batch_size=2", "dropout_percent=0"},
		synthesize: syntheticSentences(2), published: "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
	},
	"gpt2_lora": {
		batches: twinSteps, args: []string{"depth=1", "batch_size=1", "dropout_percent=0", "attention=0"},
		synthesize: repeatedLine, published: "openai-community/gpt2",
	},
}

// repeatedLine makes equal windows of 64 of GPT-2's tokens, so that the loss changes only by learning.
func repeatedLine(batches int, _ *rand.Rand) dataSet {
	const eightTokens = "the same line comes again and again\n"
	return dataSet{files: map[string][]byte{"tinyshakespeare/input.txt": bytes.Repeat([]byte(eightTokens), 8*batches+1)}}
}

// Timings compare only if both sides do the same work.
func TestTwinsGiveTheSameLosses(t *testing.T) {
	python := testenv.Python(t, "torch", "safetensors.torch")
	b := trainBench{device: cpu, threads: 1, pace: pace{steps: twinSteps, interval: 1}}
	must(t, b.open(t.Context()))
	t.Cleanup(func() { must(t, b.close()) })
	for _, m := range slices.Concat(models, gpuModels[:2]) {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			fixture := fixtures[m.name]
			if fixture.published != "" {
				testenv.Published(t, fixture.published)
				testenv.Python(t, "transformers", "peft")
			}
			if m.args = fixture.args; fixture.synthesize != nil {
				m.synthesize = fixture.synthesize
			}
			m, err := m.with(fixture.sets...).withMadeUpData(t.TempDir(), fixture.batches)
			must(t, err)
			cmd, untrained, err := b.trainCommand(t.Context(), m.with("train.learning_rate=0"), pace{steps: 1, interval: 1})
			must(t, err)
			_, err = output(cmd)
			must(t, err)
			got, _, err := b.runLingo(t.Context(), m)
			must(t, err)
			weights := filepath.Join(untrained, "checkpoints", "step-00000001.safetensors")
			twin, err := b.startTwin(t.Context(), python, m, append(fixture.twinFlags, "--in-order", "--weights", weights)...)
			must(t, err)
			want, err := twin.round()
			_, stopErr := twin.stop()
			must(t, errors.Join(stopErr, err))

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

func TestStarlarkCopiesGiveTheSameLosses(t *testing.T) {
	b := trainBench{device: cpu, threads: 1, pace: pace{steps: twinSteps, interval: 1}}
	must(t, b.open(t.Context()))
	t.Cleanup(func() { must(t, b.close()) })
	for _, m := range models {
		if m.inStarlark == "" {
			continue
		}
		m, err := m.withMadeUpData(t.TempDir(), twinSteps)
		must(t, err)
		want, _, err := b.runLingo(t.Context(), m)
		must(t, err)
		got, _, err := b.runLingo(t.Context(), m.rewritten())
		must(t, err)
		if diff := cmp.Diff(want.losses, got.losses); diff != "" {
			t.Errorf("losses of %s (-built in +Starlark):\n%s", m.name, diff)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
