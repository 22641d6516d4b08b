package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/input"
)

const perceptron = `Flatten(), Dense(units = 4, activation = "tanh")`

func TestAccumulatedBatchesEqualOneLargeBatch(t *testing.T) {
	const updates, parts = 3, 4
	bounds := [parts + 1]int{0, 1, 6, 8, 11}
	for _, rule := range []string{"SGD()", "Momentum()", "Adam()", "AdamW(weight_decay = 2)", "RMSProp(momentum = 0.5, epsilon = 0.1)", "Adagrad()", "AdaDelta()"} {
		tk := classifier(t, perceptron, "train.optimizer="+rule)
		whole := start(t, tk)
		split := start(t, classifier(t, perceptron, fmt.Sprintf("train.optimizer=Accumulator(optimizer_tpl = %s, accum_steps = %d)", rule, parts)))
		for update := range updates {
			b := randomBatch(tk, bounds[parts], uint64(update))
			trainOn(t, whole, b, update)
			for part := range parts {
				trainOn(t, split, rowsOf(b, bounds[part], bounds[part+1]-bounds[part]), update*parts+part)
			}
		}
		got := snapshot(t, split)
		maps.DeleteFunc(got, func(name string, _ Tensor) bool { return strings.Contains(name, "/accumulat") })
		if diff := cmp.Diff(snapshot(t, whole), got, cmpopts.EquateApprox(1e-5, 1e-5)); diff != "" {
			t.Errorf("%s (-whole +accumulated):\n%s", rule, diff)
		}
	}
}

func TestAccumulationResumesMidway(t *testing.T) {
	const stop, end = 4, 10
	tk := classifier(t, perceptron, "train.optimizer=Accumulator(accum_steps = 3)")
	straight, resumed := start(t, tk), start(t, tk)
	for step := range end {
		if step == stop {
			if err := resumed.Restore(state(t, straight)); err != nil {
				t.Fatal(err)
			}
		}
		b := randomBatch(tk, 2+step%4, uint64(step))
		trainOn(t, straight, b, step)
		if step >= stop {
			trainOn(t, resumed, b, step)
		}
	}
	if diff := cmp.Diff(snapshot(t, straight), snapshot(t, resumed)); diff != "" {
		t.Errorf("state (-straight +resumed):\n%s", diff)
	}
}

func TestAccumulationResumesWithoutTheWeightsOfItsBatches(t *testing.T) {
	tk := classifier(t, perceptron, "train.optimizer=Accumulator(accum_steps = 3)")
	straight, resumed := start(t, tk), start(t, tk)
	trainOn(t, straight, randomBatch(tk, 6, 0), 0)
	released := slices.DeleteFunc(state(t, straight), func(v Tensor) bool { return strings.HasPrefix(v.Name, "optimizer/accumulator/") })
	if err := resumed.Restore(released); err != nil {
		t.Fatal(err)
	}
	for _, e := range []*Engine{straight, resumed} {
		trainOn(t, e, randomBatch(tk, 6, 1), 1)
		trainOn(t, e, randomBatch(tk, 2, 2), 2)
	}
	if diff := cmp.Diff(snapshot(t, straight), snapshot(t, resumed)); diff != "" {
		t.Errorf("state (-straight +resumed):\n%s", diff)
	}
}

// With an output of zeros, each of the 11 tokens has the probability 1/11. So at the rate 1,
// a token's bias moves by its share of the labels, less that.
func TestAccumulatedBatchesCountByTheirTokens(t *testing.T) {
	tk := languageModel(t, "", "params_init=ConstantInit(value = 0)", "train.learning_rate=1",
		"train.optimizer=Accumulator(optimizer_tpl = SGD(), accum_steps = 2)")
	e := start(t, tk)
	trainOn(t, e, textBatch(tk, []float32{0, 1}, 0), 0)
	trainOn(t, e, textBatch(tk, []float32{0, 2, 2, 2, 2, 2, 2, 2}, 0), 1)
	want := []float32{-1. / 11, 1./8 - 1./11, 7./8 - 1./11}
	if diff := cmp.Diff(want, snapshot(t, e)["output/b"].Data[:3], cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Errorf("output/b (-want +got):\n%s", diff)
	}
}

func trainOn(t *testing.T, e *Engine, b *input.Batch, step int) {
	t.Helper()
	if _, err := e.Train(b, Progress{Step: step}); err != nil {
		t.Fatal(err)
	}
}

func rowsOf(b *input.Batch, first, count int) *input.Batch {
	part := &input.Batch{}
	part.Resize(slices.Clone(b.Features), count)
	for i, f := range b.Features {
		copy(part.Features[i].Data, f.Data[first*len(f.Data)/b.Samples:])
	}
	return part
}
