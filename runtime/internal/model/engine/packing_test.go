package engine

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/input"
	datafeed "github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/task"
)

const packingPrelude = `
def custom(forward):
    return layer(doc = "Made for a test.", fields = {}, forward = forward)
def _biased(p, scope, x):
    return scope.attention(x, x, x, heads = 2, bias = 0.3 * scope.distances(x)) + nn.sin(nn.unsqueeze(scope.positions(x), -1))
def _summed(p, scope, x):
    return nn.cumsum(x, 1)
def _counted(p, scope, x):
    return x + nn.unsqueeze(nn.arange(x.shape[1]), -1)
def _unaware(p, scope, x):
    return nn.attention(x, x, x, heads = 2, causal = True)
def _by_length(p, scope, x):
    return x / scope.lengths(x)[":", None, None]
def _shifted(p, scope, x):
    return nn.concat([0 * x[":", ":1"], x[":", ":-1"]], 1)
def _stretched(p, scope, x):
    return scope.attention(x, x, x, heads = 2, bias = scope.distances(x) * nn.arange(x.shape[1]))
Stretched = custom(_stretched)
Biased, Summed, Counted = custom(_biased), custom(_summed), custom(_counted)
Unaware, ByLength, Shifted = custom(_unaware), custom(_by_length), custom(_shifted)
`

// packable returns a language model on 40 short lines. With enough rows, a batch has them all.
func packable(t *testing.T, params string, rows int, pack string) task.Task {
	t.Helper()
	random, lines := rand.New(rand.NewPCG(1, 2)), ""
	for i := range 40 {
		lines += "the quick brown fox jumps over the lazy dog"[i%9:][:1+random.IntN(30)] + ".\n"
	}
	file := filepath.Join(t.TempDir(), "lines.txt")
	if err := os.WriteFile(file, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	return load(t, packingPrelude+fmt.Sprintf(`
lines = TextLines(file_pattern = %q, tokenizer = ByteTokenizer(), bucket_upper_bound = [70], bucket_batch_limit = [%d], pack = %s)
experiment = LanguageModel(input = {"train": lines, "test": lines}, embedding = Embedding(dim = 8), %s,
    eval = Eval(metrics = [TopKAccuracy(k = 100)]), train = Train(max_steps = 1, optimizer = SGD(), learning_rate = 0.5))`, file, rows, pack, params), nil)
}

// trainOnceAndEvaluate takes one step on all the lines, and returns the state and the metrics after it.
func trainOnceAndEvaluate(t *testing.T, trained, evaluated task.Task) ([]Tensor, []Metric) {
	t.Helper()
	e := start(t, trained)
	each := func(tk task.Task, visit func(*input.Batch) error) {
		data, err := datafeed.Open(tk.TaskBase().Input["test"], tk.InputLimits())
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = data.Close() }() // it only reads
		for data.Eval(0); err == nil; {
			var b *input.Batch
			if b, err = data.Next(); err == nil {
				err = visit(b)
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}
	each(trained, func(b *input.Batch) error {
		_, err := e.Train(b, Progress{})
		return err
	})
	evaluation := e.Evaluate(Progress{})
	each(evaluated, evaluation.Add)
	metrics, err := evaluation.Metrics()
	if err != nil {
		t.Fatal(err)
	}
	return state(t, e), metrics
}

func TestPackedExamplesGiveWhatSingleOnesDo(t *testing.T) {
	for name, params := range map[string]string{
		"learned positions": `layers = [PositionEmbedding(max_len = 70), SelfAttention(heads = 2, causal = True), LayerNorm()], loss_per = "sequence"`,
		"rotary":            `layers = [SelfAttention(heads = 2, kv_heads = 1, causal = True, window = 9, rope = RoPE()), SelfAttention(heads = 2, causal = True, rotary = True)]`,
		"starlark":          `layers = [Biased()], tie_embedding = True, loss = CrossEntropy(label_smoothing = 0.1)`,
	} {
		t.Run(name, func(t *testing.T) {
			wantState, want := trainOnceAndEvaluate(t, packable(t, params, 40, "False"), packable(t, params, 40, "False"))
			gotState, got := trainOnceAndEvaluate(t, packable(t, params, 40, "True"), packable(t, params, 3, "True"))
			if !slices.EqualFunc(gotState, wantState, near) {
				t.Error("a step on packed rows gives other weights")
			}
			if !slices.EqualFunc(got, want, func(a, b Metric) bool { return math.Abs(a.Value()-b.Value()) <= 1e-5*b.Value() }) {
				t.Errorf("got the metrics %v, want %v", got, want)
			}
		})
	}
}

func TestLayersThatWouldLeakAreRefused(t *testing.T) {
	for layer, want := range map[string]string{
		"LSTM(units = 8)": "lstm_0 (LSTM) mixes positions",
		"GRU(units = 8)":  "gru_0 (GRU) mixes positions",
		`Conv1D(filters = 8, kernel = 3, padding = "causal")`: "(Conv1D) mixes positions",
		"Residual(layers = [Summed()])":                       "residual_0/summed_0 (Summed) mixes positions in cumsum",
		"Shifted()":                                           "(Shifted) mixes positions in slice",
		"ByLength()":                                          "(ByLength) mixes positions",
		"Counted()":                                           "(Counted) has a value for each position of a row",
		"Stretched()":                                         "(Stretched) has a value for each position of a row",
		"Unaware()":                                           "(Unaware) calls attention on whole rows",
	} {
		_, err := Check(packable(t, "layers = ["+layer+"]", 1, "True"))
		if err == nil || !strings.Contains(err.Error(), "input.train.pack: cannot be used") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", layer, err, want)
		}
	}
}
