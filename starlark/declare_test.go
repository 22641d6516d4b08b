package starlark_test

import (
	"io/fs"
	"strings"
	"testing"
	"time"

	interpreter "go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark"
)

const helpers = `
K = 10
def shift(x, by = [1, 2][1], *, scale = K):
    return x * scale + by + K

def make(gain):
    offsets = {"a": (gain,), "b": [float("inf")]}
    def forward(p, x):
        """Its own
   docstring."""
        twice = lambda v: v * 2  # a remark
        return [twice(shift(x)) + offsets["a"][0] + p.n, """two
    lines""", offsets["b"][:1]]
    return layer(doc = "Doc.", fields = {"n": field(int, 1, min = 0), "inner": field(layer, Dense(units = 3))}, forward = forward)
`

const usesHelpers = `
load("lib.star", "make", move = "shift")
K, root, steps, unrelated = [3], math.sqrt, range(1, 4), 1
Plain, Block = Dense, make(5)
template, stack = Block(n = 2), Task(layers = [Plain(units = 6)]).layers
Dense = layer(forward = lambda p, x: [move(x), root(4), list(steps), template.n, Dense().cls,
    Plain(units = 1).units, stack.dense_0.units] + K[0:])
experiment = Task(layers = [Block(), Dense(), Plain(units = 2)])
`

func loadFiles(t *testing.T, main, lib string, limits starlark.Limits) *params.Params {
	t.Helper()
	result, err := starlark.Load("main.star", starlark.Options{Limits: limits, ReadFile: func(name string) ([]byte, error) {
		if text := map[string]string{"main.star": main, "lib.star": lib}[name]; text != "" {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}})
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, main)
	}
	return result.Params
}

func nodeAt(t *testing.T, root *params.Params, path string) *params.Params {
	t.Helper()
	v, err := root.Get(path)
	if err != nil {
		t.Fatal(err)
	}
	return v.(*params.Params)
}

func TestStarKeepsDeclaredClasses(t *testing.T) {
	original := loadFiles(t, usesHelpers, helpers, starlark.Limits{})
	text := params.Star(original)
	kept := loadFiles(t, text, "", starlark.Limits{})
	if !kept.Equal(original) || params.Hash(kept) != params.Hash(original) {
		t.Errorf("got the changes %v, in:\n%s", params.Diff(original, kept), text)
	}
	if !strings.Contains(text, "\n    twice = lambda v: v * 2  # a remark\n") || strings.Contains(text, "unrelated") {
		t.Errorf("want the functions as they were written, and nothing else; got:\n%s", text)
	}
	for path, want := range map[string]string{
		"layers[0]": `[50, "two\n    lines", [+inf]]`,
		"layers[1]": `[22, 2.0, [1, 2, 3], 2, "Dense", 1, 6, 3]`,
	} {
		for _, root := range []*params.Params{original, kept} {
			if got, err := starlark.Call(nodeAt(t, root, path), interpreter.MakeInt(1)); err != nil || got.String() != want {
				t.Errorf("%s: got %v (%v), want %s", path, got, err, want)
			}
		}
	}
}

func TestWhatCountsAsCode(t *testing.T) {
	original := loadFiles(t, usesHelpers, helpers, starlark.Limits{})
	for _, c := range []struct {
		old, new string
		counts   bool
	}{
		{"K = 10", "K = 11", true},
		{"by + K", "by - K", true},
		{"[1, 2][1]", "[1, 2][0]", true},
		{"move(x)", "move(x + 1)", true},
		{"make(5)", "make(6)", true},
		{"[:1]", "[1:]", true},
		{"scale + by", "(scale + by)", true},
		{"field(int, 1", "field(int, 0", true},
		{"math.sqrt", "math.exp", true},
		{"Block(n = 2)", "Block(n = 3)", true},
		{"x * scale", "(x\n * scale)", false},
		{"a remark", "another", false},
		{"Its own", "Another", false},
		{"Doc.", "Other.", false},
		{"shift", "nudge", false},
		{"K = 10", "other = 1\nK = 5 + 5", false},
	} {
		edit := strings.NewReplacer(c.old, c.new).Replace
		edited := loadFiles(t, edit(usesHelpers), edit(helpers), starlark.Limits{})
		changes := params.Diff(original, edited)
		if recoded := len(changes) > 0 && changes[0].Recoded != nil; recoded != c.counts || c.counts == (params.Hash(edited) == params.Hash(original)) {
			t.Errorf("%q to %q: got the changes %v, want a change of code and hash: %v", c.old, c.new, changes, c.counts)
		}
	}
}

func TestCodeIsComparedByMeaning(t *testing.T) {
	const code = `
def mix(a, b):
    return a - b
def forward(p, x, memory = None, mask = None):
    kept = [item * 4 for item in x]
    other = mix(a = kept, b = x)
    return CALL, other, memory, mask
Mine = layer(forward = forward)
experiment = Task(layers = [Mine()])
`
	const indirect = "[mix][0](a = 1, b = 2)"
	for _, c := range []struct {
		call   string
		edits  []string
		counts bool
	}{
		{"kept", []string{"kept", "held", "item", "v"}, false},
		{"kept", []string{"(p, x", "(self, h", "in x", "in h", "= x", "= h"}, false},
		{"kept", []string{"(a, b)", "(c, b)", "a - b", "c - b", "a = ", "c = "}, false},
		{"kept", []string{"* 4", "* (FOUR - 1 + 1)", "Mine =", "FOUR = 4\nMine ="}, false},
		{"kept", []string{"* 4", "* 4.0"}, true},
		{"kept", []string{"kept, other", "other, kept"}, true},
		{"kept", []string{"(a, b)", "(b, a)", "a - b", "b - a"}, true},
		{"kept", []string{"memory", "mask", "mask", "memory"}, true},
		{indirect, []string{"(a, b)", "(b, a)", "a - b", "b - a", "a = kept, b = x", "b = kept, a = x"}, true},
	} {
		text := strings.Replace(code, "CALL", c.call, 1)
		original, edited := loadFiles(t, text, "", starlark.Limits{}), loadFiles(t, strings.NewReplacer(c.edits...).Replace(text), "", starlark.Limits{})
		if original.Equal(edited) == c.counts || params.TrainAlike(original, edited) == c.counts {
			t.Errorf("%q: want a change of meaning: %v", c.edits, c.counts)
		}
	}
}

func TestCallsAreBoundedAndFrozen(t *testing.T) {
	for _, c := range []struct {
		body, want string
		limits     starlark.Limits
	}{
		{"seen.append(x)", "frozen", starlark.Limits{}},
		{"p.name = 'a'", "frozen", starlark.Limits{}},
		{"Dense(units = 0)", "got 0", starlark.Limits{}},
		{"layer(forward = f)", "has no name", starlark.Limits{}},
		{"'a' * (1 << 30)", "larger than the limit", starlark.Limits{}},
		{"for i in range(1 << 40): x = i", "1000 steps", starlark.Limits{Steps: 1000}},
		{"for i in range(1 << 40): x = i", "300ms", starlark.Limits{Steps: 1 << 30, Time: 300 * time.Millisecond}},
	} {
		root := loadFiles(t, "seen = []\ndef f(p, x):\n  "+c.body+"\nBlock = layer(forward = f)\nexperiment = Task(layers = [Block()])", "", c.limits)
		_, err := starlark.Call(nodeAt(t, root, "layers[0]"), interpreter.None)
		if err == nil || !strings.HasPrefix(err.Error(), "main.star:3:") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q at line 3", c.body, err, c.want)
		}
	}
}

func TestNestedCallsShareOneBudget(t *testing.T) {
	const config = `
def f(p, x):
    for i in range(100):
        pass
    return x()
Block = layer(forward = f)
experiment = Task(layers = [Block()])`
	p := nodeAt(t, loadFiles(t, config, "", starlark.Limits{Steps: 2000}), "layers[0]")
	var nest func(depth int) (interpreter.Value, error)
	nest = func(depth int) (interpreter.Value, error) {
		if depth == 0 {
			return interpreter.None, nil
		}
		return starlark.Call(p, interpreter.NewBuiltin("inner", func(*interpreter.Thread, *interpreter.Builtin, interpreter.Tuple, []interpreter.Tuple) (interpreter.Value, error) {
			return nest(depth - 1)
		}))
	}
	if _, err := nest(20); err == nil || !strings.Contains(err.Error(), "2000 steps") {
		t.Errorf("got %v, want the limit of steps", err)
	}
	for range 20 {
		if _, err := nest(2); err != nil {
			t.Fatalf("got %v, want a whole budget for each outermost call", err)
		}
	}
}

func TestBuildReachesDeclaredFields(t *testing.T) {
	p := nodeAt(t, loadFiles(t, usesHelpers, helpers, starlark.Limits{}), "layers[0]")
	block, err := registry.Build[*Declared](p)
	if err != nil {
		t.Fatal(err)
	}
	inner, _ := block.Built(nodeAt(t, p, "inner")).(*Dense)
	if found := registry.Find[*Dense](block); inner == nil || inner.Units != 3 || len(found) != 1 || found[0] != inner {
		t.Errorf("got the child %v, and found %v; want the one Dense", inner, found)
	}
}
