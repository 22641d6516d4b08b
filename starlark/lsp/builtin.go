package lsp

import (
	"maps"
	"slices"

	starlarkmath "go.starlark.net/lib/math"
	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
)

type manual struct{ signature, doc string }

// builtins are the names that lingo adds to Starlark's own, besides the classes.
var builtins = map[string]manual{
	"Params": {"Params(cls, **params)", "Returns Params of the class that `cls` names."},
	"math":   {"math", "Mathematical functions and constants."},
	"round":  {"round(number, ndigits = None)", "Rounds as Python does, halves to the even digit."},
	"sum":    {"sum(items, start = 0)", "Adds the items to `start`."},
}

var nodeMethods = map[string]manual{
	"copy":    {"copy(**changes)", "Returns a deep copy, with the changes made."},
	"get":     {"get(path)", "Returns the live value at a path."},
	"replace": {"replace(Class, fn)", "Replaces each node of that class beneath this one with `fn(node)`, children first."},
	"select":  {"select(Class)", "Returns the live nodes of that class, parents first, this one included."},
	"set":     {"set(**changes)", "Makes the changes, and returns this node."},
}

func builtinNames() []string {
	return append(slices.Sorted(maps.Keys(builtins)), starlark.Universe.Keys()...)
}

func mathNames() []string { return append(starlarkmath.Module.AttrNames(), "inf", "log10", "log2") }

func methodsOf(t *params.Type) []string {
	switch {
	case t == nil:
	case isNode(t):
		return slices.Sorted(maps.Keys(nodeMethods))
	case t.Kind == params.KindList:
		return new(starlark.List).AttrNames()
	case t.Kind == params.KindMap:
		return new(starlark.Dict).AttrNames()
	case t.Kind == params.KindString:
		return starlark.String("").AttrNames()
	}
	return nil
}
