package script

import (
	"errors"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
	config "github.com/lingo/lingo/starlark"
)

var stateMethods = table{
	{"state", "name, shape, initial = 0", "A variable that is checkpointed but not trained. Only training updates it.", func(c *call) starlark.Value {
		state := c.scope.State(c.identifier(), c.number("initial"), c.ints("shape")...)
		c.updaters[state] = func(value graph.Tensor) {
			if c.scope.Training() {
				c.scope.Update(state, value)
			}
		}
		return c.wrap(state)
	}},
	{"update", "state, value", "Gives what state or carry returned its value for the next step. This step still reads the old one.", func(c *call) starlark.Value {
		state, value := c.tensor("state"), c.tensor("value")
		update, ok := c.updaters[state]
		if !ok {
			c.refuse("state", "what scope.state or scope.carry returned")
		}
		if !node(value).Shape.Equal(state.Shape()) {
			c.refuse("value", "the state's shape, "+state.String())
		}
		update(value)
		return starlark.None
	}},
	{"accumulator", "name, initial", "A tensor that starts each step as initial, and has no gradient. Read it as a.value, and change it with a.set(value).", func(c *call) starlark.Value {
		return accumulator{c.scope.Accumulator(c.identifier(), c.tensor("initial")), c.trace}
	}},
	{"after_step", "f", "Calls f(scope) at the end of each training step, when all layers have run, to update state.", func(c *call) starlark.Value {
		f := c.callable("f")
		c.scope.AfterStep(func(*graph.Scope) {
			c.run(func() (starlark.Value, error) { return config.CallBack(c.class.Params(), f, scope{c.trace}) })
		})
		return starlark.None
	}},
}

// An accumulator is a graph.Accumulator as Starlark sees it.
type accumulator struct {
	gathered *graph.Accumulator
	trace    *trace
}

func (accumulator) String() string        { return "accumulator" }
func (accumulator) Type() string          { return "accumulator" }
func (accumulator) Freeze()               {}
func (accumulator) Truth() starlark.Bool  { return true }
func (accumulator) Hash() (uint32, error) { return 0, errors.New("a key cannot be an accumulator") }
func (accumulator) AttrNames() []string   { return []string{"set", "value"} }

func (a accumulator) Attr(name string) (starlark.Value, error) {
	switch name {
	case "value":
		return a.trace.wrap(a.gathered.Value()), nil
	case "set":
		set := function{name: name, params: "value", run: func(c *call) starlark.Value {
			a.gathered.Set(c.tensor("value"))
			return starlark.None
		}}
		return set.builtin("accumulator"), nil
	}
	return nil, nil //nolint:nilnil // This is how Starlark is told that there is no such attribute.
}
