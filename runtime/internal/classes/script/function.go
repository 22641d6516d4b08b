package script

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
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

// over returns fs, followed by the functions of base that it does not replace.
func (fs table) over(base table) table {
	return slices.Concat(fs, slices.DeleteFunc(slices.Clone(base), func(f function) bool { return fs.find(f.name) != nil }))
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
			return nil, fmt.Errorf("%s works only in the function of a layer, a loss, a task or an optimizer; for numbers there is math", name)
		}
		c := &call{trace: t, thread: thread, name: name}
		if err := c.bind(f, args, kwargs); err != nil {
			return nil, err
		}
		return t.attempt(func() starlark.Value { return f.run(c) })
	})
}

// maxRank is the most axes that a shape may be given.
const maxRank = 8

// A call is a function's arguments. Its methods convert them by name, and fail on one of the wrong type.
type call struct {
	*trace
	thread *starlark.Thread
	name   string
	args   starlark.StringDict
	more   starlark.Tuple   // for *more
	named  []starlark.Tuple // for **named
}

// bind finds the value of each parameter of f.
func (c *call) bind(f *function, args starlark.Tuple, kwargs []starlark.Tuple) error {
	fixed, anyName := strings.CutSuffix(f.params, ", **named")
	fixed, variadic := strings.CutSuffix(fixed, ", *more")
	declared := strings.FieldsFunc(fixed, func(r rune) bool { return r == ',' })
	names, defaults := make([]string, len(declared)), make([]string, len(declared))
	for i, p := range declared {
		names[i], defaults[i], _ = strings.Cut(strings.TrimSpace(p), " = ")
	}
	if len(args) > len(names) && variadic {
		args, c.more = args[:len(names)], args[len(names):]
	} else if len(args) > len(names) {
		return fmt.Errorf("%s got %d arguments; write %[1]s(%[3]s)", c.name, len(args), f.params)
	}
	bound := starlark.StringDict{}
	for i, v := range args {
		bound[names[i]] = v
	}
	for _, kwarg := range kwargs {
		name, _ := starlark.AsString(kwarg[0])
		if !slices.Contains(names, name) && anyName {
			c.named = append(c.named, kwarg)
			continue
		}
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s has no argument %q; write %[1]s(%[3]s)", c.name, name, f.params)
		}
		if bound.Has(name) {
			return fmt.Errorf("%s got %s twice", c.name, name)
		}
		bound[name] = kwarg[1]
	}
	for i, name := range names {
		if bound.Has(name) {
			continue
		}
		if defaults[i] == "" {
			return fmt.Errorf("%s is missing %s; write %[1]s(%[3]s)", c.name, name, f.params)
		}
		v, err := starlark.EvalOptions(&syntax.FileOptions{}, &starlark.Thread{}, c.name, defaults[i], nil)
		if err != nil {
			return err
		}
		bound[name] = v
	}
	c.args = bound
	return nil
}

func (c *call) failf(format string, args ...any) { ir.Failf(c.name+": "+format, args...) }

func (c *call) refuse(name, want string) {
	c.failf("got %s for %s, want %s", spell(c.args[name]), name, want)
}

// spell describes a value in a message.
func spell(v starlark.Value) string {
	switch v := v.(type) {
	case tensor:
		return "a tensor of shape " + v.x.String()
	case starlark.NoneType, starlark.Bool, starlark.Int, starlark.Float, starlark.String, starlark.Tuple, *starlark.List:
		const longest = 60
		if text := v.String(); len(text) <= longest {
			return text
		}
	}
	return "a value of type " + v.Type()
}

func (c *call) given(name string) bool { return c.args[name] != starlark.None }

// tensor takes a number too.
func (c *call) tensor(name string) graph.Tensor {
	if !isOperand(c.args[name]) {
		c.refuse(name, "a tensor or a number")
	}
	return c.operand(c.args[name])
}

// ranked returns a tensor that has at least so many axes.
func (c *call) ranked(name string, rank int) graph.Tensor {
	x := c.tensor(name)
	if x.Rank() < rank {
		c.refuse(name, fmt.Sprintf("a tensor of rank %d or more", rank))
	}
	return x
}

func (c *call) items(name, want string) []starlark.Value {
	list, ok := c.args[name].(starlark.Sequence)
	if !ok || list.Len() < 0 || list.Len() > maxNodes {
		c.refuse(name, want)
	}
	return slices.Collect(starlark.Elements(list))
}

func (c *call) tensors(name string) (all []graph.Tensor) {
	const want = "a list of tensors"
	for _, v := range c.items(name, want) {
		if !isOperand(v) {
			c.refuse(name, want)
		}
		all = append(all, c.operand(v))
	}
	return all
}

func (c *call) int(name string) int {
	n, err := starlark.AsInt32(c.args[name])
	if err != nil {
		c.refuse(name, "an int")
	}
	return n
}

func (c *call) count(name string) int {
	n := c.int(name)
	if n < 1 {
		c.refuse(name, "at least 1")
	}
	return n
}

func (c *call) ints(name string) (all []int) {
	want := fmt.Sprintf("a list of at most %d ints", maxRank)
	for i, v := range c.items(name, want) {
		n, err := starlark.AsInt32(v)
		if err != nil || i == maxRank {
			c.refuse(name, want)
		}
		all = append(all, n)
	}
	return all
}

func (c *call) number(name string) float64 {
	v, ok := starlark.AsFloat(c.args[name])
	if !ok || math.IsNaN(v) || math.IsInf(v, 0) {
		c.refuse(name, "a finite number")
	}
	return v
}

func (c *call) bool(name string) bool {
	v, ok := c.args[name].(starlark.Bool)
	if !ok {
		c.refuse(name, "True or False")
	}
	return bool(v)
}

// identifier returns the argument called name, which becomes a part of a path.
func (c *call) identifier() string {
	name, _ := starlark.AsString(c.args["name"])
	if !params.IsIdentifier(name) {
		c.refuse("name", "a string of letters, digits and underscores")
	}
	return name
}

func (c *call) callable(name string) starlark.Callable {
	f, ok := c.args[name].(starlark.Callable)
	if !ok {
		c.refuse(name, "a function")
	}
	return f
}

// callBack calls a function that the user has handed to nn.
func (c *call) callBack(f starlark.Callable, args ...starlark.Value) starlark.Value {
	v, err := starlark.Call(c.thread, f, args, nil)
	if err != nil {
		c.scope.Fail(err)
	}
	return v
}

// returned converts the result of a function that the call was given.
func (c *call) returned(name string, v starlark.Value) graph.Tensor {
	if _, ok := v.(tensor); !ok {
		c.failf("%s returned %s, want a tensor", name, spell(v))
	}
	return c.operand(v)
}
