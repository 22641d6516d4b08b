package script

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

const classifierCopy = `
def _classify(p, scope, batch):
    logits = scope.call(p.output, scope.call(p.body, batch["inputs"]))
    scope.metric("accuracy", nn.equal(nn.argmax(logits), batch["labels"]))
    return {"loss": nn.cross_entropy(logits, batch["labels"]), "logits": logits}
Copy = task(doc = "A Classifier.", forward = _classify, fields = {
    "body": field(layer, doc = "Body."), "output": field(layer, doc = "Head."), "num_classes": field(int, doc = "Classes.")})

def _adam(p, scope, weight, gradient, rate):
    m, v = scope.state("m", weight.shape), scope.state("v", weight.shape)
    mean, square = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient * gradient
    scope.update(m, mean)
    scope.update(v, square)
    t = scope.step + 1
    return weight - rate * mean / (1 - nn.pow(0.9, t)) / (nn.sqrt(square / (1 - nn.pow(0.999, t))) + 1e-8)
MyAdam = optimizer(doc = "Adam.", update = _adam)

images = IdxImages(images = "x", labels = "y", shape = [2, 2, 1], batch_size = 6)
body = Sequential(name = "body", layers = [Flatten(), Dense(units = 8, activation = "tanh")])
shared = dict(input = {"train": images, "test": images}, num_classes = 3, eval = Eval(metrics = [F1()]))
def built_in(**train):
    return Classifier(layers = [body], train = Train(max_steps = 1, **train), **shared)
def declared(**train):
    return Copy(body = body, output = Dense(units = 3), train = Train(max_steps = 1, **train), **shared)
`

func open(t *testing.T, source string) *engine.Engine {
	t.Helper()
	tk, err := load[task.Task](source)
	if err != nil {
		t.Fatal(err)
	}
	e, err := engine.New(tk, newDevice())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func TestCopiesOfClassifierAndAdamGiveTheBuiltInLosses(t *testing.T) {
	for _, settings := range []string{
		"learning_rate = 0.01, optimizer = %s",
		"learning_rate = 0.01, ema_decay = 0.9, optimizer = Accumulator(optimizer_tpl = %s, accum_steps = 3)",
		`learner = [Learner(learning_rate = 0.01, optimizer = %s, bprop_variable_filter = "body"), Learner(learning_rate = 0.1, optimizer = %[1]s, bprop_variable_filter = "output")]`,
	} {
		builtIn := open(t, classifierCopy+"experiment = built_in("+fmt.Sprintf(settings, "Adam()")+")")
		declared := open(t, classifierCopy+"experiment = declared("+fmt.Sprintf(settings, "MyAdam()")+")")
		if diff := cmp.Diff(train(t, builtIn, 100), train(t, declared, 100), cmpopts.EquateApprox(0, 1e-6)); diff != "" {
			t.Errorf("%s: the losses differ:\n%s", settings, diff)
		}
		if diff := cmp.Diff(evaluate(t, builtIn, batch(builtIn, 50, 0)), evaluate(t, declared, batch(declared, 50, 0)), cmpopts.EquateApprox(0, 1e-6)); diff != "" {
			t.Errorf("%s: the evaluations differ:\n%s", settings, diff)
		}
	}
}

func stateOf(t *testing.T, e *engine.Engine) map[string][]float32 {
	t.Helper()
	state := map[string][]float32{}
	if err := e.Visit(func(v engine.Tensor) error {
		state[v.Name] = slices.Clone(v.Data)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return state
}

func TestASkippedStepHoldsBackWeightsAndState(t *testing.T) {
	e := open(t, classifierCopy+"experiment = declared(learning_rate = 0.01, optimizer = MyAdam(), skip_non_finite_steps = True)")
	train(t, e, 2)
	before, spoilt := stateOf(t, e), batch(e, 6, 2)
	spoilt.Features[0].Data[0] = float32(math.NaN())
	if result, err := e.Train(spoilt, engine.Progress{Step: 2}); err != nil || !result.Skipped {
		t.Fatalf("got %v, %v, want a skipped step", result, err)
	}
	if diff := cmp.Diff(before, stateOf(t, e)); diff != "" || before["optimizer/output/w/m"] == nil {
		t.Errorf("the state has changed, or lacks the optimizer's:\n%s", diff)
	}
}

func TestAnOptimizerReadsItsStepAndItsOldState(t *testing.T) {
	e := open(t, classifierCopy+`
def _update(p, scope, weight, gradient, rate):
    before = scope.state("moving_before", weight.shape)
    scope.update(before, weight)
    return weight + before + rate * scope.step + 1 if scope.name == "output/b" else weight
Sum = optimizer(doc = "Adds.", update = _update)
experiment = declared(learning_rate = 10, ema_decay = 0.5, ema_decay_moving_vars = True, optimizer = Accumulator(optimizer_tpl = Sum(), accum_steps = 2))`)
	train(t, e, 7) // The three updates make 0 + 0 + 1, 1 + 0 + 11 and 12 + 1 + 21.
	if state := stateOf(t, e); state["output/b"][0] != 34 || state["optimizer/output/b/moving_before"][0] != 12 || state["optimizer/output/b/moving_before/ema"] != nil {
		t.Errorf("got %v", state)
	}
}

// text makes a task on lines of at most 6 tokens from the body of a function that has the ids x.
const text = `
def _forward(p, scope, batch):
    x = batch["inputs"]
    one = scope.scale("one", [])
    %s
Mine = task(doc = "Mine.", forward = _forward)
lines = TextLines(file_pattern = "x", tokenizer = ByteTokenizer(), bucket_upper_bound = [6], bucket_batch_limit = [4])
experiment = Mine(input = {"train": lines, "test": lines}, train = Train(max_steps = 1, learning_rate = 0.1, %s))`

// lines returns a batch of the rows, whose labels are their own ids.
func lines(time int, rows ...[]float32) *input.Batch {
	var ids, lengths []float32
	for _, row := range rows {
		ids, lengths = slices.Concat(ids, row, make([]float32, time-len(row))), append(lengths, float32(len(row)))
	}
	n := len(rows)
	return &input.Batch{Samples: n, Features: []input.Feature{
		{Name: input.Inputs, Shape: []int{n, time}, Vocabulary: 259, Data: ids},
		{Name: input.Lengths, Shape: []int{n}, Data: lengths},
		{Name: input.Labels, Shape: []int{n, time}, Vocabulary: 259, Data: ids},
	}}
}

// whole evaluates the batches as one split.
func whole(t *testing.T, e *engine.Engine, step int, batches ...*input.Batch) map[string]float64 {
	t.Helper()
	v, values := e.Evaluate(engine.Progress{Step: step}), map[string]float64{}
	for _, b := range batches {
		if err := v.Add(b); err != nil {
			t.Fatal(err)
		}
	}
	metrics, err := v.Metrics()
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range metrics {
		values[m.Name] = m.Value()
	}
	return values
}

func TestLossesOfTokensAreExactForAnyBatching(t *testing.T) {
	a, b, c := []float32{1, 2, 4}, []float32{8}, []float32{2, 2}
	for body, want := range map[string]map[string]float64{
		`return {"loss": one / x}`:                                                                                {"loss": 2.875 / 6},
		`return {"loss": one * x, "weight": nn.less(x, 3) * (x + 1)}`:                                             {"loss": 20.0 / 11},
		`return {"loss": one * (x[":", "1:"] - x[":", ":-1"])}`:                                                   {"loss": 1},
		`return {"loss": one * nn.cross_entropy(nn.one_hot(x[":", ":-1"], 9) * 0, x[":", "1:"]) * x[":", ":-1"]}`: {"loss": math.Log(9) * 5 / 3},
		`return {"loss": one * x[":", ":-1"]}`:                                                                    {"loss": 5.0 / 3},
		`return {"loss": one * nn.sum(x, axis = 1), "weight": x[":", 0]}`:                                         {"loss": 79.0 / 11},
		`scope.metric("m", nn.arange(x.shape[1]), weight = x + 1); return {"loss": one + 0 * x}`:                  {"loss": 1, "m": 16.0 / 25},
		`scope.metric("m", x + 1); return {"loss": one * scope.lengths(x)}`:                                       {"loss": 2, "m": 25.0 / 6},
	} {
		e := open(t, fmt.Sprintf(text, body, ""))
		for _, batches := range [][]*input.Batch{{lines(6, a, b, c)}, {lines(2, c, b), lines(3, a)}} {
			if diff := cmp.Diff(want, whole(t, e, 0, batches...), cmpopts.EquateApprox(1e-6, 0)); diff != "" {
				t.Errorf("%s, in %d batches:\n%s", body, len(batches), diff)
			}
		}
	}
}

func TestMetricsOfTokensLeaveOutPaddingAndWhatWeighsNothing(t *testing.T) {
	e := open(t, fmt.Sprintf(text, `return {"loss": one * x, "weight": nn.less(x, 8), "guess": nn.minimum(x, 2)}`, "")+`
experiment.eval.metrics = [Recall(average = "micro")]`)
	if got := whole(t, e, 0, lines(6, []float32{1, 2, 4}, []float32{8, 2}))["recall"]; got != 0.75 {
		t.Errorf("got %v, want 3 of 4", got)
	}
}

func TestMetricsOfSamplesLeaveOutWhatWeighsNothingInAColumn(t *testing.T) {
	e := open(t, fmt.Sprintf(text, `c = nn.reshape(x[":", 0], [-1, 1]); return {"loss": one * c, "weight": nn.less(c, 8), "guess": nn.minimum(c, 2), "truth": c}`, "")+`
experiment.eval.metrics = [Recall(average = "micro", output = "guess", label = "truth")]`)
	if got := whole(t, e, 0, lines(1, []float32{1}, []float32{4}, []float32{8}))["recall"]; got != 0.5 {
		t.Errorf("got %v, want 1 of 2", got)
	}
}

func TestATaskIsRefusedWhereItsMeanWouldBeAGuess(t *testing.T) {
	const source = `
def _forward(p, scope, batch):
    b, y = batch["b"], batch["y"]
    ones = nn.ones(b.shape) * scope.scale("one", [])
    %s
Mine = task(doc = "Mine.", forward = _forward)
text = TextFeature(tokenizer = ByteTokenizer(), max_length = 4)
pairs = Records(file_pattern = "x", features = {"a": text, "b": text, "y": NumberFeature()}, batch_size = 3)
experiment = Mine(input = {"train": pairs, "test": pairs}, train = Train(max_steps = 1, learning_rate = 0.1))`
	for body, want := range map[string]string{
		`return {"loss": ones}`: `nothing says whether of "a" or of "b"`,
		`scope.metric("m", y, weight = y[":", None]); return {"loss": ones + b}`: "which broadcast to [3, 3]",
	} {
		tk, err := load[task.Task](fmt.Sprintf(source, body))
		if err == nil {
			_, err = engine.Describe(tk)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
	e := open(t, fmt.Sprintf(source, `return {"loss": ones * nn.arange(b.shape[1]), "weight": scope.mask(b)}`))
	b := &input.Batch{Samples: 1, Features: []input.Feature{
		{Name: "a", Shape: []int{1, 4}, Vocabulary: 256, Data: []float32{1, 0, 0, 0}}, {Name: input.LengthsOf("a"), Shape: []int{1}, Data: []float32{1}},
		{Name: "b", Shape: []int{1, 4}, Vocabulary: 256, Data: []float32{1, 1, 1, 0}}, {Name: input.LengthsOf("b"), Shape: []int{1}, Data: []float32{3}},
		{Name: "y", Shape: []int{1}, Data: []float32{0}},
	}}
	if got := whole(t, e, 0, b)["loss"]; got != 1 {
		t.Errorf("got %v, want the mean of 0, 1 and 2", got)
	}
}

func TestNoiseInEvaluationBelongsToTheSample(t *testing.T) {
	e := open(t, fmt.Sprintf(text, `u = scope.uniform("u", x.shape); scope.metric("square", u * u + 0 * x); return {"loss": one * u * x}`, ""))
	a, b := []float32{1, 2, 4}, []float32{8}
	want := whole(t, e, 0, lines(6, a, b, a))
	if diff := cmp.Diff(want, whole(t, e, 9, lines(3, a), lines(1, b), lines(4, a)), cmpopts.EquateApprox(1e-6, 0)); diff != "" {
		t.Errorf("other batches at another step draw other noise:\n%s", diff)
	}
	// Equal samples draw noise of their own, or the mean would be that of one.
	if got := whole(t, e, 0, lines(1, slices.Repeat([][]float32{{1}}, 4000)...)); math.Abs(got["loss"]-0.5) > 0.02 || math.Abs(got["square"]-1.0/3) > 0.02 {
		t.Errorf("got %v, want the moments of uniform noise", got)
	}
}

func TestTrainingLogsMetricsAndMinimisesOne(t *testing.T) {
	e := open(t, fmt.Sprintf(text, `scope.metric("aim", one * x); scope.add_loss("extra", 3 * one); return {"loss": 0 * x + 7}`, `loss_name = "aim", optimizer = SGD()`))
	result, err := e.Train(lines(6, []float32{1, 2}, []float32{6}), engine.Progress{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]engine.Metric{{Name: "aim", Sum: 9, Weight: 3}, {Name: "extra", Sum: 6, Weight: 2}}, result.Metrics); diff != "" || result.Loss != 7 {
		t.Errorf("got the loss %v, and the metrics:\n%s", result.Loss, diff)
	}
	if got := stateOf(t, e)["one"][0]; math.Abs(float64(got)-0.7) > 1e-6 {
		t.Errorf("got %v, want 1 - 0.1 × 3", got)
	}
}

func TestABatchThatWeighsNothingChangesNothing(t *testing.T) {
	e := open(t, fmt.Sprintf(text, `return {"loss": one * x, "weight": nn.greater(x, 5)}`, ""))
	if result, err := e.Train(lines(6, []float32{1, 2}), engine.Progress{}); err != nil || result.Weight != 0 || stateOf(t, e)["one"][0] != 1 {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestOutputsNeedOnlyTheirFeaturesAndLoseTheirPadding(t *testing.T) {
	e := open(t, fmt.Sprintf(text, `return {"loss": one * x, "rest": x[":", "1:"], "miss": x - batch["labels"]}`, ""))
	b := lines(4, []float32{1, 2, 4}, []float32{8})
	given := []engine.Tensor{{Name: input.Inputs, Shape: []int{2, 4}, Data: b.Features[0].Data}, {Name: input.Lengths, Shape: []int{2}, Data: b.Features[1].Data}}
	got, err := e.Function(engine.Progress{}, "rest").Run(given)
	want := []engine.Output{{Tensor: engine.Tensor{Name: "rest", Shape: []int{2, 3}, Data: []float32{2, 4, 0, 0, 0, 0}}, Lengths: []float32{2, 0}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("got %v:\n%s", err, diff)
	}
	if _, err := e.Function(engine.Progress{}).Run(given); err == nil || err.Error() != `the model needs the input "labels"` {
		t.Errorf("got %v, want a request for the labels", err)
	}
}
