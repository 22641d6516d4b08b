package engine

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/runtime/input"
)

func TestLearnersThatSplitAModelEqualOne(t *testing.T) {
	tk := classifier(t, everyLayer)
	split := classifier(t, everyLayer, `train.learner=[
		Learner(name = "head", learning_rate = 0.01, bprop_variable_filter = "^output/"),
		Learner(learning_rate = 0.01, bprop_variable_exclusion = "^output/")]`)
	one, two := start(t, tk), start(t, split)
	for step := range 3 {
		b := randomBatch(tk, 6, uint64(step))
		trainOn(t, one, b, step)
		trainOn(t, two, b, step)
	}
	got := map[string]Tensor{}
	for name, v := range snapshot(t, two) {
		v.Name = strings.NewReplacer("/head/", "/", "/learner_1/", "/").Replace(name)
		got[v.Name] = v
	}
	if diff := cmp.Diff(snapshot(t, one), got); diff != "" {
		t.Errorf("state (-one +two):\n%s", diff)
	}
}

func TestAFrozenTrunkHasNoBackwardPass(t *testing.T) {
	d, err := Describe(classifier(t, "Flatten(), Dense(units = 50, bias = False)", "train.bprop_variable_filter=^output/"))
	if err != nil {
		t.Fatal(err)
	}
	if got, forward := d.Layers[1].FLOPs, int64(2*6*144*50); got != forward {
		t.Errorf("the frozen layer costs %d FLOPs, want %d", got, forward)
	}
}

func TestASkippedStepChangesNothing(t *testing.T) {
	tk := classifier(t, everyLayer, "train.skip_non_finite_steps=True", "train.ema_decay=0.9", "train.vn_std=0.1")
	e, b := start(t, tk), randomBatch(tk, 6, 1)
	trainOn(t, e, b, 0)
	before := snapshot(t, e)
	b.Features[0].Data[17] = float32(math.NaN())
	if result, err := e.Train(b, Progress{Step: 1}); err != nil || !result.Skipped {
		t.Fatalf("got %+v and error %v, want a skipped step", result, err)
	}
	if diff := cmp.Diff(before, snapshot(t, e)); diff != "" {
		t.Error(diff)
	}
}

func evalLoss(t *testing.T, e *Engine, b *input.Batch) float64 {
	t.Helper()
	metrics, err := e.Eval(b, Progress{})
	if err != nil {
		t.Fatal(err)
	}
	return metrics[0].Value()
}

func TestEvaluationReadsAveragesAndNoNoise(t *testing.T) {
	for _, movingVars := range []string{"False", "True"} {
		tk := classifier(t, everyLayer, "train.optimizer=SGD()", "train.vn_std=0.1", "train.ema_decay=0.9", "train.ema_decay_moving_vars="+movingVars)
		e, b := start(t, tk), randomBatch(tk, 6, 1)
		for step := range 3 {
			trainOn(t, e, b, step)
		}
		trained, plain := snapshot(t, e), start(t, classifier(t, everyLayer, "train.optimizer=SGD()"))
		if _, has := trained["batch_norm_0/moving_mean/ema"]; has != (movingVars == "True") {
			t.Errorf("ema_decay_moving_vars = %s, but the statistics have averages: %v", movingVars, has)
		}
		averaged := state(t, plain)
		for i, v := range averaged {
			averaged[i].Data = trained[v.Name].Data
			if average, ok := trained[v.Name+"/ema"]; ok {
				averaged[i].Data = average.Data
			}
		}
		if err := plain.Restore(averaged); err != nil {
			t.Fatal(err)
		}
		if got, want := evalLoss(t, e, b), evalLoss(t, plain, b); got != want {
			t.Errorf("got the loss %v, want that of the averages, %v", got, want)
		}
	}
}

// noiseAt recovers the noise on the weights of output, which are 3. On inputs
// of 0 and two classes, SGD moves each bias before them by half the difference
// of two such weights, and this returns that times √2, to have their variance.
func noiseAt(t *testing.T, step int, sets ...string) []float32 {
	t.Helper()
	tk := classifier(t, "Flatten(), Dense(units = 4000, vn = VariationalNoise(global_vn = False))", append(sets,
		"input={'train': IdxImages(images='x', labels='y', shape=[1, 1, 1], batch_size=1)}", "num_classes=2",
		"params_init=ConstantInit(value = 3)", "train.optimizer=SGD()", "train.learning_rate=1.41421356")...)
	e, b := start(t, tk), randomBatch(tk, 1, 1)
	b.Features[0].Data[0], b.Features[1].Data[0] = 0, 0
	trainOn(t, e, b, step)
	after := snapshot(t, e)
	if w := after["output/w"].Data; slices.Min(w) != 3 || slices.Max(w) != 3 {
		t.Error("the noise reached the stored weights")
	}
	return after["dense_0/b"].Data
}

func TestWeightNoise(t *testing.T) {
	for _, c := range []struct {
		set                 string
		deviation, kurtosis float64
	}{
		{"train.vn_std=0.5", 0.5, 3},
		{"vn=VariationalNoise(scale = 1, use_uniform_noise = True)", math.Sqrt(1.0 / 12), 2.4},
		{"vn=VariationalNoise(scale = 0.1, weight_norm_type = 'L2')", 0.3, 3},
		{"vn=VariationalNoise(scale = 0.2, weight_norm_type = 'Linf')", 0.6, 3},
	} {
		const start = "train.vn_start_step=2"
		if early := noiseAt(t, 1, c.set, start); slices.Max(early) > 1e-6 {
			t.Errorf("%s: there is noise before the start", c.set)
		}
		noise := noiseAt(t, 2, c.set, start)
		if !slices.Equal(noise, noiseAt(t, 2, c.set)) || slices.Equal(noise, noiseAt(t, 3, c.set)) {
			t.Errorf("%s: the step should decide the noise", c.set)
		}
		var second, fourth float64
		for _, x := range noise {
			square := float64(x) * float64(x)
			second, fourth = second+square/float64(len(noise)), fourth+square*square/float64(len(noise))
		}
		deviation, kurtosis := math.Sqrt(second), fourth/(second*second)
		if math.Abs(deviation/c.deviation-1) > 0.04 || math.Abs(kurtosis-c.kurtosis) > 0.25 {
			t.Errorf("%s: got deviation %g and kurtosis %g, want %g and %g", c.set, deviation, kurtosis, c.deviation, c.kurtosis)
		}
	}
}
