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
	const updates, parts, samples = 3, 4, 2
	for _, rule := range []string{"SGD()", "Momentum()", "Adam()", "AdamW(weight_decay = 2)", "RMSProp(momentum = 0.5, epsilon = 0.1)", "Adagrad()", "AdaDelta()"} {
		tk := classifier(t, perceptron, "train.optimizer="+rule)
		whole := start(t, tk)
		split := start(t, classifier(t, perceptron, fmt.Sprintf("train.optimizer=Accumulator(optimizer_tpl = %s, accum_steps = %d)", rule, parts)))
		for update := range updates {
			b := randomBatch(tk, parts*samples, uint64(update))
			trainOn(t, whole, b, update)
			for part := range parts {
				trainOn(t, split, rowsOf(b, part*samples, samples), update*parts+part)
			}
		}
		got := snapshot(t, split)
		maps.DeleteFunc(got, func(name string, _ Tensor) bool { return strings.HasSuffix(name, "/accumulated") })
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
		b := randomBatch(tk, 6, uint64(step))
		trainOn(t, straight, b, step)
		if step >= stop {
			trainOn(t, resumed, b, step)
		}
	}
	if diff := cmp.Diff(snapshot(t, straight), snapshot(t, resumed)); diff != "" {
		t.Errorf("state (-straight +resumed):\n%s", diff)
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
