package starlark

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
)

// A field is the result of field(): a param that has no name yet.
type field struct{ params.Field }

func (f *field) String() string      { return "<field: " + f.Field.Type.String() + ">" }
func (*field) Type() string          { return "field" }
func (*field) Freeze()               {}
func (*field) Truth() starlark.Bool  { return true }
func (*field) Hash() (uint32, error) { return 0, errors.New("a key cannot be a field") }

var scalarTypes = map[string]params.Kind{
	"bool": params.KindBool, "int": params.KindInt, "float": params.KindFloat, "str": params.KindString,
}

// A bound is one of the limits of a number.
type bound struct {
	name  string
	limit **float64
}

func boundsOf(t *params.Type) []bound {
	return []bound{{"min", &t.Min}, {"max", &t.Max}, {"above", &t.Above}, {"below", &t.Below}}
}

// innermost returns the type of the items in nested lists, or else t.
func innermost(t *params.Type) *params.Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

// newField is field(int, default = 1, min = 1, doc = "...").
func newField(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	ev := evaluatorOf(thread)
	var typ, fallback, choices starlark.Value
	var limits [4]starlark.Value
	var doc string
	err := starlark.UnpackArgs(b.Name(), args, kwargs, "type", &typ, "default?", &fallback, "min??", &limits[0], "max??", &limits[1],
		"choices??", &choices, "doc?", &doc, "above??", &limits[2], "below??", &limits[3])
	if err != nil {
		return nil, err
	}
	if err := ev.pay(typ, fallback, choices); err != nil {
		return nil, err
	}
	t, err := typeOf(typ)
	if err != nil {
		return nil, ev.badArgument("type", err)
	}
	item := innermost(t)
	for i, b := range boundsOf(item) {
		if err := setBound(item, b, limits[i]); err != nil {
			return nil, ev.badArgument(b.name, err)
		}
	}
	if item.Choices, err = choicesOf(item, choices); err != nil {
		return nil, ev.badArgument("choices", err)
	}
	f := &field{params.Field{Doc: doc, Type: t, Default: params.None{}, Required: fallback == nil}}
	if f.Required {
		return f, nil
	}
	t.Optional = fallback == starlark.None
	v, err := ev.convert(fallback, t, ev.here(), func() params.Path { return nil })
	if err == nil {
		f.Default, err = t.Convert(v)
	}
	if err != nil {
		return nil, ev.badArgument("default", err)
	}
	return f, nil
}

// pay charges for a record that holds copies of the values.
func (ev *evaluator) pay(values ...starlark.Value) error {
	n, err := ev.guard.Weigh(values...)
	if err != nil {
		return err
	}
	return ev.guard.Charge(n + recordSize*maxFrames)
}

// badArgument locates err at an argument of the call that is being made.
func (ev *evaluator) badArgument(name string, err error) error {
	m, site := ev.running()
	e := params.ErrorAt(site.keyword(m, ev.here(), name), err)
	e.Path = params.JoinPath(name, e.Path)
	return e
}

func typeOf(x starlark.Value) (*params.Type, error) {
	switch x := x.(type) {
	case *starlark.Builtin:
		if kind, ok := scalarTypes[x.Name()]; ok {
			return &params.Type{Kind: kind}, nil
		}
		if _, ok := kinds[x.Name()]; ok {
			return &params.Type{Kind: params.KindParams, Family: x.Name()}, nil
		}
	case *starlark.List:
		if x.Len() == 1 {
			elem, err := typeOf(x.Index(0))
			return &params.Type{Kind: params.KindList, Elem: elem}, err
		}
	}
	want := []string{"int", "float", "bool", "str"}
	for _, k := range Kinds() {
		want = append(want, k.Name)
	}
	return nil, fmt.Errorf("got %s, want %s, or one of them in brackets for a list, as in [int]", describe(x), strings.Join(want, ", "))
}

// spellType is the inverse of typeOf.
func spellType(t *params.Type, predeclared func(name string) string) string {
	if t.Elem != nil {
		return "[" + spellType(t.Elem, predeclared) + "]"
	}
	for name, kind := range scalarTypes {
		if kind == t.Kind {
			return predeclared(name)
		}
	}
	return predeclared(t.Family)
}

func setBound(t *params.Type, b bound, x starlark.Value) error {
	if x == nil {
		return nil
	}
	if t.Kind != params.KindInt && t.Kind != params.KindFloat {
		return errors.New("only a field of ints or floats has bounds")
	}
	limit, ok := starlark.AsFloat(x)
	if !ok || math.IsNaN(limit) || math.IsInf(limit, 0) {
		return fmt.Errorf("got %s, want a finite number", describe(x))
	}
	*b.limit = &limit
	for _, low := range []*float64{t.Min, t.Above} {
		for _, high := range []*float64{t.Max, t.Below} {
			if low != nil && high != nil && (*low > *high || *low == *high && (low == t.Above || high == t.Below)) {
				return fmt.Errorf("no value is %s", t)
			}
		}
	}
	return nil
}

func choicesOf(t *params.Type, x starlark.Value) ([]string, error) {
	if x == nil {
		return nil, nil
	}
	if t.Kind != params.KindString {
		return nil, errors.New("only a field of strings has choices")
	}
	items, ok := x.(starlark.Sequence)
	if !ok || items.Len() == 0 {
		return nil, fmt.Errorf("got %s, want a list of one or more strings", describe(x))
	}
	var choices []string
	for item := range starlark.Elements(items) {
		text, ok := item.(starlark.String)
		if !ok {
			return nil, fmt.Errorf("got %s as a choice, want a string", describe(item))
		}
		choices = append(choices, string(text))
	}
	return choices, nil
}
