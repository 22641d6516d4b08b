package registry

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/internal/reserved"
	"github.com/lingo/lingo/params"
)

// derive returns the entry's class, working it out on first use. The caller
// holds mu.
func (e *entry) derive() *params.Class {
	if e.class != nil {
		return e.class
	}
	t := e.defaults.Type()
	e.class = &params.Class{Name: e.name, Builtin: isBuiltin(t)} // set first: a class may refer to itself
	for family, noun := range families {
		if reflect.PointerTo(t).Implements(family) {
			e.class.Families = append(e.class.Families, noun)
		}
	}
	slices.Sort(e.class.Families)
	for f := range t.Fields() {
		if f.Anonymous {
			e.class.Doc, e.class.Waived = f.Tag.Get("doc"), f.Tag.Get("waives")
			break
		}
	}
	if err := e.addFields(t, nil); err != nil {
		e.class, e.indices = nil, nil
		panic(fmt.Sprintf("registry: %s.%v", t, err))
	}
	return e.class
}

func (e *entry) addFields(t reflect.Type, outer []int) error {
	builtin := isBuiltin(t)
	for f := range t.Fields() {
		index := slices.Concat(outer, f.Index)
		if _, tagged := f.Tag.Lookup("param"); !tagged {
			if f.Anonymous && f.Type.Kind() == reflect.Struct {
				if err := e.addFields(f.Type, index); err != nil {
					return err
				}
			}
			continue
		}
		field, err := fieldOf(t, f, e.defaults.FieldByIndex(index))
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		field.Apart = field.Inherit && builtin && !reserved.Inherited(field.Name)
		if i := slices.Index(e.class.Fields, e.class.Field(field.Name)); i >= 0 {
			switch {
			case builtin == isBuiltin(e.declarer(i)) || reserved.Param(field.Name):
				return fmt.Errorf("%s: a second param is named %q", f.Name, field.Name)
			case builtin:
				continue
			}
			e.class.Fields, e.indices = slices.Delete(e.class.Fields, i, i+1), slices.Delete(e.indices, i, i+1)
		}
		e.class.Fields = append(e.class.Fields, field)
		e.indices = append(e.indices, index)
	}
	return nil
}

// declarer returns the struct, embedded or not, that declares param i.
func (e *entry) declarer(i int) reflect.Type {
	path := e.indices[i]
	return e.defaults.FieldByIndex(path[:len(path)-1]).Type()
}

// A member is a field of a struct.
type member struct {
	of    reflect.Type
	index int
}

// undefaulted has the params of the members whose default is zero. It is guarded by mu.
var undefaulted = map[member]params.Field{}

// fieldOf is newField for a field of t. Most params are those of a Base that many classes
// embed, and reading their tags for each class would slow the start of every command.
func fieldOf(t reflect.Type, f reflect.StructField, value reflect.Value) (*params.Field, error) {
	if !value.IsZero() {
		return newField(f, value)
	}
	m := member{t, f.Index[0]}
	if known, ok := undefaulted[m]; ok {
		return &known, nil
	}
	field, err := newField(f, value)
	if err == nil {
		undefaulted[m] = *field
	}
	return field, err
}

func newField(f reflect.StructField, value reflect.Value) (*params.Field, error) {
	words := strings.Split(f.Tag.Get("param"), ",")
	if !f.IsExported() || !params.IsIdentifier(words[0]) || words[0] == params.ClassKey {
		return nil, fmt.Errorf("want an exported field, and an identifier other than %q as the param's name", params.ClassKey)
	}
	t, err := typeOf(f.Type)
	if err != nil {
		return nil, err
	}
	t.Hint = f.Tag.Get("hint")
	field := &params.Field{Name: words[0], Doc: f.Tag.Get("doc"), Type: t}
	if err := errors.Join(setOptions(field, words[1:]), setEffect(field, f.Tag), setLimits(t, f.Tag)); err != nil {
		return nil, err
	}
	switch {
	case field.Required:
		t.Optional, field.Default = false, params.None{}
		return field, nil
	case field.Inherit && !value.IsZero():
		return nil, errors.New("an inherited param cannot have a default")
	case value.IsZero() && t.OneOrList && t.Elem.Class != nil:
		field.Default = params.New(t.Elem.Class, params.Origin{})
		return field, nil
	case value.IsZero() && (field.Inherit || t.Family != "" || t.OrString || t.MinLen > 0):
		t.Optional, field.Default = true, params.None{}
		return field, nil
	}
	v, err := encode(value)
	if err == nil {
		field.Default, err = t.Convert(v)
	}
	if err != nil {
		return nil, fmt.Errorf("bad default: %w", err)
	}
	return field, nil
}

func setOptions(f *params.Field, options []string) error {
	t := f.Type
	for _, option := range options {
		switch option {
		case "required":
			f.Required = true
		case "inherit":
			f.Inherit = true
		case "operational":
			f.Operational = true
		case "switch":
			f.Switch = true
		case "alias":
			f.Alias = true
		case "oneorlist":
			if t.Kind != params.KindList || !slices.Contains([]params.Kind{params.KindParams, params.KindFile, params.KindString}, t.Elem.Kind) {
				return errors.New("oneorlist needs a slice of nodes, files or strings")
			}
			t.OneOrList, t.MinLen = true, 1
		case "orint":
			if t.Kind != params.KindString {
				return errors.New("orint needs a string param")
			}
			t.OrInt = &params.Type{Kind: params.KindInt}
		case "oneormap":
			if t.Kind != params.KindMap || t.Elem.Kind != params.KindFile {
				return errors.New("oneormap needs a map of files")
			}
			t.OneOrMap, t.MinLen = true, 1
		default:
			return fmt.Errorf("unknown option %q", option)
		}
	}
	if f.Alias && t.Class == nil && (!t.OneOrList || t.Elem.Class == nil) {
		return errors.New("alias needs a child of one class")
	}
	return nil
}

var effects = map[string]params.Effect{
	"evaluation": params.AffectsEvaluation,
	"updates":    params.AffectsUpdates,
	"precision":  params.AffectsPrecision,
	"start":      params.AffectsStart,
	"batch":      params.AffectsBatch,
	"data":       params.AffectsData,
	"optimizer":  params.AffectsOptimizer,
	"model":      params.AffectsModel,
}

func setEffect(f *params.Field, tag reflect.StructTag) error {
	if name, ok := tag.Lookup("affects"); ok {
		if f.Affects, ok = effects[name]; !ok {
			return fmt.Errorf("affects: unknown effect %q", name)
		}
	}
	return nil
}

func setLimits(t *params.Type, tag reflect.StructTag) error {
	for name, length := range map[string]*int{"minlen": &t.MinLen, "maxlen": &t.MaxLen} {
		if text, ok := tag.Lookup(name); ok {
			var err error
			if *length, err = strconv.Atoi(text); err != nil || t.Elem == nil {
				return fmt.Errorf("%s needs a whole number, on a slice or map", name)
			}
		}
	}
	for t.Elem != nil {
		t = t.Elem
	}
	number := cmp.Or(t.OrInt, t)
	for name, bound := range map[string]**float64{"min": &number.Min, "max": &number.Max, "above": &number.Above, "below": &number.Below} {
		if text, ok := tag.Lookup(name); ok {
			x, err := strconv.ParseFloat(text, 64)
			if err != nil || number.Kind != params.KindInt && number.Kind != params.KindFloat {
				return fmt.Errorf("%s needs a number, on a numeric param", name)
			}
			*bound = &x
		}
	}
	if text, ok := tag.Lookup("choices"); ok {
		if t.Kind != params.KindString {
			return errors.New("choices needs a string param")
		}
		t.Choices = strings.Split(text, ",")
	}
	return nil
}

func typeOf(t reflect.Type) (*params.Type, error) {
	switch t.Kind() {
	case reflect.Bool:
		return &params.Type{Kind: params.KindBool}, nil
	case reflect.Int, reflect.Int64:
		return &params.Type{Kind: params.KindInt}, nil
	case reflect.Float64:
		return &params.Type{Kind: params.KindFloat}, nil
	case reflect.String:
		text := &params.Type{Kind: params.KindString}
		if c, ok := reflect.TypeAssert[interface{ Choices() []string }](reflect.New(t)); ok {
			text.Choices = c.Choices()
		}
		return text, nil
	case reflect.Pointer:
		elem, err := typeOf(t.Elem())
		if err == nil {
			elem.Optional = true
		}
		return elem, err
	case reflect.Slice:
		return collectionOf(params.KindList, t.Elem())
	case reflect.Map:
		if t.Key().Kind() == reflect.String {
			return collectionOf(params.KindMap, t.Elem())
		}
	case reflect.Interface:
		if t == reflect.TypeFor[IntOrString]() {
			return &params.Type{Kind: params.KindInt, OrString: true}, nil
		}
		if noun, ok := families[t]; ok {
			return &params.Type{Kind: params.KindParams, Family: noun}, nil
		}
		return nil, fmt.Errorf("%s was not declared with registry.Family", t)
	case reflect.Struct:
		if t == reflect.TypeFor[File]() {
			return &params.Type{Kind: params.KindFile}, nil
		}
		e, err := entryOf(t)
		if err != nil {
			return nil, err
		}
		return &params.Type{Kind: params.KindParams, Class: e.class}, nil
	}
	return nil, fmt.Errorf("a param cannot have the type %s", t)
}

func collectionOf(kind params.Kind, elem reflect.Type) (*params.Type, error) {
	t, err := typeOf(elem)
	if err != nil {
		return nil, err
	}
	if t.Kind == params.KindParams {
		t.Optional = false // []*T is for the methods' sake, not to allow gaps
	}
	return &params.Type{Kind: kind, Elem: t}, nil
}

func entryOf(t reflect.Type) (*entry, error) {
	e := byType[t]
	if e == nil {
		return nil, fmt.Errorf("%s is not registered", t)
	}
	e.derive()
	return e, nil
}
