package guard

import (
	"strings"

	"go.starlark.net/starlark"
)

// A call is a call of one of Starlark's own functions or methods.
type call struct {
	guard    *Guard
	name     string
	receiver starlark.Value // nil for a function
	args     starlark.Tuple // the values of keyword arguments too
	err      error
}

// weigh checks that the call can walk the values, and returns their weight.
func (c *call) weigh(values ...starlark.Value) int {
	n, err := c.guard.Weigh(values...)
	if c.err == nil {
		c.err = err
	}
	return n
}

func (c *call) arg(i int) starlark.Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return starlark.None
}

func (c *call) text(i int) string {
	s, _ := c.arg(i).(starlark.String)
	return string(s)
}

// items returns the cost of iterating over every argument.
func (c *call) items(each int) int {
	n := 0
	for _, arg := range c.args {
		n += times(length(arg), each)
	}
	return n
}

// returnsItem reports whether the result is a value that existed before.
func (c *call) returnsItem() bool {
	switch c.name {
	case "get", "pop", "setdefault", "min", "max":
		return true
	}
	return false
}

// cost returns roughly how many bytes the call will allocate, where that may be
// much more than its arguments take.
func (c *call) cost() int {
	switch receiver := c.receiver.(type) {
	case nil:
		return c.functionCost()
	case starlark.String:
		return c.stringCost(string(receiver))
	case starlark.Bytes:
		return times(len(receiver), itemSize)
	case *starlark.List:
		return c.listCost()
	}
	return c.tableCost()
}

func (c *call) functionCost() int {
	switch c.name {
	case "str", "repr", "print", "fail":
		return c.weigh(c.args...) + times(len(c.args), c.longestText())
	case "min", "max", "any", "all":
		c.weigh(c.args...)
	case "sorted":
		c.weigh(c.args...)
		return c.items(2 * itemSize)
	case "dict", "set":
		c.weigh(c.args...)
		return c.items(entrySize)
	case "list", "tuple", "reversed", "bytes":
		return c.items(itemSize)
	case "enumerate":
		return c.items(tupleSize)
	case "zip":
		shortest := length(c.arg(0))
		for _, arg := range c.args {
			shortest = min(shortest, length(arg))
		}
		return times(shortest, tupleSize+len(c.args)*itemSize)
	case "int":
		if len(c.text(0)) > 2*maxIntBits { // parsing takes quadratic time
			c.err = errBigInt
		}
	}
	return 0
}

// longestText bounds the separator that print repeats between its arguments.
func (c *call) longestText() int {
	n := 0
	for i := 1; i < len(c.args); i++ {
		n = max(n, len(c.text(i)))
	}
	return n
}

func (c *call) stringCost(s string) int {
	switch c.name {
	case "join":
		return c.weigh(c.args...) + c.items(len(s))
	case "replace":
		return len(s) + times(strings.Count(s, c.text(0)), len(c.text(1)))
	case "format":
		heaviest := 0
		for _, arg := range c.args {
			heaviest = max(heaviest, c.weigh(arg))
		}
		return len(s) + times(strings.Count(s, "{"), heaviest)
	case "split", "rsplit":
		if sep := c.text(0); sep != "" {
			return times(strings.Count(s, sep)+1, 3*itemSize)
		}
		return times(len(s), 2*itemSize)
	case "splitlines":
		return times(strings.Count(s, "\n")+1, 3*itemSize)
	case "elems", "elem_ords", "codepoints", "codepoint_ords":
		return times(len(s), itemSize)
	case "strip", "lstrip", "rstrip": // each character is looked up in the argument
		return times(len(s), len(c.text(0))/256)
	case "startswith", "endswith":
		c.weigh(c.args...)
	}
	return 0
}

func (c *call) listCost() int {
	switch c.name {
	case "append", "insert":
		return 2 * itemSize
	case "extend":
		n := c.items(itemSize)
		c.err = c.guard.allow(size(c.receiver) + n)
		return 2 * n
	case "index", "remove":
		c.weigh(c.receiver)
	}
	return 0
}

// tableCost is for the methods of dicts and sets.
func (c *call) tableCost() int {
	switch c.name {
	case "items":
		return length(c.receiver) * tupleSize
	case "keys", "values", "clear", "popitem":
		return 0
	case "get", "pop", "remove", "discard":
		c.weigh(c.arg(0))
		return 0
	case "setdefault", "add":
		c.weigh(c.arg(0))
		return entrySize
	case "update":
		c.weigh(c.args...)
		return c.items(entrySize) + len(c.args)*entrySize
	}
	c.weigh(c.receiver)
	c.weigh(c.args...)
	return size(c.receiver) + c.items(entrySize)
}
