package starlark

import (
	"errors"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
)

// wrap returns a stored value as Starlark sees it. Nodes, lists and maps are
// live: a change to one is a change to its tree.
func (ev *evaluator) wrap(v params.Value) starlark.Value {
	switch v := v.(type) {
	case params.Bool:
		return starlark.Bool(v)
	case params.Int:
		return starlark.MakeInt64(int64(v))
	case params.Float:
		return starlark.Float(v)
	case params.String:
		return starlark.String(v)
	case params.File:
		ev.setWriter(v.Name, ev.base)
		return starlark.String(v.Name)
	case *params.Params, *params.List, *params.Map:
		// One wrapper each, or a slice of a live list would outgrow its charge.
		if _, ok := ev.wrappers[v]; !ok {
			ev.wrappers[v] = live{ev, v}.wrapper()
		}
		return ev.wrappers[v]
	}
	return starlark.None
}

// unwrap returns the stored value behind x, or nil if x is not live.
func unwrap(x starlark.Value) params.Value {
	if l, ok := x.(interface{ stored() params.Value }); ok {
		return l.stored()
	}
	return nil
}

// live is what a node, a list and a dict have in common.
type live struct {
	ev *evaluator
	v  params.Value
}

func (l live) stored() params.Value { return l.v }
func (l live) String() string       { return params.Format(l.v) }
func (l live) Freeze()              { l.ev.frozen[rootOf(l.v)] = true }
func (l live) Weight() int          { return weight(l.v, 0) }

func (l live) wrapper() starlark.Value {
	switch v := l.v.(type) {
	case *params.List:
		return list{l, v}
	case *params.Map:
		return dict{l, v}
	}
	return node{l, l.v.(*params.Params)}
}

func (live) Hash() (uint32, error) {
	return 0, errors.New("a key cannot be Params, or a list or dict in Params")
}

// weight returns roughly the bytes that v takes to copy or to show.
func weight(v params.Value, depth int) int {
	const valueSize, branchSize = 32, 160
	n := valueSize + 2*depth
	switch v := v.(type) {
	case params.String:
		return n + len(v)
	case params.File:
		return n + len(v.Name)
	case *params.Params:
		for _, item := range v.All() {
			n += weight(item, depth+1)
		}
	case *params.List:
		for _, item := range v.All() {
			n += weight(item, depth+1)
		}
	case *params.Map:
		for key, item := range v.All() {
			n += weight(item, depth+1+len(key))
		}
	default:
		return n
	}
	return n + branchSize
}

// An invocation is a call of a method.
type invocation struct {
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

// unpack reads positional arguments, of which some are required.
func (in invocation) unpack(required int, vars ...any) error {
	return starlark.UnpackPositionalArgs(in.name, in.args, in.kwargs, required, vars...)
}

// methods are those of the Starlark type T.
type methods[T starlark.Value] map[string]func(T, invocation) (starlark.Value, error)

// bind returns nil if there is no such method.
func (ms methods[T]) bind(receiver T, name string) starlark.Value {
	method, ok := ms[name]
	if !ok {
		return nil
	}
	return starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return method(receiver, invocation{name, args, kwargs})
	}).BindReceiver(receiver)
}

func (ms methods[T]) names() []string { return slices.Sorted(maps.Keys(ms)) }
