package starlark

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/guard"
)

// A dict is a live map in Params.
type dict struct {
	live
	m *params.Map
}

var dictMethods = methods[dict]{
	"clear":      dict.clear,
	"get":        viaPlain[dict],
	"items":      viaPlain[dict],
	"keys":       viaPlain[dict],
	"pop":        dict.pop,
	"setdefault": dict.setdefault,
	"update":     dict.update,
	"values":     viaPlain[dict],
}

func (dict) Type() string                 { return "Params dict" }
func (d dict) Truth() starlark.Bool       { return d.Len() > 0 }
func (d dict) Len() int                   { return d.m.Len() }
func (d dict) Iterate() starlark.Iterator { return starlark.Iterate(d.Plain()) }
func (d dict) Items() []starlark.Tuple    { return d.Plain().(*starlark.Dict).Items() }
func (d dict) AttrNames() []string        { return append(d.m.Keys(), dictMethods.names()...) }

func (d dict) Plain() starlark.Value {
	plain := starlark.NewDict(d.Len())
	for key, v := range d.m.All() {
		_ = plain.SetKey(starlark.String(key), d.ev.wrap(v)) // a new dict takes any string
	}
	return plain
}

func (d dict) place(key starlark.Value) (params.Place, error) {
	name, ok := key.(starlark.String)
	if !ok {
		return params.Place{}, fmt.Errorf("got %s as a key, want a string", describe(key))
	}
	return params.At(d.m, params.Step{Name: string(name)})
}

// Get fails for a missing key, to give a hint. The "in" operator ignores that.
func (d dict) Get(key starlark.Value) (starlark.Value, bool, error) {
	at, err := d.place(key)
	if err != nil {
		return nil, false, err
	}
	v, err := at.Get()
	if err != nil && d.ev.refused[at.Field()] {
		err = errGiveUp
	}
	return d.ev.wrap(v), err == nil, err
}

func (d dict) SetKey(key, x starlark.Value) error {
	at, err := d.place(key)
	if err != nil {
		return err
	}
	return d.ev.store(at, x, d.ev.here())
}

// Attr prefers a key to a method, so that every printed path is valid Starlark.
func (d dict) Attr(name string) (starlark.Value, error) {
	v, found, err := d.Get(starlark.String(name))
	if method := dictMethods.bind(d, name); method != nil && !found {
		return method, nil
	}
	return v, err
}

func (d dict) SetField(name string, x starlark.Value) error {
	return d.SetKey(starlark.String(name), x)
}

func (d dict) delete(key string) error {
	o := d.ev.here()
	return d.ev.change(d.m, starlark.None, o, func() error { return d.m.Delete(key, o) })
}

func (d dict) clear(in invocation) (starlark.Value, error) {
	if err := in.unpack(0); err != nil {
		return nil, err
	}
	for _, key := range d.m.Keys() {
		if err := d.delete(key); err != nil {
			return nil, err
		}
	}
	return starlark.None, nil
}

func (d dict) pop(in invocation) (starlark.Value, error) {
	var key string
	var fallback starlark.Value
	if err := in.unpack(1, &key, &fallback); err != nil {
		return nil, err
	}
	x, found, err := d.Get(starlark.String(key))
	switch {
	case found:
		return x, d.delete(key)
	case fallback != nil:
		return fallback, nil
	}
	return nil, err
}

func (d dict) setdefault(in invocation) (starlark.Value, error) {
	var key starlark.String
	var fallback starlark.Value = starlark.None
	if err := in.unpack(1, &key, &fallback); err != nil {
		return nil, err
	}
	if _, found := d.m.Lookup(string(key)); !found {
		if err := d.SetKey(key, fallback); err != nil {
			return nil, err
		}
	}
	x, _, err := d.Get(key)
	return x, err
}

func (d dict) update(in invocation) (starlark.Value, error) {
	entries, err := starlark.Call(d.ev.thread, guard.Builtins()["dict"], in.args, in.kwargs)
	if err != nil {
		return nil, err
	}
	for key, x := range entries.(*starlark.Dict).Entries() {
		if err := d.SetKey(key, x); err != nil {
			return nil, err
		}
	}
	return starlark.None, nil
}
