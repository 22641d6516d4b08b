package reword

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/lingo/lingo/params"
)

// Undefined returns the message for a name that is not among the known ones.
func Undefined(name string, known []string) string {
	hint := params.DidYouMean(name, known)
	switch name {
	case "null", "nil":
		hint = `; did you mean "None"?`
	case "pow", "sqrt", "log", "exp", "ceil", "floor", "pi", "inf":
		hint = "; write math." + name
	case "map", "filter":
		hint = "; write a list comprehension: [f(x) for x in xs if condition]"
	case "isinstance":
		hint = `; write type(x) == "int", or x.cls == "Dense" for Params`
	case "assert":
		hint = `; write if not condition: fail("message")`
	case "open", "os", "sys", "time", "random", "__file__":
		hint = "; a config cannot see files, the environment or the clock, so pass what it needs with --arg"
	case "np", "numpy", "torch", "tf", "keras", "optim", "F", "jnp":
		hint = "; classes need no prefix, math has the functions of numbers, and nn those of tensors"
	case "ReLU", "GELU", "SiLU", "Tanh", "Sigmoid":
		hint = fmt.Sprintf("; an activation is a layer's param: activation = %q", strings.ToLower(name))
	}
	return fmt.Sprintf("%q is not defined%s", name, hint)
}

// NoAttribute returns the message for an attribute that a type lacks.
func NoAttribute(typ, name string, known []string) string {
	hint := params.DidYouMean(name, known)
	switch {
	case typ == "NoneType":
		return fmt.Sprintf("cannot read .%s of None; is a param not set, or a return missing?", name)
	case typ == "function":
		hint = "; call the function first"
	case typ == "list" && name == "sort":
		hint = "; write sorted(x)"
	case typ == "list" && name == "reverse":
		hint = "; write x[::-1]"
	case (typ == "list" || typ == "dict") && name == "copy":
		hint = "; write " + typ + "(x)"
	case typ == "dict" && hint == "":
		hint = fmt.Sprintf("; for an entry write x[%q]", name)
	}
	return fmt.Sprintf("%s has no attribute %q%s", typ, name, hint)
}

// rewordings are applied in turn to a message of the resolver or interpreter.
var rewordings = []struct{ pattern, replacement string }{
	{`^Starlark computation cancelled: `, ""},
	{`^this Starlark dialect does not support while loops`, "Starlark has no while; write for _ in range(n), with break"},
	{`^function (\S+) called recursively`, "$1 calls itself, and Starlark has no recursion; use a loop, or select() to search Params"},
	{`^unknown conversion %[-+ #.\d].*`, `Starlark's % has no width or precision; write "%s" % round(x, 3)`},
	{`^format spec features not supported.*`, `Starlark's format has no width or precision; write "{}".format(round(x, 3))`},
	{`^(\w+: )?cannot .* frozen (list|hash table)`, "cannot change a loaded value, which is frozen; copy it first with list(x) or dict(x)"},
	{`^unknown binary op: string \+ (int|float)`, "cannot add a number to a string; convert it with str()"},
	{`^unknown binary op: list \+ Params`, "cannot add Params to a list; put it in brackets"},
	{`^unknown binary op: Params \+ list`, "cannot add a list to Params; put the Params in brackets"},
	{`^unknown binary op: Params \* int`, "cannot repeat Params; put it in brackets"},
	{`^unknown binary op: list \* float`, "cannot repeat a list a float number of times; divide with //, or use int()"},
	{`^unknown binary op: (\S+) (.*) (\S+)$`, "cannot apply $2 to $1 and $3"},
	{`^(\S+) ([<>]=?) (\S+) not implemented`, "cannot compare $1 and $3 with $2"},
	{`^invalid call of non-function \(Params\)`, "Params cannot be called; use copy() to vary it, or scope.call(layer, x) to apply a layer"},
	{`^invalid call of non-function \(Params list\)`, "a list cannot be called; to apply layers, write scope.call(layers, x)"},
	{`^invalid call of non-function \((.*)\)`, "a value of type $1 cannot be called"},
	{`^unhandled index operation Params\[.*`, `Params cannot be indexed; write x.name or x.get("name")`},
	{`^unhandled index operation (\S+)\[.*`, "a value of type $1 cannot be indexed"},
	{`^string value is not iterable`, "a string is not iterable; write s.elems()"},
	{`^invalid start index: got tuple.*`, sliceAmongIndices},
	{`^can't assign to slice.*`, "Starlark cannot assign to a slice; use insert() and pop(), or build a new list"},
	{`^can't assign to \w+expr`, "cannot assign to this; want a name, a param or an item"},
	{`^load: name (\S+) not found in module (\S+)`, `$2 does not define "$1"`},
	{`^load: names with leading underscores are not exported: (.*)`, "cannot load $1: a name that starts with _ is private to its file"},
	{`^(?:local|global) variable (\S+) referenced before assignment`, "$1 is used before it is assigned"},
	{`^positional argument may not follow named`, "an argument without a name cannot follow name = value"},
	{`NoneType`, "None"},
	{` \(did you mean \.?(.*)\?\)$`, `; did you mean "$1"?`},
}

// Message rewords a message of the resolver or the interpreter.
func Message(msg string) string {
	const longest = 1000
	if len(msg) > longest {
		msg = strings.ToValidUTF8(msg[:longest], "") + "..."
	}
	if strings.HasPrefix(msg, "fail: ") {
		return msg // the user's own words
	}
	for _, r := range rewordings {
		msg = regexp.MustCompile(r.pattern).ReplaceAllString(msg, r.replacement)
	}
	return msg
}

// BlamesCaller reports whether a message that the interpreter locates within a
// function is about how that function was called.
func BlamesCaller(msg string) bool {
	return regexp.MustCompile(`^function \S+ (missing|accepts|got|called recursively)`).MatchString(msg)
}
