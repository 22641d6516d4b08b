package engine

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/quant"
	"github.com/lingo/lingo/runtime/task"
)

func clipped(t *testing.T, schedule quant.ClippingSchedule, values ...float64) func(step int) []float32 {
	return formula(t, func(s *graph.Scope) []graph.Tensor {
		return []graph.Tensor{quant.Weight(s, &quant.SymmetricScheduledClipQDomain{Schedule: schedule}, vectorOf(s, values...))}
	})
}

func TestLinearClippingCapSchedule(t *testing.T) {
	run := clipped(t, &quant.LinearClippingCapSchedule{Start: 50, End: 100, StartCap: 6, EndCap: 1}, -100, 100, 0.3)
	for step, limit := range map[int]float32{25: 6, 50: 6, 60: 5, 70: 4, 80: 3, 90: 2, 100: 1, 110: 1} {
		expectValues(t, fmt.Sprint("step ", step), run(step), -limit, limit, 0.3)
	}
}

func TestFakeQuantizationSchedule(t *testing.T) {
	const x = 0.123456
	run := clipped(t, &quant.FakeQuantizationSchedule{ClipStart: 5, ClipEnd: 10, QuantStart: 15, StartCap: 6, EndCap: 1, Bits: 8}, -100, 100, -x, x)
	for step, want := range map[int][]float32{
		0: {-100, 100, -x, x}, 5: {-6, 5.953125, -x, x}, 7: {-4, 3.96875, -x, x},
		10: {-1, 0.9921875, -x, x}, 11: {-1, 0.9921875, -x, x},
		15: {-1, 0.9921875, -0.125, 0.125}, 16: {-1, 0.9921875, -0.125, 0.125},
	} {
		expectValues(t, fmt.Sprint("step ", step), run(step), want...)
	}
}

func TestTheGradientPassesWithinTheRange(t *testing.T) {
	run := formula(t, func(s *graph.Scope) []graph.Tensor {
		x, schedule := vectorOf(s, -1.1, -1, 0.2, 0.5, 0.6), &quant.FakeQuantizationSchedule{QuantStart: 1, EndCap: 1, Bits: 2}
		return []graph.Tensor{gradientOf(quant.Weight(s, &quant.SymmetricScheduledClipQDomain{Schedule: schedule}, x).Times(3), x)}
	})
	expectValues(t, "clipping", run(0), 0, 3, 3, 3, 0)
	expectValues(t, "rounding", run(1), 0, 3, 3, 3, 0)
}

// nearestLevels searches the values that whole numbers of that many bits stand for.
func nearestLevels(x []float64, margin float64, bits int) (rounded []float32) {
	low, high, levels := min(slices.Min(x), -margin), max(slices.Max(x), margin), 1<<bits
	step := (high - low) / float64(levels-1)
	for _, v := range x {
		best := 0.0
		for i := range levels {
			if level := (float64(i) + math.Round(low/step)) * step; math.Abs(level-v) < math.Abs(best-v) {
				best = level
			}
		}
		rounded = append(rounded, float32(best))
	}
	return rounded
}

func TestPassiveWeightsAgreeWithPlainLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 12 {
		d := &quant.PassiveAsymQDomain{Bits: 2 + i%7, WeightEpsilon: float64(i % 2), DelayStart: 1}
		x, shift := make([]float64, 20), float64(i%3-1)*4
		var plain []float32
		for j := range x {
			x[j] = random.NormFloat64() + shift
			plain = append(plain, float32(x[j]))
		}
		run := formula(t, func(s *graph.Scope) []graph.Tensor { return []graph.Tensor{quant.Weight(s, d, vectorOf(s, x...))} })
		expectValues(t, "before the start", run(0), plain...)
		expectValues(t, fmt.Sprint(d.Bits, " bits"), run(1), nearestLevels(x, d.WeightEpsilon, d.Bits)...)
	}
}

func TestTrainingKeepsWhatWouldBecomeNaN(t *testing.T) {
	run := formula(t, func(s *graph.Scope) []graph.Tensor {
		return []graph.Tensor{quant.Weight(s, &quant.PassiveAsymQDomain{Bits: 8}, vectorOf(s, 0.3, math.Inf(1))).Slice(0, 0, 1)}
	})
	expectValues(t, "the neighbour of an infinity", run(0), 0.3)
}

func TestRangesFollowWhatAStepSaw(t *testing.T) {
	for freeze, want := range map[bool][]float32{false: {-1.5, 2, -1, 1}, true: {-1, 1, -1, 1}} {
		run := formula(t, func(s *graph.Scope) []graph.Tensor {
			d := &quant.PassiveAsymQDomain{Bits: 8, EMADecay: 0.75, DefaultMin: -1, DefaultMax: 1, Freeze: freeze}
			used, unused := quant.Activation(s, d, "used"), quant.Activation(s, d, "unused")
			used(vectorOf(s, -3, 1), s.Const(1))
			used(vectorOf(s, 5, -100), vectorOf(s, 1, 0))
			out := []graph.Tensor{unused(vectorOf(s, 7), s.Const(0))}
			for _, name := range []string{"used_min", "used_max", "unused_min", "unused_max"} {
				out = append(out, s.Variable("qdomain/"+name))
			}
			return out
		})
		expectValues(t, "an empty range and the defaults", run(0), 0, -1, 1, -1, 1)
		expectValues(t, fmt.Sprint("freeze = ", freeze), run(1)[1:], want...)
	}
}

// quantizedCell returns a language model whose every layer has the qdomain.
func quantizedCell(t *testing.T, cell, qdomain string, sets ...string) task.Task {
	sets = append([]string{"qdomain=" + qdomain, "embedding.qdomain=" + qdomain, "train.optimizer=SGD()", "train.learning_rate=1"}, sets...)
	return languageModel(t, cell+"(units = 7, qdomain = "+qdomain+")", sets...)
}

// trainOnText takes a full batch and then a short one that continues it, with that token for padding.
func trainOnText(t *testing.T, tk task.Task, padding float32) (*Engine, map[string]Tensor) {
	e := start(t, tk)
	for i, tokens := range [][]float32{someTokens[:9], someTokens[8:]} {
		b := textBatch(tk, tokens, float32(i))
		for _, f := range b.Features {
			for j := len(tokens) - 1; f.Name == input.Inputs && j < len(f.Data); j++ {
				f.Data[j] = padding
			}
		}
		if _, err := e.Train(b, Progress{Step: i}); err != nil {
			t.Fatal(err)
		}
	}
	return e, snapshot(t, e)
}

func TestAnUnrolledCellLearnsAsTheKernelDoes(t *testing.T) {
	for _, cell := range []string{"LSTM", "GRU"} {
		_, want := trainOnText(t, quantizedCell(t, cell, "IdentityQDomain()"), 0)
		_, got := trainOnText(t, quantizedCell(t, cell, "PassiveAsymQDomain(delay_start_steps = -1)"), 0)
		for name, v := range want {
			if diff := cmp.Diff(v.Data, got[name].Data, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
	}
}

func TestAnLSTMRoundsItsStates(t *testing.T) {
	carried := func(qdomain, name string) []float32 {
		_, state := trainOnText(t, quantizedCell(t, "LSTM", qdomain, "train.learning_rate=0"), 0)
		return state["lstm_0/"+name].Data
	}
	for _, name := range []string{"h", "c"} {
		coarse := carried("SymmetricScheduledClipQDomain(cc_schedule = FakeQuantizationSchedule(clip_end_step = 0, quant_start_step = 0, bits = 6))", name)
		if slices.Max(coarse) == 0 || slices.ContainsFunc(coarse, func(v float32) bool { return v*32 != float32(int(v*32)) }) {
			t.Errorf("got %s = %v, want multiples of 1/32", name, coarse)
		}
	}
}

func TestPaddingHasNoEffectOnRanges(t *testing.T) {
	tk := quantizedCell(t, "LSTM", "PassiveAsymQDomain(bits = 4, ema_decay = 0.5)")
	_, a := trainOnText(t, tk, 0)
	_, b := trainOnText(t, tk, 10)
	maps.DeleteFunc(a, func(name string, _ Tensor) bool { return !strings.Contains(name, "/qdomain/") })
	if len(a) != 8 {
		t.Errorf("got the ranges %v, want both ends of the gates, c, h and the logits", slices.Sorted(maps.Keys(a)))
	}
	for name, v := range a {
		if v.Data[0] != b[name].Data[0] || math.Abs(float64(v.Data[0])) == 1 {
			t.Errorf("%s is %v or %v by the padding, want one value that has left the default", name, v.Data, b[name].Data)
		}
	}
}

func TestQuantizedDecodingAgreesWithEvaluation(t *testing.T) {
	tk := quantizedCell(t, "LSTM", "PassiveAsymQDomain(bits = 4, ema_decay = 0.5)")
	e, _ := trainOnText(t, tk, 0)
	d, err := e.Decoder("", Progress{})
	if err == nil {
		err = d.Begin(Batch{Texts: 1, Beams: 1, Tokens: 8})
	}
	if err != nil {
		t.Fatal(err)
	}
	for i, tokens := range [][]float32{someTokens[:9], someTokens[8:]} {
		metrics, err := e.Eval(textBatch(tk, tokens, float32(i)), Progress{})
		if err != nil {
			t.Fatal(err)
		}
		if want := decodedLoss(t, d, tokens); math.Abs(metrics[0].Sum-want) > 1e-5*want {
			t.Errorf("batch %d: got a loss of %g, want %g", i, metrics[0].Sum, want)
		}
	}
}
