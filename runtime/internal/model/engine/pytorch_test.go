package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/layer"
)

// A trial is what testdata/twin.py needs to repeat a short run.
type trial struct {
	Config  *params.Params
	State   map[string]Tensor
	Batches [][]input.Feature // the last is evaluated, and the others train
}

type outcome struct {
	Losses, GradNorms []float64
	Eval              map[string]float64
	State             map[string][]float32 // without the optimizer's
}

// imageLayers are followed for ten steps. A convolution comes first, so that the others' inputs have gradients.
var imageLayers = []string{
	`Conv2D(filters = 6, kernel = 5, stride = 2, padding = 2), MaxPool(size = 3, stride = 2, padding = 1), AvgPool(size = 2, stride = 1, padding = 1),
		Conv2D(filters = 2, kernel = 1, padding = 2), Flatten()`,
	`Conv2D(filters = 6, kernel = 3, groups = 2, activation = "relu"), Conv2D(filters = 9, kernel = 3, stride = 2, dilation = 2, groups = 3, padding = 1),
		Conv2D(filters = 4, kernel = 2, dilation = 3), GlobalPool(mode = "max")`,
	`DepthwiseConv2D(kernel = 3, multiplier = 9, activation = "relu"), DepthwiseConv2D(kernel = 3, stride = 2, padding = 1, activation = "relu"),
		DepthwiseConv2D(kernel = 2, dilation = 2, bias = False), GlobalPool()`,
	`Conv2D(filters = 6, kernel = 3, stride = 3), ConvTranspose2D(filters = 4, kernel = 3, stride = 2, padding = 1, output_padding = 1, groups = 2),
		ConvTranspose2D(filters = 3, kernel = 2, dilation = 2, padding = "valid", output_padding = 1), ConvTranspose2D(filters = 1, kernel = 5, stride = 2), Flatten()`,
	`Conv2D(filters = 6, kernel = 2, stride = 2), GroupNorm(groups = 2, activation = "tanh"), Upsample(scale = 2),
		ConcatSkip(layers = [MaxPool(), GroupNorm(groups = 6, epsilon = 0.1), Conv2D(filters = 1, kernel = 1), Upsample(mode = "bilinear")]), Flatten()`,
	`Conv2D(filters = 1, kernel = 3, stride = 3), Upsample(scale = 3, mode = "bilinear"), Flatten(), Dense(units = 8), GroupNorm(groups = 2)`,
	`Patches(size = 1), Conv1D(filters = 6, kernel = 4), Conv1D(filters = 6, kernel = 3, stride = 2, groups = 6), GroupNorm(groups = 3),
		Conv1D(filters = 4, kernel = 3, dilation = 4, groups = 2, padding = "causal", activation = "relu"), Conv1D(filters = 2, kernel = 5, stride = 3, padding = 1), Flatten()`,
}

func TestTrainingAgreesWithPyTorch(t *testing.T) {
	python := testenv.Python(t, "torch")
	const mlp = `Flatten(), Dense(units = 7, activation = "tanh"), Dense(units = 5, skip_lp_regularization = True)`
	cases := [][]string{
		{`Conv2D(filters = 5, kernel = 3, activation = "relu"), MaxPool(), Conv2D(filters = 3, kernel = 2, padding = "valid"), Flatten()`},
		{`Conv2D(filters = 4, kernel = 4, stride = 2, bias = False), BatchNorm(activation = "relu"), AvgPool(size = 3, stride = 1, padding = "same"),
			Residual(layers = [Conv2D(filters = 6, kernel = 3, stride = 2)], shortcut = [MaxPool(padding = "same"), Dense(units = 6)], activation = "gelu"),
			Sequential(layers = [Flatten(), BatchNorm(momentum = 0.3, epsilon = 0.01), Activation(activation = "silu")])`, "train.optimizer=Momentum()"},
		{`Conv2D(filters = 2, kernel = 3, stride = 3), Dense(units = 3, fprop_dtype = "float32"), Flatten()`, "fprop_dtype=bfloat16", "train.optimizer=SGD()"},
		{`Flatten(), Sequential(fprop_dtype = "bfloat16", layers = [Dense(units = 3)]), Dense(units = 5)`, "train.optimizer=SGD()"},
		{mlp, "train.optimizer=Momentum(alpha = 0.8, use_nesterov = True)", "train.l2_regularizer_weight=0.3"},
		{mlp, "train.optimizer=SGD()", "train.l1_regularizer_weight=0.1", "train.clip_gradient_norm_to_value=0.5"},
		{mlp, "train.optimizer=SGD()", "train.clip_gradient_single_norm_to_value=0.4", "train.lr_schedule=ConstantSchedule(value = 3)"},
		{mlp, "train.optimizer=Adam(beta1 = 0.8, beta2 = 0.9, epsilon = 0.01)"},
		{mlp, "train.optimizer=AdamW(weight_decay = 2)"},
		{mlp, "train.optimizer=RMSProp()", "train.learning_rate=1e-3"},
		{mlp, "train.optimizer=RMSProp(decay = 0.8, momentum = 0.7, epsilon = 0.01)"},
		{mlp, "train.optimizer=Adagrad()"},
		{mlp, "train.optimizer=Adagrad(initial_accumulator_value = 0.2, epsilon = 0.1)"},
		{mlp, "train.optimizer=AdaDelta()", "train.learning_rate=1"},
		{mlp, "train.optimizer=AdaDelta(decay = 0.5, epsilon = 0.01)"},
		{mlp, "train.optimizer=Accumulator(optimizer_tpl = AdamW(weight_decay = 2), accum_steps = 2)", "train.clip_gradient_norm_to_value=0.5"},
		{mlp, "train.optimizer=Accumulator(optimizer_tpl = Momentum(), accum_steps = 1)"},
	}
	for _, name := range layer.Linear.Choices() {
		layers := fmt.Sprintf(`Flatten(), Dense(units = 30, activation = %q, params_init = GaussianInit(scale = 0.3))`, name)
		cases = append(cases, []string{layers, "train.optimizer=SGD()"})
	}
	short := len(cases)
	for _, layers := range imageLayers {
		cases = append(cases, []string{layers, "train.optimizer=Momentum()"})
	}
	var trials []trial
	var got, want []outcome
	for i, c := range cases {
		batches := []int{6, 6, 4, 6, 6}
		if i >= short {
			batches = slices.Repeat(batches, 2)
		}
		tr, out := runTrial(t, c[0], c[1:], batches)
		trials, got = append(trials, tr), append(got, out)
	}

	askPyTorch(t, python, "testdata/twin.py", trials, &want)
	for i, c := range cases {
		if diff := cmp.Diff(want[i], got[i], cmpopts.EquateApprox(1e-5, 1e-5)); diff != "" {
			t.Errorf("%s (-PyTorch +lingo):\n%s", c, diff)
		}
	}
}

func runTrial(t *testing.T, layers string, sets []string, batches []int) (trial, outcome) {
	tk := classifier(t, layers, sets...)
	e := start(t, tk)
	tr := trial{Config: params.Inherit(tk.TaskBase().Params(), layer.RootDefaults()), State: snapshot(t, e)}
	out := outcome{Eval: map[string]float64{}, State: map[string][]float32{}}
	for step, samples := range batches {
		b := randomBatch(tk, samples, uint64(step))
		result, err := e.Train(b, Progress{Step: step})
		if err != nil {
			t.Fatal(err)
		}
		tr.Batches, out.Losses, out.GradNorms = append(tr.Batches, b.Features), append(out.Losses, result.Loss), append(out.GradNorms, result.Learners[0].GradNorm)
	}
	b := randomBatch(tk, 11, 99)
	tr.Batches = append(tr.Batches, b.Features)
	metrics, err := e.Eval(b, Progress{})
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range metrics {
		out.Eval[m.Name] = m.Sum / m.Weight
	}
	for name, v := range snapshot(t, e) {
		if !strings.HasPrefix(name, "optimizer/") {
			out.State[name] = v.Data
		}
	}
	return tr, out
}
