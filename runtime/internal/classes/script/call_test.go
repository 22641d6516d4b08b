package script

import (
	"slices"
	"testing"
)

// Each case works out x·x - x in another way.
func TestLayersTakeAndReturnSeveralTensors(t *testing.T) {
	const declarations = `
def _minus_any(p, scope, x, b = None):
    return x - b if type(b) == "tensor" else x

def _minus_all(p, scope, *by_position, **by_name):
    a, b = list(by_position) + by_name.values()
    return a - b

Pair = layer(doc = "A tuple.", forward = lambda p, scope, x: (x * x, x))
Named = layer(doc = "A dict.", forward = lambda p, scope, x: {"b": x, "a": x * x})
Minus = layer(doc = "Two tensors.", forward = lambda p, scope, a, b: a - b)
MinusAny = layer(doc = "One or two.", forward = _minus_any)
MinusKeyword = layer(doc = "One by name.", forward = lambda p, scope, x, *, b: x - b)
MinusAll = layer(doc = "Any.", forward = _minus_all)
`
	losses := func(formula, inner string) []float64 {
		caller := `Caller = layer(doc = "Calls.", fields = {"inner": field([layer], doc = "In turn.")}, forward = lambda p, scope, x: ` + formula + ")\n"
		return train(t, start(t, declarations+caller, "Caller(inner = ["+inner+"])"), 2)
	}
	want := losses("x * x - x", "")
	for _, c := range []struct{ formula, inner string }{
		{"scope.call(p.inner[0], x * x, x)", "Minus()"},
		{"scope.call(p.inner[0], b = x, a = x * x)", "Minus()"},
		{"scope.call(p.inner[0], x * x, x)", "MinusAny()"},
		{"scope.call(p.inner[0], x * x - x, b = None)", "MinusAny()"},
		{"scope.call(p.inner[0], x * x, b = x)", "MinusKeyword()"},
		{"scope.call(p.inner[0], x * x, x)", "MinusAll()"},
		{"scope.call(p.inner[0], x * x, anything = x)", "MinusAll()"},
		{"scope.call(p.inner, x)[0] - scope.call(p.inner, x)[1]", "Pair()"},
		{`scope.call(p.inner, x)["a"] - scope.call(p.inner, x)["b"]`, "Named()"},
		{"scope.call(p.inner, x)", "Pair(), Minus()"},
		{"scope.call(p.inner, x)", "Named(), Minus()"},
		{"scope.call(p.inner, x)", "Sequential(layers = [Pair()]), Sequential(layers = [Minus()])"},
		{"scope.call(p.inner, x)", "Named(), Sequential(layers = [Minus()])"},
		{"scope.call(p.inner, x * x + x, b = x)", "Minus(), Flatten(), Sequential(layers = [Flatten(), MinusKeyword()])"},
		{"scope.call(p.inner, x * x, b = x) - x * x", "Residual(layers = [MinusAny()])"},
	} {
		if got := losses(c.formula, c.inner); !slices.Equal(got, want) {
			t.Errorf("%s with %s: got the losses %v, want %v", c.formula, c.inner, got, want)
		}
	}
}

const twice = `
def _count(p, scope, x):
    calls = scope.state("calls", [])
    scope.update(calls, calls + 1)
    scope.metric("calls", calls)
    return x

def _differ(p, scope, x):
    scope.metric("same", nn.equal(scope.call(p.inner, x), scope.call(p.inner, x)))
    return x

Count = layer(doc = "Counts its calls in training.", forward = _count)
Noise = layer(doc = "Noise.", forward = lambda p, scope, x: scope.uniform("u", x.shape))
Twice = layer(doc = "Calls twice.", fields = {"inner": field(layer, doc = "Called.")}, forward = _differ)
`

func TestStateOfASharedOrFrozenLayer(t *testing.T) {
	for arguments, want := range map[string]float64{
		"Twice(inner = Count())":                                    6,
		"Twice(inner = Count(), trainable = False)":                 0,
		"Twice(inner = Count(trainable = True), trainable = False)": 6,
	} {
		e := start(t, twice, arguments)
		train(t, e, 3)
		if got, ok := evaluate(t, e, batch(e, 6, 0))["twice_0/inner/calls"]; !ok || got != want {
			t.Errorf("%s: counted %v calls in three steps, want %v", arguments, got, want)
		}
	}
}

func TestEachCallDrawsItsOwnNoise(t *testing.T) {
	e := start(t, twice, "Twice(inner = Noise())")
	if got, ok := evaluate(t, e, batch(e, 6, 0))["twice_0/same"]; !ok || got != 0 {
		t.Errorf("a share of %v of two calls' noise is the same, want none", got)
	}
}
