package lsp

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	starlarkmath "go.starlark.net/lib/math"
	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	config "github.com/lingo/lingo/starlark"
)

type manual struct{ signature, doc string }

// builtins are the names that lingo adds to Starlark's own, besides the classes.
var builtins = map[string]manual{
	"Params": {"Params(cls, **params)", "Returns Params of the class that `cls` names."},
	"field":  {"field(type, default, min, max, choices, doc, above, below)", "Describes a param of a declared class. Without a default, it is required."},
	"grid":   {"grid(**lists)", "Returns every combination of the values. As `variants`, it lists the calls of `experiment` that matter. Grids add with `+`."},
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

// manuals adds to builtins the kinds of class, the modules, and their members, as in nn.matmul.
var manuals = sync.OnceValue(func() map[string]manual {
	all := maps.Clone(builtins)
	for _, k := range config.Kinds() {
		all[k.Name] = manual{
			fmt.Sprintf("%s(doc, fields, %s)", k.Name, k.Function),
			fmt.Sprintf("Declares a %s, named after the global that it is assigned to. `%s` is a function of `(%s)`.", k.Name, k.Function, strings.Join(k.Params, ", ")),
		}
	}
	for _, m := range config.Modules() {
		all[m.Name] = manual{m.Name, m.Doc}
		for _, member := range m.Members {
			all[m.Name+"."+member.Name] = manual{member.Signature, member.Doc}
		}
	}
	return all
})

func builtinNames() []string { return append(namesAfter(""), starlark.Universe.Keys()...) }

// namesAfter returns the names that follow a prefix, such as "nn.", in the manuals.
func namesAfter(prefix string) (names []string) {
	for _, key := range slices.Sorted(maps.Keys(manuals())) {
		if name, ok := strings.CutPrefix(key, prefix); ok && !strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	return names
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
