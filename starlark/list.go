package starlark

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/guard"
)

// A list is a live list in Params.
type list struct {
	live
	l *params.List
}

var listMethods = methods[list]{
	"append": list.append,
	"clear":  list.clear,
	"extend": list.extend,
	"index":  viaPlain[list],
	"insert": list.insert,
	"pop":    list.pop,
	"remove": list.remove,
}

func (list) Type() string                 { return "Params list" }
func (l list) Truth() starlark.Bool       { return l.Len() > 0 }
func (l list) Len() int                   { return l.l.Len() }
func (l list) Index(i int) starlark.Value { return l.ev.wrap(l.l.Index(i)) }
func (l list) Plain() starlark.Value      { return l.Slice(0, l.Len(), 1) }
func (list) AttrNames() []string          { return listMethods.names() }

// Iterate goes over the items that the list has now, whatever the loop does.
func (l list) Iterate() starlark.Iterator { return starlark.Iterate(l.Plain()) }

func (l list) Slice(start, end, step int) starlark.Value {
	items := make([]starlark.Value, 0, (end-start)/step+1)
	for i := start; step > 0 && i < end || step < 0 && i > end; i += step {
		items = append(items, l.Index(i))
	}
	return starlark.NewList(items)
}

func (l list) SetIndex(i int, x starlark.Value) error {
	at, err := params.At(l.l, params.Step{Index: i, IsIndex: true})
	if err != nil {
		return err
	}
	return l.ev.store(at, x, l.ev.here())
}

// Attr returns a method, or the node of that name.
func (l list) Attr(name string) (starlark.Value, error) {
	if method := listMethods.bind(l, name); method != nil || l.l.Type().Elem.Kind != params.KindParams {
		return method, nil
	}
	at, err := params.At(l.l, params.Step{Name: name})
	if err != nil {
		if params.Suggest(name, l.l.Names()) == "" && params.Suggest(name, listMethods.names()) != "" {
			return nil, nil // reported as a misspelt method
		}
		return nil, err
	}
	v, err := at.Get()
	return l.ev.wrap(v), err
}

// SetField replaces the node of that name.
func (l list) SetField(name string, x starlark.Value) error {
	at, err := params.At(l.l, params.Step{Name: name})
	if err != nil {
		return err
	}
	return l.ev.store(at, x, l.ev.here())
}

// Extend serves +=.
func (l list) Extend(items starlark.Value) error {
	return l.ev.splice(l.l, l.Len(), l.Len(), items.(starlark.Iterable))
}

func (l list) append(in invocation) (starlark.Value, error) {
	var x starlark.Value
	if err := in.unpack(1, &x); err != nil {
		return nil, err
	}
	return starlark.None, l.Extend(starlark.Tuple{x})
}

func (l list) extend(in invocation) (starlark.Value, error) {
	var items starlark.Iterable
	if err := in.unpack(1, &items); err != nil {
		return nil, err
	}
	return starlark.None, l.Extend(items)
}

func (l list) insert(in invocation) (starlark.Value, error) {
	var i int
	var x starlark.Value
	if err := in.unpack(2, &i, &x); err != nil {
		return nil, err
	}
	if i < 0 {
		i += l.Len()
	}
	i = min(max(i, 0), l.Len())
	return starlark.None, l.ev.splice(l.l, i, i, starlark.Tuple{x})
}

func (l list) clear(in invocation) (starlark.Value, error) {
	if err := in.unpack(0); err != nil {
		return nil, err
	}
	return starlark.None, l.ev.splice(l.l, 0, l.Len(), starlark.Tuple{})
}

func (l list) pop(in invocation) (starlark.Value, error) {
	index := -1
	if err := in.unpack(0, &index); err != nil {
		return nil, err
	}
	i := index
	if i < 0 {
		i += l.Len()
	}
	if i < 0 || i >= l.Len() {
		return nil, fmt.Errorf("pop: index %d is out of range: the list's length is %d", index, l.Len())
	}
	x := l.Index(i)
	return x, l.ev.splice(l.l, i, i+1, starlark.Tuple{})
}

func (l list) remove(in invocation) (starlark.Value, error) {
	var x starlark.Value
	if err := in.unpack(1, &x); err != nil {
		return nil, err
	}
	// Of equal layers, the very one that was named is the one to go.
	if at, ok := params.PlaceOf(unwrap(x)); ok && at.Holder() == l.v {
		return starlark.None, l.ev.substitute(at, starlark.Tuple{})
	}
	i, err := l.ev.guard.Index(l, x)
	if err != nil {
		return nil, err
	}
	if i < 0 {
		return nil, errors.New("remove: the list has no such item")
	}
	return starlark.None, l.ev.splice(l.l, i, i+1, starlark.Tuple{})
}

// A view is a live list or dict.
type view interface {
	starlark.Value
	guard.View
	thread() *starlark.Thread
}

func (l live) thread() *starlark.Thread { return l.ev.thread }

// viaPlain serves a method that changes nothing with that of a plain list or dict.
func viaPlain[T view](v T, in invocation) (starlark.Value, error) {
	method, err := guard.Attr(v.Plain(), in.name)
	if err != nil {
		return nil, err
	}
	return starlark.Call(v.thread(), method, in.args, in.kwargs)
}
