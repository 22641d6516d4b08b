package starlark_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/starlark"
)

// A generator makes random valid trees from the classes' schemas alone.
type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) text() string {
	return pick(g, "train", "items", "cls", "for", "", "dev set", "a.b[0]", "7", "é😀", "\"'\\\n\t\x00\x7f\u2028", strings.Repeat("long ", 30))
}

func (g generator) value(t *params.Type, depth int) params.Value {
	if t.Optional && g.IntN(3) == 0 {
		return params.None{}
	}
	n := t.MinLen + g.IntN(max(5-depth, 1))
	switch t.Kind {
	case params.KindBool:
		return params.Bool(g.IntN(2) == 0)
	case params.KindInt:
		return params.Int(pick[int64](g, 1, 2, 3, -5, math.MaxInt64, math.MinInt64))
	case params.KindFloat:
		return params.Float(pick(g, 0, 1, 0.1, 1e-7, 1e6, 1e21, -2.5, math.SmallestNonzeroFloat64, math.MaxFloat64, g.Float64()))
	case params.KindString:
		return params.String(pick(g, append([]string{g.text()}, t.Choices...)...))
	case params.KindFile:
		return params.String(pick(g, "", "a.txt", "../b/*.txt", "/c.txt", "data://d/e.txt"))
	case params.KindList:
		items := make([]params.Value, n)
		for i := range items {
			items[i] = g.valid(t.Elem, depth+1)
		}
		return params.NewList(items...)
	case params.KindMap:
		entries := map[string]params.Value{}
		for range n {
			entries[g.text()] = g.valid(t.Elem, depth+1)
		}
		return params.NewMap(entries)
	}
	classes := slices.DeleteFunc(registry.Classes(), func(c *params.Class) bool { return !t.Accepts(c) })
	p := params.New(pick(g, classes...), params.Origin{})
	for _, f := range p.Class().Fields {
		if f.Required || f.Type.OneOrList || g.IntN(4) > 0 && f.Name != "name" || g.IntN(9) == 0 {
			if err := p.Set(f.Name, g.valid(f.Type, depth), params.Origin{}); err != nil {
				panic(err)
			}
		}
	}
	return p
}

func (g generator) valid(t *params.Type, depth int) params.Value {
	for {
		if v, err := t.Convert(g.value(t, depth)); err == nil {
			return v
		}
	}
}

func (g generator) task() *params.Params {
	c, _ := registry.Lookup("Task")
	for {
		if p := g.valid(&params.Type{Kind: params.KindParams, Class: c}, 0).(*params.Params); params.Check(p) == nil {
			return p
		}
	}
}

// mutate returns a copy of p with a few fields and list items changed.
func (g generator) mutate(t *testing.T, p *params.Params) *params.Params {
	p = p.Copy()
	for range 1 + g.IntN(6) {
		for f, v := range pick(g, slices.Collect(p.Nodes())...).All() {
			if l, ok := v.(*params.List); ok && f.Type.MinLen == 0 {
				i := g.IntN(l.Len() + 1)
				items := []params.Value{g.valid(f.Type.Elem, 2)}[:g.IntN(2)]
				if err := l.Splice(i, min(i+g.IntN(3), l.Len()), items, params.Origin{}); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	return p
}

func forRandomTrees(t *testing.T, check func(generator, *params.Params)) {
	for seed := range uint64(200) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		if check(g, g.task()); t.Failed() {
			t.Fatalf("with the seed %d", seed)
		}
	}
}

func TestStarEvaluatesBack(t *testing.T) {
	forRandomTrees(t, func(_ generator, p *params.Params) {
		for _, text := range []string{params.Star(p), "experiment = " + params.Format(p)} {
			if got := evaluate(t, text); !got.Equal(p) || params.Hash(got) != params.Hash(p) {
				t.Errorf("%s\ngives %s", text, params.Format(got))
			}
		}
	})
}

func TestTheDeepestTreeEvaluatesBack(t *testing.T) {
	p := evaluate(t, "p = Flatten()\nfor _ in range(99): p = Sequential(layers = [p])\nexperiment = p")
	if !evaluate(t, params.Star(p)).Equal(p) {
		t.Error("the trees differ")
	}
}

// Each line of the text is a true Starlark statement, and a path that Get takes.
func TestTextIsStarlark(t *testing.T) {
	forRandomTrees(t, func(_ generator, p *params.Params) {
		program := []string{params.Star(p)}
		for line := range strings.Lines(params.Text(p)) {
			path, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " = ")
			program = append(program, "if experiment."+path+" != "+value+": fail()\n")
			if v, err := p.Get(path); err != nil || params.Format(v) != value {
				t.Errorf("%s: got %v, %v", line, v, err)
			}
		}
		evaluate(t, strings.Join(program, ""))
		if !json.Valid([]byte(params.JSON(p))) {
			t.Errorf("invalid JSON: %s", params.JSON(p))
		}
	})
}

func TestApplyingADiffGivesTheNewTree(t *testing.T) {
	forRandomTrees(t, func(g generator, a *params.Params) {
		before := params.Text(a)
		for _, b := range []*params.Params{a.Copy(), g.mutate(t, a), g.task()} {
			changes := params.Diff(a, b)
			got, err := params.Apply(a, changes)
			if err != nil || !got.Equal(b) || (len(changes) == 0) != (params.Text(b) == before) {
				t.Errorf("from %s\nto %s\nby %v: %v", params.Format(a), params.Format(b), changes, err)
			}
			shaping := slices.ContainsFunc(changes, func(c params.Change) bool { return !c.Operational })
			if shaping != (params.Hash(a) != params.Hash(b)) {
				t.Errorf("the hashes disagree with %v", changes)
			}
		}
		if params.Text(a) != before {
			t.Error("Apply changed its argument")
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add(convNets["net.star"])
	f.Add("x = [a for a in {1: (2,)} if not a][::-1]\nx += 'a%s' % 1,")
	f.Fuzz(func(t *testing.T, text string) {
		limits := starlark.Limits{Steps: 10_000, Memory: 1 << 20}
		_, err := files{"exp.star": text}.load("exp.star", starlark.Options{Limits: limits})
		if err != nil && (!strings.HasPrefix(err.Error(), "exp.star") || strings.Contains(err.Error(), "exp.star: internal error")) {
			t.Error(err)
		}
	})
}
