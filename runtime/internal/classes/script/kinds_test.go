package script

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/model/engine"
)

const copies = `
def _dense(p, scope, x):
    return nn.relu(nn.matmul(x, scope.weight("w", [x.shape[-1], p.units])) + scope.bias("b", [p.units]))

MyDense = layer(doc = "Dense.", fields = {"units": field(int, doc = "Width.")}, forward = _dense)
Skip = layer(doc = "Residual.", fields = {"inner": field(layer, doc = "Branch.")}, forward = lambda p, scope, x: x + scope.call(p.inner, x))
Entropy = loss(doc = "Cross-entropy.", forward = lambda p, scope, logits, labels: nn.cross_entropy(logits, labels))
Halving = schedule(doc = "Halves.", value = lambda p, step: 1 / (1 << step // 2))
`

func TestCopiesGiveTheBuiltInLossesBitForBit(t *testing.T) {
	for _, c := range []struct{ copy, builtIn string }{
		{`MyDense(units = 5, name = "dense_0")`, `Dense(units = 5, activation = "relu")`},
		{`Skip(inner = MyDense(units = 4), name = "a")`, `Residual(layers = [Dense(units = 4, activation = "relu", name = "inner")], name = "a")`},
		{`loss = Entropy()`, ``},
		{`schedule = Halving()`, `schedule = StepwiseExponentialSchedule(decay = 0.5, num_steps_per_decay = 2)`},
	} {
		got, want := train(t, start(t, copies, c.copy), 8), train(t, start(t, "", c.builtIn), 8)
		if !slices.Equal(got, want) {
			t.Errorf("%s: got the losses %v, want %v", c.copy, got, want)
		}
	}
}

func TestALossIsWhatIsLogged(t *testing.T) {
	e := start(t, `Label = loss(doc = "The label.", forward = lambda p, scope, logits, labels: labels + 0 * nn.sum(logits))`, "loss = Label()")
	b := batch(e, 6, 1)
	if got, want := evaluate(t, e, b)["loss"], mean(input.Labels, b); math.Abs(got-want) > 1e-6 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func mean(feature string, batches ...*input.Batch) float64 {
	var sum, count float64
	for _, b := range batches {
		for _, v := range b.Features[slices.IndexFunc(b.Features, func(f input.Feature) bool { return f.Name == feature })].Data {
			sum, count = sum+float64(v), count+1
		}
	}
	return sum / count
}

// mine declares the class Mine, whose forward function has the given lines and returns x.
func mine(lines ...string) string {
	return "def _forward(p, scope, x):\n    " + strings.Join(append(lines, "return x"), "\n    ") + "\nMine = layer(doc = \"Mine.\", forward = _forward)\n"
}

func TestMetricsDoNotDependOnTheBatching(t *testing.T) {
	e := start(t, mine(`scope.metric("each", x)`, `scope.metric("scalar", nn.mean(x))`, `scope.metric("twos", x, nn.greater(x, 1))`), "Mine()")
	long, short := batch(e, 6, 1), batch(e, 1, 2)
	got, all := evaluate(t, e, long, short), mean(input.Inputs, long, short)
	for name, want := range map[string]float64{"mine_0/each": all, "mine_0/scalar": all, "mine_0/twos": 2} {
		if math.Abs(got[name]-want) > 1e-6 {
			t.Errorf("%s: got %v, want %v", name, got[name], want)
		}
	}
}

func TestAnExtraLossIsMinimized(t *testing.T) {
	e := start(t, mine(`scope.add_loss("pull", nn.abs(scope.scale("w", [])))`), "Mine()")
	train(t, e, 3)
	// While the gradient stays the same, Adam moves by the learning rate.
	if got := evaluate(t, e, batch(e, 6, 0))["mine_0/pull"]; math.Abs(got-0.7) > 1e-4 {
		t.Errorf("got %v, want 0.7", got)
	}
}

func TestOnlyTrainingUpdatesState(t *testing.T) {
	e := start(t, mine(
		`steps, total = scope.state("steps", [], initial = 10), scope.state("total", [])`,
		`scope.update(steps, steps + 1)`,
		`seen = scope.accumulator("seen", 0)`,
		`scope.after_step(lambda scope: scope.update(total, total + seen.value))`,
		`seen.set(seen.value + x.shape[0])`,
		`scope.metric("steps", steps)`, `scope.metric("total", total)`, `scope.metric("training", int(scope.training))`,
	), "Mine()")
	train(t, e, 3)
	got := evaluate(t, e, batch(e, 6, 0), batch(e, 6, 0))
	if got["mine_0/steps"] != 13 || got["mine_0/total"] != 18 || got["mine_0/training"] != 0 {
		t.Errorf("got %v, want 13 steps, a total of 18, and no training", got)
	}
}

func TestAScheduleThatFailsLater(t *testing.T) {
	for value, want := range map[string]string{
		`1 / (2 - step)`:                  `exp.star:1:\d+: train.learner.lr_schedule: .*division by zero \(when step is 2\)`,
		`1 if step < 2 else float("nan")`: `exp.star:1:\d+: .*value returned nan when step is 2`,
		`1 - step`:                        `value returned -1 when step is 2`,
		`[1, 1, None][step]`:              `value returned None when step is 2`,
	} {
		e := start(t, `Odd = schedule(doc = "Odd.", value = lambda p, step: `+value+")", "schedule = Odd()")
		train(t, e, 2)
		_, err := e.Train(batch(e, 6, 0), engine.Progress{Step: 2})
		if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want %s", value, err, want)
		}
	}
}
