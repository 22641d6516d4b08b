package engine

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	_ "github.com/lingo/lingo/runtime/internal/classes/inputs"
	_ "github.com/lingo/lingo/runtime/internal/classes/layers"
	_ "github.com/lingo/lingo/runtime/internal/classes/tasks"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
	"github.com/lingo/lingo/starlark"
)

// classifier returns a task on 9×8×2 images. Its layers are on line 3.
func classifier(t testing.TB, layers string, sets ...string) task.Task {
	t.Helper()
	return load(t, fmt.Sprintf(`images = IdxImages(images = "x", labels = "y", shape = [9, 8, 2], batch_size = 6)
experiment = Classifier(
    layers = [%s],
    input = {"train": images, "test": images}, num_classes = 3, train = Train(max_steps = 1, learning_rate = 0.01),
)`, layers), sets)
}

func load(t testing.TB, source string, sets []string) task.Task {
	t.Helper()
	result, err := starlark.Load("exp.star", starlark.Options{
		Sets: sets, ReadFile: func(string) ([]byte, error) { return []byte(source), nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	built, err := registry.Build[task.Task](params.Inherit(result.Params, layer.RootDefaults()))
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func fastest(threads int) *cpu.Device { return cpu.New(kernel.Supported()[0], threads) }

func state(t testing.TB, e *Engine) []Tensor {
	t.Helper()
	tensors, err := e.State()
	if err != nil {
		t.Fatal(err)
	}
	return tensors
}

func start(t testing.TB, tk task.Task) *Engine {
	t.Helper()
	e, err := New(tk, fastest(2))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func randomBatch(tk task.Task, samples int, seed uint64) *input.Batch {
	b, random := &input.Batch{}, rand.New(rand.NewPCG(seed, 0))
	b.Resize(tk.TaskBase().Input[task.TrainSplit].Layouts(input.Limits{})[0], samples)
	for _, f := range b.Features {
		for i := range f.Data {
			if f.Data[i] = float32(random.NormFloat64()); f.Name == input.Labels {
				f.Data[i] = float32(random.IntN(3))
			}
		}
	}
	return b
}

func snapshot(t testing.TB, e *Engine) map[string]Tensor {
	copies := map[string]Tensor{}
	for _, v := range state(t, e) {
		v.Data = slices.Clone(v.Data)
		copies[v.Name] = v
	}
	return copies
}

const everyLayer = `Conv2D(filters = 4, kernel = 3), BatchNorm(activation = "relu"), Dropout(), MaxPool(),
	Residual(layers = [Conv2D(filters = 4, kernel = 1)]), Flatten(), Dense(units = 5)`

func TestVariableNames(t *testing.T) {
	e := start(t, classifier(t, `Sequential(layers = [Flatten(), Dropout(), Dense(units = 4, bias = False)]),
		Residual(name = "block", layers = [Dense(units = 2)], shortcut = [Dense(units = 2)]), BatchNorm()`, "train.optimizer=SGD()"))
	var got []string
	for _, v := range state(t, e) {
		got = append(got, fmt.Sprint(v.Name, v.Shape))
	}
	want := []string{
		"batch_norm_0/b[2]", "batch_norm_0/moving_mean[2]", "batch_norm_0/moving_variance[2]", "batch_norm_0/scale[2]",
		"block/dense_0/b[2]", "block/dense_0/w[4 2]", "block/shortcut/dense_0/b[2]", "block/shortcut/dense_0/w[4 2]",
		"output/b[3]", "output/w[2 3]", "sequential_0/dense_0/w[144 4]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestInitialisersAndSeedsAreInherited(t *testing.T) {
	const layers = `Flatten(), Dense(units = 4), Sequential(params_init = ConstantInit(value = 2), layers = [Dense(units = 4), BatchNorm()]),
		Dense(units = 4, random_seed = 9)`
	a, b := snapshot(t, start(t, classifier(t, layers))), snapshot(t, start(t, classifier(t, "Dropout(), "+layers, "random_seed=0")))
	if diff := cmp.Diff(a, b); diff != "" {
		t.Errorf("a Dropout and the default seed changed the weights:\n%s", diff)
	}
	for name, want := range map[string]float32{"dense_0/w": 2, "dense_0/b": 0, "batch_norm_0/scale": 1} {
		if data := a["sequential_0/"+name].Data; slices.Min(data) != want || slices.Max(data) != want {
			t.Errorf("%s starts as %v, want %v", name, data, want)
		}
	}
	reseeded := snapshot(t, start(t, classifier(t, layers, "random_seed=1")))
	if slices.Equal(a["dense_0/w"].Data, reseeded["dense_0/w"].Data) || !slices.Equal(a["dense_1/w"].Data, reseeded["dense_1/w"].Data) {
		t.Error("the root's seed should change the layers that have none of their own, and no others")
	}
}

func TestModelsThatDoNotFit(t *testing.T) {
	for _, c := range []struct{ layers, set, want string }{
		{`Flatten(), Conv2D(filters = 1, kernel = 3)`, "", "exp.star:3:26: layers[1]: got input of shape [6, 144], want images"},
		{`Sequential(layers = [MaxPool(size = 9)])`, "", "exp.star:3:36: layers[0].layers[0]: a 9×9 window does not fit in 9×8 images"},
		{`Conv2D(filters = 3, kernel = 3, groups = 2)`, "", "layers[0].groups: got 2, want a divisor of the input's channels (2) and of filters (3)"},
		{`Conv2D(filters = 3, kernel = 3, dilation = 65536)`, "", "would be padded to 131081×131080"},
		{`MaxPool()`, "layers[0].padding=2", "got a padding of 2, want at most half of the window's size (2)"},
		{`ConvTranspose2D(filters = 1, kernel = 2, stride = 2, output_padding = 1)`, "", "got an output_padding of 1"},
		{`ConvTranspose2D(filters = 1, kernel = 1, padding = 4)`, "", "a padding of 4 leaves nothing"},
		{`ConcatSkip(layers = [MaxPool(), Upsample()])`, "", "layers[0].layers: got an output of shape [6, 8, 8, 2], which must differ"},
		{`GroupNorm(groups = 3)`, "", "layers[0].groups: got 3, want a divisor of the input's channels (2)"},
		{`Flatten(), GlobalPool()`, "", "layers[1]: got input of shape [6, 144], want images"},
		{`Patches(size = 1), Conv1D(filters = 1, kernel = 73, padding = "valid")`, "", "a window of 73 does not fit in sequences of 72"},
		{`Residual(layers = [Dense(units = 1)])`, "", "layers[0].layers: got an output of shape [6, 9, 8, 1], want [6, 9, 8, 2]"},
		{`MaxPool()`, "", "exp.star:3:5: layers: got an output of shape [6, 4, 4, 2], want one vector for each sample; add Flatten()"},
		{`Flatten(), Dense(units = 3, name = "output")`, "", `the name "output/w" is used twice`},
		{`Flatten(), Dense(units = 1 << 60)`, "", "layers[1]: a tensor of shape [144, 1152921504606846976] cannot fit in memory"},
		{`Flatten()`, "input.test.shape=[8, 8, 2]", `input.test: its samples give output/w the shape [128, 3], but those of "train" give it [144, 3]`},
		{`Flatten(), Dense(units = 1000000), Dense(units = 1000000)`, "", "GB of memory for 1000149000003 parameters"},
	} {
		_, err := New(classifier(t, c.layers, strings.FieldsFunc(c.set, func(r rune) bool { return r == ';' })...), fastest(1))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.layers, err, c.want)
		}
	}
}

func TestFootprint(t *testing.T) {
	got, err := Check(classifier(t, `Flatten(), Dense(units = 1000)`, "input.train.batch_size=100"))
	if err != nil {
		t.Fatal(err)
	}
	const parameters = 145*1000 + 1001*3
	// The first layer needs no gradient of its input.
	const products = 2 * 100 * (2*144*1000 + 3*1000*3)
	// Weights, Adam's two moments and the gradients, the input, two activations, and the scalars.
	const bytes = 4*(4*parameters+100*(144+2*1000)) + 1024
	if got.Parameters != parameters || got.FLOPsPerStep < products || got.FLOPsPerStep > products*11/10 || got.PeakBytes > bytes || got.PeakBytes < 4*4*parameters {
		t.Errorf("got %+v, want %d parameters, a little over %d FLOPs and at most %d bytes", got, parameters, products, bytes)
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	tk := classifier(t, everyLayer, "train.clip_gradient_norm_to_value=1")
	e, full, short := start(t, tk), randomBatch(tk, 600, 1), randomBatch(tk, 5, 2)
	allocations := testing.AllocsPerRun(10, func() {
		for _, b := range [...]*input.Batch{full, short} {
			if _, err := e.Train(b, Progress{}); err != nil {
				t.Fatal(err)
			}
		}
	})
	if allocations != 0 {
		t.Errorf("two steps allocate %v times", allocations)
	}
}

func TestANonFiniteStepChangesNothing(t *testing.T) {
	tk := classifier(t, everyLayer)
	e, b := start(t, tk), randomBatch(tk, 6, 1)
	before := snapshot(t, e)
	b.Features[0].Data[17] = float32(math.NaN())
	if _, err := e.Train(b, Progress{}); !errors.Is(err, ErrNotFinite) {
		t.Fatalf("got %v, want ErrNotFinite", err)
	}
	if diff := cmp.Diff(before, snapshot(t, e)); diff != "" {
		t.Error(diff)
	}
}

func TestRestoreRefusesAnotherModel(t *testing.T) {
	e := start(t, classifier(t, "Flatten()"))
	for want, state := range map[string][]Tensor{
		"it lacks":                 state(t, e)[1:],
		"which the model does not": state(t, start(t, classifier(t, "BatchNorm(), Flatten()"))),
		"has shape [4]":            state(t, start(t, classifier(t, "Flatten()", "num_classes=4"))),
	} {
		if err := e.Restore(state); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// One step of SGD on weights of 1 and inputs of 1 moves each weight by its
// input's dropout factor, times a constant.
func TestABatchOfOneIsNormalisedAsInEvaluation(t *testing.T) {
	tk := classifier(t, "Flatten(), BatchNorm()")
	e := start(t, tk)
	trainOn(t, e, randomBatch(tk, 6, 0), 0)
	before, one := snapshot(t, e), randomBatch(tk, 1, 1)
	metrics, err := e.Eval(one, Progress{})
	if err != nil {
		t.Fatal(err)
	}
	want := metrics[0].Sum
	if result, err := e.Train(one, Progress{Step: 1}); err != nil || math.Abs(result.Loss-want) > 1e-6 {
		t.Errorf("got the loss %v (%v), want %v", result.Loss, err, want)
	}
	for name, after := range snapshot(t, e) {
		if moved := !slices.Equal(after.Data, before[name].Data); moved == strings.Contains(name, "moving_") {
			t.Errorf("%s: moved is %v", name, moved)
		}
	}
}

func TestDropoutKeepsTheMean(t *testing.T) {
	tk := classifier(t, "Flatten(), Dropout(rate = 0.25)",
		"params_init=ConstantInit()", "train.optimizer=SGD()", "train.learning_rate=1", "input={'train': IdxImages(images='x', labels='y', shape=[100, 100, 1], batch_size=1)}")
	e, b := start(t, tk), randomBatch(tk, 1, 1)
	for i := range b.Features[0].Data {
		b.Features[0].Data[i] = 1
	}
	b.Features[1].Data[0] = 0
	if _, err := e.Train(b, Progress{}); err != nil {
		t.Fatal(err)
	}
	dropped := 0
	for row := range slices.Chunk(snapshot(t, e)["output/w"].Data, 3) {
		if factor := float64(row[0]) / (2.0 / 3); factor == 0 {
			dropped++
		} else if math.Abs(factor-1/0.75) > 1e-6 {
			t.Fatalf("a kept element was scaled by %g, want 1/0.75", factor)
		}
	}
	if dropped < 2350 || dropped > 2650 {
		t.Errorf("dropped %d of 10,000, want about 2,500", dropped)
	}
}

// Sample i is 1 at its own 2 pixels, so one step of SGD moves their weights by its factor, times a constant.
func TestStochasticDepthDropsWholeSamples(t *testing.T) {
	const samples = 400
	for mode, plausible := range map[string]func(dropped int) bool{
		"row":   func(dropped int) bool { return dropped > 70 && dropped < 130 },
		"batch": func(dropped int) bool { return dropped%samples == 0 },
	} {
		tk := classifier(t, fmt.Sprintf("StochasticDepth(rate = 0.25, mode = %q), Flatten()", mode), "params_init=ConstantInit()", "train.optimizer=SGD()",
			"train.learning_rate=400", "input={'train': IdxImages(images='x', labels='y', shape=[400, 2, 1], batch_size=400)}")
		e, b := start(t, tk), randomBatch(tk, samples, 1)
		clear(b.Features[0].Data)
		clear(b.Features[1].Data)
		for pixel := range 2 * samples {
			b.Features[0].Data[pixel/2*2*samples+pixel] = 1
		}
		trainOn(t, e, b, 0)
		dropped := 0
		for rows := range slices.Chunk(snapshot(t, e)["output/w"].Data, 6) {
			if factor := float64(rows[0]) / (2.0 / 3); rows[0] != rows[3] || factor != 0 && math.Abs(factor-1/0.75) > 1e-6 {
				t.Fatalf("%s: a sample's pixels moved their weights by %v, want both by 0 or by 2/3/0.75", mode, rows)
			} else if factor == 0 {
				dropped++
			}
		}
		if !plausible(dropped) {
			t.Errorf("%s: dropped %d of %d samples", mode, dropped, samples)
		}
	}
}

func BenchmarkLeNetStep(b *testing.B) {
	tk := classifier(b, `Conv2D(filters = 20, kernel = 5, activation = "relu"), MaxPool(),
		Conv2D(filters = 50, kernel = 5, activation = "relu"), MaxPool(), Flatten(), Dense(units = 300, activation = "relu")`,
		"input={'train': IdxImages(images='x', labels='y', shape=[28, 28, 1], batch_size=256)}", "train.learning_rate=1e-5")
	e, batch := start(b, tk), randomBatch(tk, 256, 1)
	for b.Loop() {
		if _, err := e.Train(batch, Progress{}); err != nil {
			b.Fatal(err)
		}
	}
}
