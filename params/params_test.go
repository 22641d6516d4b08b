package params_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/params"
)

// The language's own tests, in testdata/config, exercise much of this package.
// These cover what Starlark does not reach.

var (
	intType  = &params.Type{Kind: params.KindInt}
	seed     = &params.Field{Name: "seed", Type: &params.Type{Kind: params.KindInt, Optional: true}, Default: params.None{}, Inherit: true}
	name     = &params.Field{Name: "name", Type: &params.Type{Kind: params.KindString}, Default: params.String("")}
	units    = &params.Field{Name: "units", Type: intType, Default: params.Int(1)}
	steps    = &params.Field{Name: "steps", Type: intType, Default: params.Int(0), Operational: true}
	shape    = &params.Field{Name: "shape", Type: &params.Type{Kind: params.KindList, Elem: intType}, Default: params.NewList()}
	layers   = &params.Field{Name: "layers", Type: &params.Type{Kind: params.KindList, Elem: &params.Type{Kind: params.KindParams, Family: "layer"}}, Default: params.NewList()}
	dense    = layerClass("Dense", name, seed, units, shape)
	dropout  = layerClass("Dropout")
	sequence = layerClass("Sequential", seed, steps, layers)
)

func layerClass(name string, fields ...*params.Field) *params.Class {
	return &params.Class{Name: name, Families: []string{"layer"}, Fields: fields}
}

func line(n int) params.Origin {
	return params.Origin{Pos: params.Pos{File: "a.star", Line: n, Col: 1}}
}

func with(p *params.Params, path string, v params.Value) *params.Params {
	p = p.Copy()
	if err := p.Set(path, v, line(2)); err != nil {
		panic(err)
	}
	return p
}

func newDense(n int) *params.Params { return with(params.New(dense, line(1)), "units", params.Int(n)) }

func newSequence(items ...params.Value) *params.Params {
	return with(params.New(sequence, line(1)), "layers", params.NewList(items...))
}

func check[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestParsePath(t *testing.T) {
	for text, want := range map[string]string{
		"a.b[0].c": "a.b[0].c", `a["b"]`: "a.b", `a['b c']`: `a["b c"]`, "a[b]": "a.b", "a.0.b": "a[0].b",
		"a[-1]": "a[-1]", `a["for"]`: `a["for"]`, `a["]\""]`: `a["]\""]`, "a.b-c": `a["b-c"]`, `a["0"]`: `a["0"]`,
	} {
		if got, err := params.ParsePath(text); err != nil || got.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{".a", "a.", "a..b", "a[", "a[]", "a[0", "a]", "a[0]b", `a["b]`, `a["b"`} {
		if got, err := params.ParsePath(text); err == nil {
			t.Errorf("%s: got %s, want an error", text, got)
		}
	}
}

func TestARefusedValueChangesNothing(t *testing.T) {
	p := with(newDense(1), "shape", params.NewList(params.Int(2)))
	before := p.Copy()
	list, _ := p.Get("shape")
	for _, err := range []error{
		p.Set("shape", params.NewList(params.Int(3), params.Bool(true)), line(9)),
		list.(*params.List).Splice(0, 1, []params.Value{params.Int(3), params.Bool(true)}, line(9)),
	} {
		check(t, fmt.Sprint(err), "a.star:9:1: shape[1]: got True, want an int")
		if e, ok := errors.AsType[*params.Error](err); !ok || e.Path != "shape[1]" || !p.Equal(before) {
			t.Errorf("got %v, leaving %s", err, params.Format(p))
		}
	}
}

func TestInherit(t *testing.T) {
	five := params.Int(5)
	root := newSequence(newDense(1), with(newSequence(newDense(1), with(newDense(1), "seed", params.Int(7))), "seed", five))
	filled := params.Inherit(root, map[string]params.Value{"seed": params.Int(0)})
	for path, want := range map[string][]string{
		"seed":                     {"0 rule: inherit"},
		"layers[0].seed":           {"0 rule: inherit"},
		"layers[1].layers[0].seed": {"5 a.star:2:1", "5 a.star:2:1 (rule: inherit)"},
		"layers[1].layers[1].seed": {"7 a.star:2:1"},
	} {
		at, err := filled.Find(path)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, a := range at.History() {
			got = append(got, a.Value+" "+a.Origin.String())
		}
		check(t, got, want)
	}
	if v, _ := root.Get("seed"); v != (params.None{}) {
		t.Error("Inherit changed its argument")
	}
}

func TestNames(t *testing.T) {
	items := []params.Value{newDense(1), with(newDense(1), "name", params.String("head")), newDense(1)}
	for _, class := range []string{"Conv2D", "MaxPool", "LSTM", "RMSNorm", "Conv2DTranspose"} {
		items = append(items, params.New(layerClass(class), params.Origin{}))
	}
	check(t, params.NewList(items...).Names(),
		[]string{"dense_0", "head", "dense_2", "conv2d_0", "max_pool_0", "lstm_0", "rms_norm_0", "conv2d_transpose_0"})
}

func TestSuggest(t *testing.T) {
	candidates := []string{"learning_rate", "base", "batch_size", "MaxPool", "x"}
	for word, want := range map[string]string{
		"lerning_rate": "learning_rate", "LearningRate": "learning_rate", "lr": "learning_rate", "bsae": "base",
		"batch": "batch_size", "MaxPool2d": "MaxPool", "y": "", "momentum": "", "": "",
	} {
		check(t, params.Suggest(word, candidates), want)
	}
}

func TestRenderings(t *testing.T) {
	p := newSequence(with(newDense(4), "shape", params.NewList(params.Int(2), params.Int(3))), params.New(dropout, line(1)))
	check(t, params.Text(p), `cls = "Sequential"
seed = None
steps = 0
layers[0].cls = "Dense"
layers[0].name = ""
layers[0].seed = None
layers[0].units = 4
layers[0].shape = [2, 3]
layers[1].cls = "Dropout"
`)
	check(t, params.Star(newSequence(p, newDense(1))), `experiment = Sequential(
    steps = 0,
    layers = [
        Sequential(steps = 0, layers = [Dense(name = "", units = 4, shape = [2, 3]), Dropout()]),
        Dense(name = "", units = 1, shape = []),
    ],
)
`)
	check(t, params.JSON(newSequence(params.New(dropout, line(1)))), `{
  "cls": "Sequential",
  "seed": null,
  "steps": 0,
  "layers": [
    {
      "cls": "Dropout"
    }
  ]
}
`)
}

// A run's folder is named by its hash, which therefore must never change.
func TestHash(t *testing.T) {
	p := newSequence(with(newDense(4), "name", params.String("a")))
	// The SHA-256 of: Sequential(layers = [Dense(name = "a",units = 4,),],)
	const want = "63901f8f"
	check(t, params.Hash(p), want)
	check(t, params.Hash(with(p, "steps", params.Int(9))), want)

	extra := &params.Field{Name: "extra", Type: intType, Default: params.Int(3)}
	later := params.New(layerClass("Dense", units, extra, name), params.Origin{})
	check(t, params.Hash(newSequence(with(with(later, "units", params.Int(4)), "name", params.String("a")))), want)
}

func TestDiffAlignsLists(t *testing.T) {
	drop := params.New(dropout, line(1))
	var long, shifted []params.Value
	for i := range 5000 {
		long, shifted = append(long, newDense(i)), append(shifted, newDense(i))
	}
	shifted[0], shifted[4999] = newDense(-1), newDense(-1)
	shifted = slices.Insert(shifted, 2500, params.Value(newDense(-2)))
	for _, c := range []struct {
		a, b *params.Params
		want []string
	}{
		{newSequence(newDense(1), newDense(2)), newSequence(newDense(3), newDense(1), newDense(2)), []string{"added layers[0]"}},
		{newSequence(newDense(1), drop, newDense(2)), newSequence(newDense(1), newDense(3)), []string{"removed layers[1]", "changed layers[1].units"}},
		{newSequence(newDense(1), newDense(2)), newSequence(drop, newDense(2)), []string{"changed layers[0]"}},
		{newDense(1), with(newDense(1), "shape", params.NewList(params.Int(1), params.Int(2))), []string{"changed shape"}},
		{newDense(1), drop, []string{"changed "}},
		{newSequence(long...), newSequence(shifted...), []string{"changed layers[0].units", "added layers[2500]", "changed layers[5000].units"}},
	} {
		changes := params.Diff(c.a, c.b)
		var got []string
		for _, change := range changes {
			got = append(got, fmt.Sprint(change.Kind, " ", change.Path))
		}
		check(t, got, c.want)
		if applied, err := params.Apply(c.a, changes); err != nil || !applied.Equal(c.b) {
			t.Errorf("%v does not apply: %v", got, err)
		}
		if _, err := params.Apply(params.New(layerClass("Other"), line(1)), changes); err == nil {
			t.Errorf("%v applies to another tree", got)
		}
	}
}
