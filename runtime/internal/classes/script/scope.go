package script

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
	config "github.com/lingo/lingo/starlark"
)

// A scope is a graph.Scope as Starlark sees it.
type scope struct{ trace *trace }

var scopeMethods = slices.Concat(variableMethods, randomMethods, stateMethods, reportMethods, sequenceMethods)

func (scope) String() string        { return "scope" }
func (scope) Type() string          { return "scope" }
func (scope) Freeze()               {}
func (scope) Truth() starlark.Bool  { return true }
func (scope) Hash() (uint32, error) { return 0, errors.New("a key cannot be a scope") }

func (s scope) AttrNames() []string {
	return append(s.trace.methods.names(), s.trace.attributes.Keys()...)
}

func (s scope) Attr(name string) (starlark.Value, error) {
	if s.trace.ended {
		return nil, errStale
	}
	if v, ok := s.trace.attributes[name]; ok {
		return v, nil
	}
	if f := s.trace.methods.find(name); f != nil {
		return f.builtin("scope"), nil
	}
	return nil, fmt.Errorf("scope has no attribute %q%s", name, params.Hint(name, s.AttrNames()))
}

var variableMethods = table{
	{"weight", "name, shape, dims = None", "A trainable variable that starts as params_init says. dims names its dimensions for cluster.layout; the last two are in and out by default.", weight},
	named("bias", "A trainable variable that starts at 0.", (*graph.Scope).Bias),
	named("scale", "A trainable variable that starts at 1.", (*graph.Scope).Scale),
	{"variable", "path", "The variable that a layer has made before, by its path from here, such as \"encoder/embedding_0/w\". It ties two weights.", func(c *call) starlark.Value {
		path, ok := starlark.AsString(c.args["path"])
		if !ok {
			c.refuse("path", "a string")
		}
		return c.wrap(c.scope.Variable(path))
	}},
	{"call", "layer, x = None, *more, **named", "Applies a layer that a field holds, or each of a list in turn, to tensors by position and by name. Calls of one layer share its variables.", callLayers},
}

func named(name, doc string, create func(s *graph.Scope, name string, shape ...int) graph.Tensor) function {
	return function{name, "name, shape", doc, func(c *call) starlark.Value {
		return c.wrap(create(c.scope, c.identifier(), c.ints("shape")...))
	}}
}

func weight(c *call) starlark.Value {
	name, shape := c.identifier(), c.ints("shape")
	if !c.given("dims") {
		return c.wrap(c.scope.Weight(name, shape...))
	}
	const want = "a list with a string for each dimension"
	var dims []string
	for _, v := range c.items("dims", want) {
		dim, ok := starlark.AsString(v)
		if !ok {
			c.refuse("dims", want)
		}
		dims = append(dims, dim)
	}
	return c.wrap(c.scope.NamedWeight(name, dims, shape...))
}

func callLayers(c *call) starlark.Value {
	const want = "a layer that one of the class's fields holds, or a list of them"
	if model, ok := c.class.Built(config.ParamsOf(c.args["layer"])).(task.Task); ok && task.Generates(model) {
		return logitsOf(c, model)
	}
	in, values := c.layerInputs(), []starlark.Value{c.args["layer"]}
	isList := config.ParamsOf(values[0]) == nil
	if isList {
		values = c.items("layer", want)
	}
	layers := make([]layer.Layer, len(values))
	for i, v := range values {
		var ok bool
		if layers[i], ok = c.class.Built(config.ParamsOf(v)).(layer.Layer); !ok {
			c.refuse("layer", want)
		}
	}
	apply := func(i int, in layer.Tensors) (out layer.Tensors) {
		if _, err := layer.Bind(layers[i], in); err != nil { // The mistake is at this line, and not at the layer's.
			c.failf("%v", err)
		}
		c.scope.Within(listField(config.ParamsOf(values[i])), c.scope.Settings(), func(s *graph.Scope) { out = layer.Apply(s, layers[i], in) })
		c.checkSize()
		return out
	}
	if isList {
		return c.wrapAll(layer.Pipe(layers, in, apply))
	}
	return c.wrapAll(apply(0, in))
}

// layerInputs returns the tensors that scope.call was given. A named one that is None is left out.
func (c *call) layerInputs() (in layer.Tensors) {
	if c.given("x") || len(c.more) > 0 || len(c.named) == 0 {
		in.List = append(in.List, c.ranked("x", 1))
	}
	operand := func(name string, v starlark.Value) graph.Tensor {
		if !isOperand(v) {
			c.failf("got %s for %s, want a tensor or a number", spell(v), name)
		}
		return c.operand(v)
	}
	for i, v := range c.more {
		in.List = append(in.List, operand(fmt.Sprint("input ", i+2), v))
	}
	for _, pair := range c.named {
		if name, _ := starlark.AsString(pair[0]); pair[1] != starlark.None {
			in = in.With(name, operand(name, pair[1]))
		}
	}
	return in
}

// listField names the field whose list holds p, if one does. Two lists may each have a dense_0.
func listField(p *params.Params) string {
	list, ok := params.Parent(p).(*params.List)
	if !ok {
		return ""
	}
	at, _ := params.PlaceOf(list)
	if _, direct := at.Holder().(*params.Params); !direct {
		return ""
	}
	return at.Field().Name
}

var reportMethods = table{
	report("metric", "Has evaluation log the mean of value over the whole split, by a weight that broadcasts with it. A scalar counts once for each sample, or each token of a language model.", (*graph.Scope).Metric),
	report("add_loss", "Like metric, and adds the batch's mean to what training minimises.", (*graph.Scope).AddLoss),
}

func report(name, doc string, add func(s *graph.Scope, name string, values, weights graph.Tensor)) function {
	return function{name, "name, value, weight = None", doc, func(c *call) starlark.Value {
		value := c.tensor("value")
		weight := value.Const(1)
		switch {
		case c.given("weight"):
			weight = c.tensor("weight").StopGradient()
		case value.Rank() == 0 && c.scope.Settings().Causal && c.source() != nil:
			weight = c.source().Lengths.Sum()
		case value.Rank() == 0:
			weight = value.Const(float64(c.input.Dim(0)))
		}
		add(c.scope, c.identifier(), value, weight)
		return starlark.None
	}}
}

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
	{"update", "state, value", "Gives what state or carry returned its value for the next step. This call of the layer still reads the old one.", updateState},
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

func updateState(c *call) starlark.Value {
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
