package starlark

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
)

// A node is live Params.
type node struct {
	live
	p *params.Params
}

var nodeMethods = methods[node]{
	"copy":    node.copy,
	"get":     node.get,
	"replace": node.replace,
	"select":  node.selectClass,
	"set":     node.set,
}

func (node) Type() string         { return "Params" }
func (node) Truth() starlark.Bool { return true }

func (n node) CompareSameType(op syntax.Token, y starlark.Value, _ int) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, fmt.Errorf("cannot compare Params with %s", op)
	}
	return n.p.Equal(y.(node).p) == (op == syntax.EQL), nil
}

func (n node) AttrNames() []string {
	return slices.Concat(n.p.Class().ParamNames(), []string{params.ClassKey}, nodeMethods.names())
}

func (n node) Attr(name string) (starlark.Value, error) {
	if name == params.ClassKey {
		return starlark.String(n.p.Class().Name), nil
	}
	if method := nodeMethods.bind(n, name); method != nil && n.p.Class().Field(name) == nil {
		return method, nil
	}
	at, err := params.At(n.p, params.Step{Name: name})
	if err != nil {
		if params.DidYouMean(name, n.p.Class().ParamNames()) == "" && params.DidYouMean(name, nodeMethods.names()) != "" {
			err = fmt.Errorf("%s has no method %q%s", n.p.Class().Name, name, params.DidYouMean(name, nodeMethods.names()))
		}
		return nil, err
	}
	v, err := at.Get()
	if v == (params.None{}) && n.ev.refused[at.Field()] {
		return nil, errGiveUp
	}
	return n.ev.wrap(v), err
}

func (n node) SetField(name string, x starlark.Value) error { return n.assign(name, x, n.ev.here()) }

// assign stores x at a path, which is mostly the name of a param.
func (n node) assign(path string, x starlark.Value, o params.Origin) error {
	at, err := n.p.Find(path)
	if err == nil {
		return n.ev.store(at, x, o)
	}
	if meant, err := n.p.Find(params.Suggest(path, n.p.Class().ParamNames())); err == nil {
		n.ev.refused[meant.Field()] = true
	}
	return n.ev.note(n.p, o, err)
}

// assignAll stores the keyword arguments of the call made at o.
func (n node) assignAll(in invocation, o params.Origin) error {
	if len(in.args) > 0 {
		if err := n.refusePositional(in.name, o); err != nil {
			return err
		}
	}
	m, site := n.ev.running()
	for _, kwarg := range in.kwargs {
		name := string(kwarg[0].(starlark.String))
		at := site.keyword(m, o, name)
		var err error
		if owner := n.p.Class().AliasOwner(name); owner != nil && hasKeyword(in.kwargs, owner.Name) {
			n.ev.refused[owner] = true
			err = n.ev.note(nil, at, fmt.Errorf("%s stands for %s.%[1]s, so it cannot be given beside %[2]s; move it inside", name, owner.Name))
		} else {
			err = n.assign(name, kwarg[1], at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func hasKeyword(kwargs []starlark.Tuple, name string) bool {
	return slices.ContainsFunc(kwargs, func(kwarg starlark.Tuple) bool { return kwarg[0] == starlark.String(name) })
}

func (n node) refusePositional(callee string, o params.Origin) error {
	example, names := "name", n.p.Class().ParamNames()
	if slices.Contains(names, "size") {
		example = "size"
	} else if len(names) > 0 && !slices.Contains(names, example) {
		example = names[0]
	}
	for _, f := range slices.Backward(n.p.Class().Fields) {
		if f.Required {
			example, n.ev.refused[f] = f.Name, true
		}
	}
	return n.ev.note(nil, o, fmt.Errorf("%s takes only named arguments; write %[1]s(%s = ...)", callee, example))
}

func (n node) set(in invocation) (starlark.Value, error) { return n, n.assignAll(in, n.ev.here()) }

func (n node) copy(in invocation) (starlark.Value, error) {
	ev, o := n.ev, n.ev.here()
	if err := ev.guard.Reserve(n.Weight()); err != nil {
		return nil, err
	}
	// A loaded file may well copy a node, change it, and offer both.
	if len(ev.loading) <= 1 {
		ev.copiedAt[n.p] = o.Pos
	}
	fresh := ev.wrap(n.p.CopyAt(o)).(node)
	return fresh, fresh.assignAll(in, o)
}

func (n node) get(in invocation) (starlark.Value, error) {
	var path string
	if err := in.unpack(1, &path); err != nil {
		return nil, err
	}
	v, err := n.p.Get(path)
	return n.ev.wrap(v), err
}

// find returns the nodes of a class in n's tree, parents first.
func (n node) find(x starlark.Value) ([]*params.Params, error) {
	c, err := n.ev.classOf(x)
	if err != nil {
		return nil, err
	}
	var found []*params.Params
	for p := range n.p.Nodes() {
		if p.Class() == c {
			found = append(found, p)
		}
	}
	const itemSize = 32
	return found, n.ev.guard.Charge(len(found) * itemSize)
}

func (n node) selectClass(in invocation) (starlark.Value, error) {
	var c starlark.Value
	if err := in.unpack(1, &c); err != nil {
		return nil, err
	}
	found, err := n.find(c)
	nodes := make([]starlark.Value, len(found))
	for i, p := range found {
		nodes[i] = n.ev.wrap(p)
	}
	return starlark.NewList(nodes), err
}

func (n node) replace(in invocation) (starlark.Value, error) {
	var c starlark.Value
	var fn starlark.Callable
	if err := in.unpack(2, &c, &fn); err != nil {
		return nil, err
	}
	if n.ev.frozen[rootOf(n.p)] {
		return nil, errFrozen
	}
	found, err := n.find(c)
	if err != nil {
		return nil, err
	}
	for _, p := range childrenFirst(found) {
		if p == n.p {
			continue
		}
		x, err := starlark.Call(n.ev.thread, fn, starlark.Tuple{n.ev.wrap(p)}, nil)
		if err != nil {
			return nil, err
		}
		at, ok := params.PlaceOf(p)
		if !ok {
			return nil, errors.New("replace: the function removed a node that was to be replaced")
		}
		if err := n.ev.substitute(at, x); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// childrenFirst reorders nodes that are listed parents first. Replacing a parent
// copies its children, so theirs must be the earlier turn.
func childrenFirst(nodes []*params.Params) []*params.Params {
	var order, open []*params.Params
	for _, p := range nodes {
		for len(open) > 0 && !isWithin(p, open[len(open)-1]) {
			order, open = append(order, open[len(open)-1]), open[:len(open)-1]
		}
		open = append(open, p)
	}
	slices.Reverse(open)
	return append(order, open...)
}

func isWithin(v, ancestor params.Value) bool {
	for v != nil && v != ancestor {
		v = params.Parent(v)
	}
	return v != nil
}

// substitute is like store, but in a list, x may be any number of items.
func (ev *evaluator) substitute(at params.Place, x starlark.Value) error {
	l, inList := at.Holder().(*params.List)
	if items, ok := x.(starlark.Iterable); ok && inList {
		path := at.Path()
		i := path[len(path)-1].Index
		return ev.splice(l, i, i+1, items)
	}
	return ev.store(at, x, ev.here())
}
