package script

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
	config "github.com/lingo/lingo/starlark"
)

// A scope is a graph.Scope as Starlark sees it.
type scope struct{ trace *trace }

const trainingAttribute = "training"

var scopeMethods = slices.Concat(variableMethods, stateMethods, reportMethods, textMethods)

func (scope) String() string        { return "scope" }
func (scope) Type() string          { return "scope" }
func (scope) Freeze()               {}
func (scope) Truth() starlark.Bool  { return true }
func (scope) Hash() (uint32, error) { return 0, errors.New("a key cannot be a scope") }
func (scope) AttrNames() []string   { return append(scopeMethods.names(), trainingAttribute) }

func (s scope) Attr(name string) (starlark.Value, error) {
	if s.trace.ended {
		return nil, errStale
	}
	if name == trainingAttribute {
		return starlark.Bool(s.trace.scope.Training()), nil
	}
	if f := scopeMethods.find(name); f != nil {
		return f.builtin("scope"), nil
	}
	return nil, fmt.Errorf("scope has no attribute %q%s", name, params.Hint(name, s.AttrNames()))
}

var variableMethods = table{
	{"weight", "name, shape, dims = None", "A trainable variable that starts as params_init says. dims names its dimensions for cluster.layout; the last two are in and out by default.", weight},
	named("bias", "A trainable variable that starts at 0.", (*graph.Scope).Bias),
	named("scale", "A trainable variable that starts at 1.", (*graph.Scope).Scale),
	named("uniform", "Noise in [0, 1), drawn anew at each step. The first axis is the sample.", (*graph.Scope).Uniform),
	named("normal", "Standard normal noise, likewise.", (*graph.Scope).Normal),
	{"call", "layer, x", "Applies a layer that a field holds, or each of a list in turn.", callLayers},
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
	x, layers := c.ranked("x", 1), []starlark.Value{c.args["layer"]}
	if config.ParamsOf(layers[0]) == nil {
		layers = c.items("layer", want)
	}
	for _, v := range layers {
		p := config.ParamsOf(v)
		l, ok := c.class.Built(p).(layer.Layer)
		if !ok {
			c.refuse("layer", want)
		}
		c.scope.Within(listField(p), c.scope.Settings(), func(s *graph.Scope) { x = layer.Call(s, l, x) })
		c.checkSize()
	}
	return c.wrap(x)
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
		value, settings := c.tensor("value"), c.scope.Settings()
		weight := value.Const(1)
		switch {
		case c.given("weight"):
			weight = c.tensor("weight").StopGradient()
		case value.Rank() == 0 && settings.Causal:
			weight = settings.Sequence.Lengths.Sum()
		case value.Rank() == 0:
			weight = value.Const(float64(c.input.Dim(0)))
		}
		add(c.scope, c.identifier(), value, weight)
		return starlark.None
	}}
}
