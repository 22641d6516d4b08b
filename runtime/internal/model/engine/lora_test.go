package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// adapted has LoRA on a built-in layer, and on one in Starlark that reads its matrix w [18 12] by an expression.
func adapted(product, lora string) model {
	return model(`def _own(p, scope, x):
    w = scope.weight("w", [18, 12])
    return nn.tanh(`+product+`)
Own = layer(doc = "Multiplies.", forward = _own)
LORA = `+lora+"\n") + imageModel(`Flatten(), Dense(units = 12, lora = LORA), Own(lora = LORA)`, momentum+", ema_decay = 0.5")
}

const transposed = "nn.matmul(x, w, transpose = True)"

// referring is held to its start by a task that compares the two.
const referring = `def _forward(p, scope, batch):
    logits = scope.call(p.layers, batch["inputs"])
    drift = logits - scope.reference(p.layers, batch["inputs"])
    scope.add_loss("drift", drift * drift)
    return {"loss": nn.cross_entropy(logits, batch["labels"])}
Held = task(doc = "Stays near its start.", fields = {"layers": field([layer], doc = "Layers.")}, forward = _forward)
experiment = Held(layers = [Flatten(), Dense(units = 12, lora = LoRA(rank = 2)), Dropout(), Dense(units = 6)], cluster = Cluster(CLUSTER),
    input = {"train": images, "test": images}, train = Train(max_steps = 1, ` + momentum + `))`

func valuesOf(state []Tensor, name string) []float32 {
	return state[slices.IndexFunc(state, func(t Tensor) bool { return t.Name == name })].Data
}

func untrained(r runner) (stretch, error) { return r.steps(0, 0) }

func TestLoRATrainsTheAdaptersInThePlaceOfTheMatrices(t *testing.T) {
	m := adapted(transposed, "LoRA(rank = 2, dropout = 0.1)")
	before, after := each(t, m, layout{}, untrained).State, each(t, m, layout{}, trainAndEvaluate).State
	for name, trains := range map[string]bool{
		"dense_0/w": false, "dense_0/w/lora_a": true, "dense_0/w/lora_b": true, "dense_0/b": true,
		"own_0/w": false, "own_0/w/lora_a": true, "own_0/w/lora_b": true,
	} {
		if slices.Equal(valuesOf(before, name), valuesOf(after, name)) == trains {
			t.Errorf("%s: got the opposite of trains = %t", name, trains)
		}
	}
	for name, bound := range map[string]float32{"dense_0/w/lora_a": 0.10207, "dense_0/w/lora_b": 0, "own_0/w/lora_a": 0, "own_0/w/lora_b": 0.28868} {
		if most := slices.Max(valuesOf(before, name)); most > bound || most < 0.7*bound {
			t.Errorf("%s starts at up to %v, want 1/√inputs or zero: %v", name, most, bound)
		}
	}
	steps, _, err := compileAll(multitask.Of(m.on(t, layout{})), anyVocabulary)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range steps[0].plan.Launches {
		if shape := l.Out[0].Shape; shape.Equal(ir.Shape{96, 12}) || shape.Equal(ir.Shape{18, 12}) {
			t.Errorf("%s makes a tensor %v, as large as a frozen matrix", l.Op.Name(), shape)
		}
	}
}

func TestAMatrixThatNoMatmulReadsIsAdaptedAlike(t *testing.T) {
	const lora = "LoRA(rank = 2, alpha = 3)"
	const widened = "nn.concat([x, x[\":\", \":6\"]], axis = -1)"
	factored := each(t, adapted("nn.matmul("+widened+", w)", lora), layout{}, trainAndEvaluate)
	summed := each(t, adapted("nn.matmul("+widened+", w + 0)", lora), layout{}, trainAndEvaluate)
	if !slices.EqualFunc(factored.State, summed.State, near) {
		t.Error("x·w + s(x·a)·b trains otherwise than x·(w + s·a·b)")
	}
}

func TestLoRAWithoutEffectIsRefused(t *testing.T) {
	for want, m := range map[string]model{
		"layers[0].lora: has no effect":         imageModel("Flatten(lora = LoRA())", momentum),
		"layers[2].lora.dropout: has no effect": adapted("nn.matmul(x, w + 0, transpose = True)", "LoRA(dropout = 0.5)"),
		"call the model itself first":           model(strings.Replace(referring, "scope.call", "scope.reference", 1)),
	} {
		if _, err := Check(m.on(t, layout{})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAReferenceStaysAtTheStart(t *testing.T) {
	before, after := each(t, referring, layout{}, untrained).State, each(t, referring, layout{}, trainAndEvaluate).State
	const name = "layers/dense_1/w"
	if start := valuesOf(before, name); !slices.Equal(start, valuesOf(after, ir.StartPath(name))) || slices.Equal(start, valuesOf(after, name)) {
		t.Errorf("want %s to move, and its copy to stay", name)
	}
	if slices.ContainsFunc(after, func(v Tensor) bool { return v.Name == ir.StartPath("layers/dense_0/w") }) {
		t.Error("a frozen matrix has a copy")
	}
}
