package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// denoiser is a declared task with weights, noise in evaluation, an extra loss and eval.metrics.
func denoiser(optimizer string) model {
	return model(`def _forward(p, scope, batch):
    x = nn.reshape(batch["inputs"], [len(batch["inputs"]), -1])
    hidden = scope.call(p.layers, x + scope.normal("noise", x.shape))
    logits = nn.matmul(hidden, scope.weight("w", [12, 6]))
    scope.add_loss("size", 0.01 * hidden * hidden)
    return {"loss": nn.cross_entropy(logits, batch["labels"]), "weight": batch["labels"], "logits": logits, "first": logits[":", 0]}
Denoiser = task(doc = "Classifies through noise.", fields = {"layers": field([layer], doc = "Layers.")}, forward = _forward)

def _lazy(p, scope, weight, gradient, rate):
    decay, last = scope.state("decay", [], initial = 1), scope.state("last", weight.shape)
    scope.update(decay, 0.9 * decay)
    scope.update(last, gradient)
    return scope.call(p.inner, weight, (gradient + decay * last) / weight.shape[0] / (1 + scope.step), rate)
Lazy = optimizer(doc = "Is elementwise, but reads the shape.", fields = {"inner": field(optimizer, doc = "Steps.")}, update = _lazy)

def _factored(p, scope, weight, gradient, rate):
    rows = scope.state("rows", weight.shape[:-1] + (1,), initial = 1)
    scope.update(rows, 0.9 * rows + nn.sum(gradient * gradient, axis = -1, keepdims = True))
    return weight - rate * (gradient + 0.01 * scope.normal("noise", weight.shape)) * nn.rsqrt(rows)
Factored = optimizer(doc = "Takes the norm of each row.", update = _factored)

experiment = Denoiser(layers = [Dense(units = 12, activation = "tanh")], cluster = Cluster(CLUSTER), input = {"train": images, "test": images},
    eval = Eval(metrics = [F1(), AveragePrecision(), R2(output = "first")]),
    train = Train(max_steps = 1, learning_rate = 0.02, ema_decay = 0.5, optimizer = ` + optimizer + `))`)
}

func TestAnOptimizerThatTakesANorm(t *testing.T) {
	m := denoiser("Factored()")
	want := each(t, m, layout{}, trainAndEvaluate)
	for _, l := range []layout{two, three} {
		got := each(t, m, l, trainAndEvaluate)
		if diff := cmp.Diff(want.Figures, got.Figures, cmpopts.EquateApprox(1e-5, 0)); diff != "" || !slices.EqualFunc(want.State, got.State, near) {
			t.Errorf("%v ends in another state than one process, or reports other figures:\n%s", l, diff)
		}
	}
	for _, l := range []layout{twoOut, threeIn} {
		if _, err := Check(m.on(t, l)); err == nil || !strings.Contains(err.Error(), "cluster.layout shards it") || !strings.Contains(err.Error(), "exp.star:19:") {
			t.Errorf("%v: got %v, want a refusal at the optimizer's line", l, err)
		}
	}
}
