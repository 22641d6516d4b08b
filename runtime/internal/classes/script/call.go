package script

import (
	"fmt"
	"math"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// maxRank is the most axes that a shape may be given.
const maxRank = 8

// A call is a function's arguments. Its methods convert them by name, and fail on one of the wrong type.
type call struct {
	*trace
	thread *starlark.Thread
	name   string
	args   starlark.StringDict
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
