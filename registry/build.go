package registry

import (
	"errors"
	"reflect"
	"slices"

	"github.com/lingo/lingo/params"
)

// Build makes the structs that a tree describes, and returns the root as a T:
// an interface, or a pointer to a class's struct. It calls the method
// Validate() error of each struct that has one, children first. The error, if
// any, is a [params.Errors].
func Build[T any](p *params.Params) (T, error) {
	var root, none T
	if errs := params.Check(p); len(errs) > 0 {
		return none, errs
	}
	var b builder
	b.node(reflect.ValueOf(&root).Elem(), p, p.Name())
	if len(b.errs) > 0 {
		return none, b.errs
	}
	return root, nil
}

type builder struct {
	errs params.Errors
	// incomplete means that a struct is missing, which Validate cannot expect.
	incomplete bool
}

func (b *builder) node(dst reflect.Value, p *params.Params, name string) {
	e := entryFor(p.Class())
	if e == nil {
		b.incomplete = true
		b.report(p, p.Errorf("", "%s is not a registered class", p.Class().Name))
		return
	}
	t := e.defaults.Type()
	var ptr reflect.Value
	switch {
	case dst.Type() == t:
		ptr = dst.Addr()
	case reflect.PointerTo(t).AssignableTo(dst.Type()):
		ptr = reflect.New(t)
		dst.Set(ptr)
	default:
		b.incomplete = true
		b.report(p, p.Errorf("", "got %s, want %s", p.Class().Name, describe(dst.Type())))
		return
	}
	n := ptr.Interface().(embedsNode).node()
	*n = Node{params: p, name: name}
	if p.Class().Code != nil {
		n.children = new(children)
	}
	for f, v := range p.All() {
		// A declared field is none of the adapter's, even if it has the name of one.
		if i := slices.Index(e.class.Fields, f); i >= 0 {
			b.value(ptr.Elem().FieldByIndex(e.indices[i]), v)
		} else {
			b.declared(n.children, v)
		}
	}
	if v, ok := reflect.TypeAssert[interface{ Validate() error }](ptr); ok && !b.incomplete {
		b.report(p, v.Validate())
	}
}

func describe(t reflect.Type) string {
	mu.Lock()
	defer mu.Unlock()
	described, err := typeOf(t)
	if err != nil {
		return t.String()
	}
	described.Optional = false
	return described.String()
}

// value fills dst, which is zero, from a value of its type.
func (b *builder) value(dst reflect.Value, v params.Value) {
	if v == (params.None{}) {
		return
	}
	if dst.Kind() == reflect.Pointer {
		dst.Set(reflect.New(dst.Type().Elem()))
		dst = dst.Elem()
	}
	if _, isList := v.(*params.List); !isList && dst.Kind() == reflect.Slice {
		v = params.NewList(v)
	}
	if _, isFile := v.(params.File); isFile && dst.Kind() == reflect.Map {
		v = params.NewMap(map[string]params.Value{"": v})
	}
	if _, isInt := v.(params.Int); isInt && dst.Kind() == reflect.String {
		v = params.String(params.Format(v))
	}
	switch v := v.(type) {
	case *params.Params:
		b.node(dst, v, v.Name())
	case *params.List:
		b.list(dst, v)
	case *params.Map:
		dst.Set(reflect.MakeMapWithSize(dst.Type(), v.Len()))
		for key, item := range v.All() {
			elem := reflect.New(dst.Type().Elem()).Elem()
			b.value(elem, item)
			dst.SetMapIndex(reflect.ValueOf(key).Convert(dst.Type().Key()), elem)
		}
	default:
		dst.Set(reflect.ValueOf(v).Convert(dst.Type()))
	}
}

func (b *builder) list(dst reflect.Value, l *params.List) {
	if l.Len() == 0 {
		return
	}
	dst.Set(reflect.MakeSlice(dst.Type(), l.Len(), l.Len()))
	for i, name := range l.Names() {
		if p, ok := l.Index(i).(*params.Params); ok {
			b.node(dst.Index(i), p, name)
		} else {
			b.value(dst.Index(i), l.Index(i))
		}
	}
}

// report collects the errors in err, locating at p those that have no place.
func (b *builder) report(p *params.Params, err error) {
	if err == nil {
		return
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			b.report(p, err)
		}
		return
	}
	e, ok := errors.AsType[*params.Error](err)
	if !ok {
		e = params.ErrorAt(params.Origin{}, p.Errorf("", "%v", err))
		e.Err = err
	}
	b.errs = append(b.errs, e)
}
