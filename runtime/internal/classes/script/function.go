package script

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// A function is one entry of nn or of a scope. The reference is generated from these.
type function struct {
	name   string
	params string // as in a def: "x, axis = -1"
	doc    string
	run    func(*call) starlark.Value
}

func (f *function) signature() string { return f.name + "(" + f.params + ")" }

// A table is a list of functions, in the order of the reference.
type table []function

func (fs table) find(name string) *function {
	if i := slices.IndexFunc(fs, func(f function) bool { return f.name == name }); i >= 0 {
		return &fs[i]
	}
	return nil
}

func (fs table) names() []string {
	var names []string
	for _, f := range fs {
		names = append(names, f.name)
	}
	return names
}

// builtin returns f as an attribute of owner. It adds to the trace of the thread that calls it.
func (f *function) builtin(owner string) *starlark.Builtin {
	name := owner + "." + f.name
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		t := traceOf(thread)
		if t == nil {
			return nil, fmt.Errorf("%s works only in the forward function of a layer or a loss; for numbers there is math", name)
		}
		bound, err := f.bind(name, args, kwargs)
		if err != nil {
			return nil, err
		}
		return t.attempt(func() starlark.Value { return f.run(&call{t, thread, name, bound}) })
	})
}

// bind returns the value of each parameter.
func (f *function) bind(callee string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.StringDict, error) {
	declared := strings.FieldsFunc(f.params, func(r rune) bool { return r == ',' })
	names, defaults := make([]string, len(declared)), make([]string, len(declared))
	for i, p := range declared {
		names[i], defaults[i], _ = strings.Cut(strings.TrimSpace(p), " = ")
	}
	if len(args) > len(names) {
		return nil, fmt.Errorf("%s got %d arguments; write %[1]s(%[3]s)", callee, len(args), f.params)
	}
	bound := starlark.StringDict{}
	for i, v := range args {
		bound[names[i]] = v
	}
	for _, kwarg := range kwargs {
		name, _ := starlark.AsString(kwarg[0])
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s has no argument %q; write %[1]s(%[3]s)", callee, name, f.params)
		}
		if bound.Has(name) {
			return nil, fmt.Errorf("%s got %s twice", callee, name)
		}
		bound[name] = kwarg[1]
	}
	for i, name := range names {
		if bound.Has(name) {
			continue
		}
		if defaults[i] == "" {
			return nil, fmt.Errorf("%s is missing %s; write %[1]s(%[3]s)", callee, name, f.params)
		}
		v, err := starlark.EvalOptions(&syntax.FileOptions{}, &starlark.Thread{}, callee, defaults[i], nil)
		if err != nil {
			return nil, err
		}
		bound[name] = v
	}
	return bound, nil
}
