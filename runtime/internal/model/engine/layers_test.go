package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime/input"
	_ "github.com/lingo/lingo/runtime/internal/classes/script"
	"github.com/lingo/lingo/runtime/task"
)

const arrayModel = twice + `
def _ragged(p, scope, x):
    """A row has one position, and one more for each positive number in its first."""
    return scope.sequence(x, lengths = 1 + nn.sum(nn.greater(nn.slice(x, 1, 0, 1), 0), axis = [1, 2]))

def _two(p, scope, x):
    return scope.call(p.inner, _ragged(p, scope, nn.slice(x, 1, 0, 4)), memory = _ragged(p, scope, nn.slice(x, 1, 4)))

def _prefix(p, scope, x):
    return nn.concat([nn.broadcast_to(scope.weight("token", [1, 3]), [x.shape[0], 1, 3]), x], 1)

def _watched(p, scope, x):
    """Notes which rows the inner layers kept in each of the last ten steps, as the bits of a number."""
    y, draws = scope.call(p.inner, x), scope.state("draws", [10])
    kept = nn.greater(nn.sum(nn.abs(y), axis = [1, 2]), 0)
    bits = nn.sum(kept * nn.constant([1 << row for row in range(len(x))]))
    scope.update(draws, nn.concat([draws[1:], nn.reshape(bits, [1])], 0))
    return y

def _count(p, scope, x):
    def after(scope):
        steps = scope.state("steps", [1])
        scope.update(steps, steps + 1)
    scope.after_step(after)
    return x

Count = layer(doc = "Counts the steps.", forward = _count)
INNER = {"inner": field([layer], doc = "In turn.")}
Ragged = layer(doc = "Sets lengths.", forward = _ragged)
Empty = layer(doc = "Leaves no positions.", forward = lambda p, scope, x: scope.sequence(x, lengths = 0))
Two = layer(doc = "Makes two sequences.", fields = INNER, forward = _two)
Watched = layer(doc = "Notes what is dropped.", fields = INNER, forward = _watched)
Prefix = layer(doc = "Puts a learned token first.", forward = _prefix)

experiment = Classifier(
    input = {"train": Npy(features = "x", labels = "y", shape = %s, batch_size = 6)},
    num_classes = 3,
    train = Train(max_steps = 10, learning_rate = 0.5, optimizer = SGD()),
    %s,
)`

func onArrays(t *testing.T, shape, arguments string) task.Task {
	t.Helper()
	return load(t, fmt.Sprintf(arrayModel, shape, arguments), nil)
}

// The models are named after their twins in testdata/layers.py.
var layerModels = []struct{ name, shape, arguments string }{
	{"vision", "[4, 6, 2]", `layers = [Patches(size = 2), Dense(units = 4), PositionEmbedding(max_len = 6),
		Residual(name = "block", layers = [LayerNorm(), SelfAttention(heads = 2)]), SequencePool()]`},
	{"measurements", "[5, 3]", `layers = [Ragged(), LSTM(name = "lstm", units = 4), SequencePool(mode = "last")]`},
	{"gated", "[5, 3]", `layers = [Ragged(), GRU(units = 4), SequencePool(mode = "last")]`},
	{"both_ways", "[5, 3]", `layers = [Ragged(), Bidirectional(layer = LSTM(units = 2)), Bidirectional(layer = GRU(units = 3), final = True)]`},
	{"both_ways_unpadded", "[5, 3]", `layers = [Bidirectional(layer = GRU(units = 3)), Flatten()]`},
	{"pooled", "[6, 4]", `layers = [Ragged(), Dense(units = 4, bias = False), BatchNorm(), MaxPool(size = 3, stride = 1, padding = 1),
		AvgPool(padding = "same"), SequencePool()]`},
	{"two_sequences", "[8, 3]", `layers = [Two(name = "two", inner = [Residual(layers = [CrossAttention(heads = 3)])]), SequencePool()]`},
	{"two_sequences", "[9, 3]", `layers = [Two(name = "two", inner = [Residual(layers = [CrossAttention(heads = 3)])]), SequencePool()]`},
	{"prefix", "[5, 3]", `layers = [Ragged(), Prefix(name = "prefix"), SelfAttention(heads = 1), SequencePool()]`},
	{"grouped", "[7, 3]", `layers = [Ragged(), SelfAttention(name = "a", heads = 4, kv_heads = 2, head_dim = 6, scale = 0.3, window = 3, causal = True,
		query_norm = RMSNorm(epsilon = 0.1), key_norm = RMSNorm(epsilon = 0.1), rope = RoPE(base = 50, interleaved = True, dims = 4, scaling = LinearScaling(factor = 2))), SequencePool()]`},
	{"transposed", "[5, 3]", `layers = [Ragged(), Conv1D(filters = 4, kernel = 3, stride = 2),
		ConvTranspose1D(filters = 6, kernel = 3, stride = 3, padding = 1, output_padding = 2, dilation = 2, groups = 2),
		Residual(layers = [ConvTranspose1D(filters = 6, kernel = 3)]), ConvTranspose1D(filters = 2, kernel = 2, padding = "valid"), SequencePool()]`},
	{"stochastic", "[2, 3]", `layers = [
		Residual(name = "row", layers = [Dense(units = 3), Watched(name = "skip", inner = [StochasticDepth(rate = 0.25)])]),
		Residual(name = "batch", layers = [Dense(units = 3), Watched(name = "skip", inner = [StochasticDepth(rate = 0.4, mode = "batch")])]), Flatten()]`},
	{"shared", "[4]", `layers = [Twice(name = "twice", inner = [Dense(units = 4, activation = "tanh"), BatchNorm()])]`},
	{"frozen", "[4]", `output = None, layers = [Dense(units = 5),
		Sequential(name = "frozen", trainable = False, layers = [Dense(units = 4), BatchNorm(), Dense(units = 3, trainable = True)])]`},
	{"own_output", "[4]", `output = Sequential(layers = [Dense(units = 5, activation = "relu"), Projection()])`},
}

func TestLayersAgreeWithPyTorch(t *testing.T) {
	type trial struct {
		Model   string
		State   map[string]Tensor
		Batches [][]input.Feature
	}
	type twinned struct {
		name  string
		task  task.Task
		batch func(tk task.Task, samples int, seed uint64) *input.Batch
	}
	python := testenv.Python(t, "torch")
	var trials []trial
	var got, want []outcome
	var models []twinned
	for _, m := range layerModels {
		models = append(models, twinned{m.name, onArrays(t, m.shape, m.arguments), randomBatch})
	}
	for _, m := range translators {
		models = append(models, twinned{m.name, translator(t, m.call), randomPairs})
	}
	for _, m := range models {
		e := start(t, m.task)
		tr, out := trial{Model: m.name, State: snapshot(t, e)}, outcome{State: map[string][]float32{}}
		for step, samples := range []int{6, 5, 6, 6, 6, 5, 6, 6, 6, 6} {
			b := m.batch(m.task, samples, uint64(step))
			result, err := e.Train(b, Progress{Step: step})
			if err != nil {
				t.Fatal(err)
			}
			tr.Batches, out.Losses = append(tr.Batches, b.Features), append(out.Losses, result.Loss)
		}
		for name, v := range snapshot(t, e) {
			if out.State[name] = v.Data; strings.HasSuffix(name, "/draws") { // The twin cannot draw them itself.
				tr.State[name] = v
			}
		}
		trials, got = append(trials, tr), append(got, out)
	}
	askPyTorch(t, python, "testdata/layers.py", trials, &want)
	for i, m := range models {
		if diff := cmp.Diff(want[i], got[i], cmpopts.EquateApprox(1e-5, 1e-5)); diff != "" {
			t.Errorf("%s (-PyTorch +lingo):\n%s", m.name, diff)
		}
	}
}

func TestSelectAndReplaceReachProjections(t *testing.T) {
	tk := load(t, fmt.Sprintf(arrayModel, "[5, 4]", "layers = [SelfAttention(heads = 2, bias = False), SequencePool()]")+`
experiment.layers[0].select(Projection)[0].trainable = False
experiment.replace(Projection, lambda p: p if p.trainable == False else Sequential(layers = [Dense(units = 1, bias = False), p]))`, nil)
	d, err := Describe(tk)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, v := range d.Variables {
		got = append(got, fmt.Sprint(strings.TrimPrefix(v.Name, "self_attention_0"), v.Shape, v.Frozen))
	}
	want := []string{
		"output/dense_0/w[4 1] false", "output/projection_0/b[3] false", "output/projection_0/w[1 3] false",
		"/key/dense_0/w[4 1] false", "/key/projection_0/w[1 4] false",
		"/output/dense_0/w[4 1] false", "/output/projection_0/w[1 4] false",
		"/query/w[4 4] true",
		"/value/dense_0/w[4 1] false", "/value/projection_0/w[1 4] false",
	}
	if !slices.Equal(got, want) {
		t.Error(cmp.Diff(want, got))
	}
}

func TestEachFeatureHasItsOwnLengths(t *testing.T) {
	e := Empty(load(t, `
Gap = task(doc = "Compares two means.", fields = {"pool": field(layer, doc = "Pools.")},
    forward = lambda p, scope, batch: {"loss": nn.sum(scope.call(p.pool, batch["a"]) - scope.call(p.pool, batch["b"]), axis = 1)})
experiment = Gap(pool = SequencePool(), input = {"test": Npy(features = "x", labels = "y", shape = [1], batch_size = 1)})`, nil), fastest(1))
	defer e.Close()
	metrics, err := e.Eval(&input.Batch{Samples: 1, Features: []input.Feature{
		{Name: "a", Shape: []int{1, 3, 1}, Data: []float32{10, 20, 999}},
		{Name: input.LengthsOf("a"), Shape: []int{1}, Data: []float32{2}},
		{Name: "b", Shape: []int{1, 3, 1}, Data: []float32{4, 999, 999}},
		{Name: input.LengthsOf("b"), Shape: []int{1}, Data: []float32{1}},
	}}, Progress{})
	if err != nil || metrics[0].Value() != 15-4 {
		t.Errorf("got %v, %v; want a loss of 11", metrics, err)
	}
}

func TestAFrozenLayerKeepsItsRanges(t *testing.T) {
	tk := onArrays(t, "[4]", "qdomain = PassiveAsymQDomain(), layers = [Dense(units = 4, trainable = False)]")
	e := start(t, tk)
	before := snapshot(t, e)
	if _, err := e.Train(randomBatch(tk, 6, 0), Progress{}); err != nil {
		t.Fatal(err)
	}
	after := snapshot(t, e)
	for name, want := range map[string]bool{"dense_0/qdomain/output_max": true, "output/qdomain/output_max": false} {
		if same := slices.Equal(before[name].Data, after[name].Data); same != want || after[name].Data == nil {
			t.Errorf("%s went from %v to %v, want only the frozen layer's to stay", name, before[name].Data, after[name].Data)
		}
	}
}

func TestAnEmptySequencePoolsToZeros(t *testing.T) {
	for _, mode := range []string{"mean", "max", "last"} {
		tk := onArrays(t, "[2, 3]", `output = None, layers = [Empty(), SelfAttention(heads = 1), SequencePool(mode = "`+mode+`")]`)
		e := start(t, tk)
		for step := range 2 { // The second shows what the gradients did.
			result, err := e.Train(randomBatch(tk, 6, 0), Progress{Step: step})
			if err != nil || !(math.Abs(result.Loss-math.Log(3)) < 1e-6) {
				t.Errorf("%s: got a loss of %v, %v; want that of three equal logits", mode, result.Loss, err)
			}
		}
		for name, v := range snapshot(t, e) {
			if math.IsNaN(float64(slices.Max(v.Data))) {
				t.Errorf("%s: %s has become %v", mode, name, v.Data)
			}
		}
	}
}

func TestFreezingHoldsALayersStateButNotTheOptimizers(t *testing.T) {
	tk := load(t, fmt.Sprintf(arrayModel, "[4]", `trainable = False,
		layers = [Count(name = "frozen"), Count(name = "free", trainable = True), Dense(units = 4, trainable = True)]`)+`
experiment.train.optimizer = Adam()`, nil)
	e := start(t, tk)
	if _, err := e.Train(randomBatch(tk, 6, 0), Progress{}); err != nil {
		t.Fatal(err)
	}
	state := snapshot(t, e)
	if frozen, free := state["frozen/steps"].Data[0], state["free/steps"].Data[0]; frozen != 0 || free != 1 {
		t.Errorf("the frozen layer counted %v steps and the other %v, want 0 and 1", frozen, free)
	}
	moved := 0
	for name, v := range state {
		if strings.HasPrefix(name, "optimizer/") && strings.Contains(name, "dense_0/b") && slices.Max(v.Data) != slices.Min(v.Data) {
			moved++
		}
	}
	if moved != 2 {
		t.Errorf("%d of Adam's moments of the bias have moved, want both", moved)
	}
}
