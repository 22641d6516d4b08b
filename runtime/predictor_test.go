package runtime

import (
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

func predictorAt(t *testing.T, path string) *Predictor {
	t.Helper()
	e, err := OpenTrained(path, Options{})
	must(t, err)
	p, err := e.Predictor(PredictorOptions{RunOptions: RunOptions{Device: DeviceCPU}})
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

// The files in testdata/bundles must keep working as they are: never write them anew.
func TestPredictionsGiveTheLossOfEvaluation(t *testing.T) {
	const run, want = "../testdata/runs/v1", 1.31418 // see TestStoredRuns
	labels, err := os.ReadFile(run + "/data/test-labels.idx")
	must(t, err)
	labels = labels[8:]
	for _, path := range []string{run, "../testdata/bundles/v1.lingo"} {
		loss, n := 0.0, 0
		must(t, predictorAt(t, path).Predict(t.Context(), run+"/data/test-images.idx", func(p Prediction) error {
			loss, n = loss-math.Log(float64(p.Probabilities[labels[n]])), n+1
			return nil
		}))
		if loss /= float64(n); n != len(labels) || !(math.Abs(loss-want) < 1e-4) {
			t.Errorf("%s: got %d predictions with a loss of %v, want %d with %v", path, n, loss, len(labels), want)
		}
	}
}

func TestAStoredBundleGeneratesLikeItsRun(t *testing.T) {
	generate := func(path string) string {
		e, err := OpenTrained(path, Options{})
		must(t, err)
		var text strings.Builder
		must(t, e.Generate(t.Context(), GenerateOptions{MaxTokens: 20, Temperature: 1}, func(piece string) error {
			_, err := text.WriteString(piece)
			return err
		}))
		return text.String()
	}
	if got, want := generate("../testdata/bundles/v1-text.lingo"), generate("../testdata/runs/v1-text"); got != want || got == "" {
		t.Errorf("got %q, want %q", got, want)
	}
}

func enterLanguageModel(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("a.txt", bytes.Repeat([]byte("one two three\n"), 20), 0o600))
	must(t, os.WriteFile("a.star", []byte(`experiment = LanguageModel(
    input = {split: TextStream(file_pattern = "a.txt", tokenizer = CharTokenizer(), batch_size = 2, seq_len = 4) for split in ["train", "valid"]},
    embedding = Embedding(dim = 4),
    layers = [LSTM(units = 8), Dropout(rate = 0.5)],
    train = Train(max_steps = 10, learning_rate = 0.05, optimizer = Adam(), ema_decay = 0.5),
)`), 0o600))
}

func TestRecurrentStateJoinsTwoCalls(t *testing.T) {
	enterLanguageModel(t)
	train(t, open(t, "a.star"), "run")
	var file bytes.Buffer
	must(t, predictorAt(t, "run").Export(&file))
	path := filepath.Join(t.TempDir(), "model")
	must(t, os.WriteFile(path, file.Bytes(), 0o600))
	p := predictorAt(t, path)
	exported, err := model.OpenTrained(path, Options{})
	must(t, err)
	defer exported.Bundle.Weights.Close()
	for _, name := range exported.Bundle.Weights.Names() {
		if !strings.HasSuffix(name, "/ema") {
			t.Errorf("the bundle has %s, want only the averaged weights", name)
		}
	}

	row := func(ids ...float32) Tensor { return Tensor{Shape: []int{1, len(ids)}, Data: ids} }
	whole, err := p.Run(map[string]Tensor{"inputs": row(1, 2, 3, 4, 5, 6)})
	must(t, err)
	first, err := p.Run(map[string]Tensor{"inputs": row(1, 2)})
	must(t, err)
	second, err := p.Run(map[string]Tensor{
		"inputs": row(3, 4, 5, 6), "initial/lstm_0/h": first["final/lstm_0/h"], "initial/lstm_0/c": first["final/lstm_0/c"],
	})
	must(t, err)
	got, want := slices.Concat(first["prediction"].Data, second["prediction"].Data), whole["prediction"].Data
	if len(got) == 0 || !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
		t.Errorf("got %v in two calls, but %v in one", got, want)
	}

	for want, inputs := range map[string]map[string]Tensor{
		`want "inputs"`:        {"inputs": {Shape: []int{1, 2}, Data: []float32{1}}},
		"want a whole number":  {"inputs": row(1000)},
		`has no input "state"`: {"inputs": row(1), "state": row(1)},
		"want shape":           {"inputs": row(1), "initial/lstm_0/h": row(1)},
	} {
		if _, err := p.Run(inputs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAClosedPredictorSaysSo(t *testing.T) {
	const run = "../testdata/runs/v1"
	p := predictorAt(t, run)
	p.Close()
	_, errRun := p.Run(map[string]Tensor{"inputs": {Shape: []int{1, 8, 8, 1}, Data: make([]float32, 64)}})
	errPredict := p.Predict(t.Context(), run+"/data/test-images.idx", func(Prediction) error { return nil })
	for _, err := range []error{errRun, errPredict, p.Export(io.Discard), p.ExportONNX(io.Discard, 0)} {
		wantMention(t, err, "the predictor is closed")
	}
}

func TestAPromptMustBeUTF8(t *testing.T) {
	err := open(t, "../testdata/runs/v1-text").Generate(t.Context(), GenerateOptions{Prompt: "\xff"}, nil)
	wantMention(t, err, `--prompt: got "\xff", which is not valid UTF-8`)
}

func TestGenerateUsesTheBestCheckpoint(t *testing.T) {
	enterLanguageModel(t)
	// The worst loss is that of the first step.
	e := open(t, "a.star", "eval.interval_steps=1", `train.keep_best=MetricHistory(split = "valid", minimize = False)`)
	train(t, e, "run")
	best := rundir.Dir("run").CheckpointPath(1)
	must(t, os.Truncate(best, 100))
	for _, wantsBest := range []bool{false, true} {
		var log strings.Builder
		opts := GenerateOptions{RunOptions: in("run").RunOptions, MaxTokens: 1, Best: wantsBest}
		opts.Log = &log
		must(t, e.Generate(t.Context(), opts, func(string) error { return nil }))
		if strings.Contains(log.String(), best+" is damaged") != wantsBest {
			t.Errorf("with Best = %t, got the log %q; want only Best to look for that checkpoint", wantsBest, &log)
		}
	}
}
