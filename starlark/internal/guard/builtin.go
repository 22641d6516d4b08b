package guard

import (
	"errors"
	"slices"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/starlark/internal/reword"
)

// The names of the builtins that Rewrite calls. No program can spell them.
const (
	attrName   = "$attr"
	keepName   = "$keep"
	keyName    = "$key"
	spreadName = "$spread"
)

var operators = []syntax.Token{
	syntax.PLUS, syntax.MINUS, syntax.STAR, syntax.SLASH, syntax.SLASHSLASH, syntax.PERCENT,
	syntax.AMP, syntax.PIPE, syntax.CIRCUMFLEX, syntax.LTLT, syntax.GTGT, syntax.IN, syntax.NOT_IN,
	syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE,
}

func operatorName(op syntax.Token) string { return "$" + op.String() }
func updateName(op syntax.Token) string   { return "$update" + op.String() }

// Builtins returns what a rewritten program must have predeclared, including
// guarded versions of Starlark's own functions. The caller must not change it.
var Builtins = sync.OnceValue(func() starlark.StringDict {
	all := starlark.StringDict{}
	define := func(name string, fn func(*starlark.Thread, starlark.Tuple) (starlark.Value, error)) {
		all[name] = starlark.NewBuiltin(name, func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
			return fn(t, args)
		})
	}
	for _, op := range operators {
		define(operatorName(op), func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
			return Binary(t, op, args[0], args[1])
		})
		define(updateName(op), func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
			return &update{t, op, args[0]}, nil
		})
	}
	define(attrName, func(_ *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return Attr(args[0], string(args[1].(starlark.String)))
	})
	define(keepName, func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return args[0], of(t).Reserve(size(args[0]))
	})
	define(keyName, func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		_, err := of(t).Weigh(args[0])
		return args[0], err
	})
	define(spreadName, func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return args[0], of(t).Reserve(times(length(args[0]), entrySize))
	})
	for name, v := range starlark.Universe {
		if b, ok := v.(*starlark.Builtin); ok {
			all[name] = guarded(b)
		}
	}
	all["getattr"] = starlark.NewBuiltin("getattr", getattr)
	all["type"] = starlark.NewBuiltin("type", typeOf)
	return all
})

// Attr returns x.name, guarded if it is a method of one of Starlark's own types.
func Attr(x starlark.Value, name string) (starlark.Value, error) {
	var known []string
	if holder, ok := x.(starlark.HasAttrs); ok {
		v, err := holder.Attr(name)
		if method, ok := v.(*starlark.Builtin); ok && isNative(x) {
			return guarded(method).BindReceiver(x), nil
		}
		if v != nil || err != nil {
			return v, err
		}
		known = holder.AttrNames()
	}
	return nil, errors.New(reword.NoAttribute(plain(x).Type(), name, known))
}

func isNative(v starlark.Value) bool {
	switch v.(type) {
	case starlark.String, starlark.Bytes, *starlark.List, *starlark.Dict, *starlark.Set:
		return true
	}
	return false
}

func getattr(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var x, fallback starlark.Value
	var name string
	if err := starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 2, &x, &name, &fallback); err != nil {
		return nil, err
	}
	v, err := Attr(x, name)
	if err != nil && fallback != nil {
		return fallback, nil
	}
	return v, err
}

// typeOf is type(x), which calls a view a list or a dict. A view's Type method
// cannot: the interpreter assumes that what is called a list is its own.
func typeOf(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var x starlark.Value
	if err := starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 1, &x); err != nil {
		return nil, err
	}
	return starlark.String(plain(x).Type()), nil
}

// guarded returns a builtin that calls b if the budget allows.
func guarded(b *starlark.Builtin) *starlark.Builtin {
	return starlark.NewBuiltin(b.Name(), func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		g := of(t)
		c := call{guard: g, name: b.Name(), receiver: b.Receiver(), args: slices.Clip(args)}
		for _, kwarg := range kwargs {
			c.args = append(c.args, kwarg[1])
			if key, ok := kwarg[1].(starlark.Callable); ok && b.Name() != "dict" && c.receiver == nil && kwarg[0] == starlark.String("key") {
				kwarg[1] = weighing(key)
			}
		}
		n := c.cost()
		if c.err != nil {
			return nil, c.err
		}
		if err := g.allow(n); err != nil {
			return nil, err
		}
		v, err := b.CallInternal(t, args, kwargs)
		switch {
		case err != nil:
			return nil, err
		case c.returnsItem():
			return v, g.Charge(n)
		case isScalar(v) && v != starlark.None:
			return g.keep(v, append(starlark.Tuple{c.receiver}, c.args...)...)
		}
		return v, g.Charge(max(n, size(v)))
	})
}

// weighing wraps the key function of a sort, whose results will be compared.
func weighing(key starlark.Callable) *starlark.Builtin {
	return starlark.NewBuiltin(key.Name(), func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		v, err := starlark.Call(t, key, args, nil)
		if err == nil {
			_, err = of(t).Weigh(v)
		}
		return v, err
	})
}
