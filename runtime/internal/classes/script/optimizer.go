package script

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/learner"
	config "github.com/lingo/lingo/starlark"
)

func init() {
	registry.Adapter("optimizer", Optimizer{})
	config.RegisterKind(config.Kind{Name: "optimizer", Function: "update", Params: []string{"p", "scope", "weight", "gradient", "rate"}})
}

var _ learner.Optimizer = (*Optimizer)(nil)

// Optimizer serves each class that optimizer() declares.
type Optimizer struct {
	registry.Node `doc:"Declares a class of optimizers. update(p, scope, weight, gradient, rate) returns the new weight."`
}

// Validate refuses to accumulate within an update, where it would hold back only a part of it.
func (o *Optimizer) Validate() error {
	if within := registry.Find[*learner.Accumulator](o); len(within) > 0 {
		return within[0].Errorf("", "cannot be within %s; put the Accumulator around it", o.ClassName())
	}
	return nil
}

// Decays implements learner.Decayer, since the function may read scope.regularized.
func (*Optimizer) Decays() bool { return true }

// A weightUpdate is what the trace of an optimizer's function knows of its variable.
type weightUpdate struct {
	*updater
	param   learner.Param
	checked int // the nodes below this ID have passed checkShard
}

// An updater is what the updates of all variables share.
type updater struct {
	context learner.OptimizerContext
	counter *counter
	inner   map[innerUpdater]learner.Updater
}

// Updater implements learner.Optimizer.
func (o *Optimizer) Updater(s *graph.Scope, oc learner.OptimizerContext) learner.Updater {
	shared := &updater{oc, newCounter(s, oc.UpdatesDone), map[innerUpdater]learner.Updater{}}
	return func(s *graph.Scope, p learner.Param) (next graph.Tensor) {
		// What the task asks of its layers is not for the optimizer's arithmetic or state.
		s.Within("", graph.Settings{Seed: s.Settings().Seed}, func(s *graph.Scope) {
			t := newTrace(&o.Node, s, p.Value)
			t.update, t.methods = &weightUpdate{shared, p, len(t.graph().Nodes)}, optimizerScope
			t.attributes = starlark.StringDict{
				"step": t.wrap(shared.counter.step), "name": starlark.String(p.Path), "regularized": starlark.Bool(p.Regularized),
			}
			v := t.run(func() (starlark.Value, error) {
				v, err := config.Call(o.Params(), scope{t}, t.wrap(p.Value), t.wrap(p.Grad), t.wrap(oc.Rate()))
				if err != nil {
					located := params.ErrorAt(params.Origin{}, err)
					located.Msg += " (when weight is " + p.Path + ")"
					return nil, located
				}
				return v, nil
			})
			if next = t.output(v, v, "the new weight"); !slices.Equal(next.Shape(), p.Value.Shape()) {
				failAtFunction(&o.Node, "update returned shape %v for %s, want the weight's, %v", next, p.Path, p.Value)
			}
		})
		return next
	}
}

// While cluster.layout shards a weight, a rank has only a slice of it. The function is
// shown the shape of the whole, and may only do what gives the same on any slice.

// shown returns the shape that Starlark sees of x.
func (t *trace) shown(x graph.Tensor) []int {
	if u := t.update; u != nil && u.param.Sharded() && slices.Equal(x.Shape(), u.param.Value.Shape()) {
		return u.param.WholeShape()
	}
	return x.Shape()
}

// held is the inverse of shown.
func (t *trace) held(shape []int) []int {
	if u := t.update; u != nil && u.param.Sharded() && slices.Equal(shape, u.param.WholeShape()) {
		return u.param.Value.Shape()
	}
	return shape
}

// checkShard fails if the weight is sharded and a new node is not elementwise.
func (u *weightUpdate) checkShard(g *ir.Graph) {
	if u == nil || !u.param.Sharded() {
		return
	}
	for _, n := range g.Nodes[u.checked:] {
		switch n.Op.(type) {
		case ir.Func, ir.Broadcast, ir.StopGradient, ir.Constant, ir.Scheduled, *ir.Variable:
			if len(n.Shape) == 0 || n.Shape.Equal(u.param.Value.Shape()) {
				continue
			}
		}
		ir.Failf("this needs all of the weight, but cluster.layout shards it, and an optimizer can work on a shard only element by element; " +
			"take the weight's dimensions out of the layout, or give it to a learner with another optimizer")
	}
	u.checked = len(g.Nodes)
}

var optimizerScope = table{
	{"state", "name, shape, initial = 0", "State that belongs to this weight, and is checkpointed.", func(c *call) starlark.Value {
		state := c.scope.State(c.identifier(), c.number("initial"), c.held(c.ints("shape"))...)
		c.updaters[state] = func(value graph.Tensor) { c.update.context.Update(c.scope, state, value) }
		return c.wrap(state)
	}},
	{"update", "state, value", "Gives state its value for the next update. This one still reads the old value.", updateState},
	{"call", "optimizer, weight, gradient, rate", "The new weight, as an optimizer that a field holds works it out. Its state is kept under the field's name.", callOptimizer},
	named("uniform", "Noise in [0, 1), drawn anew at each step.", (*graph.Scope).Uniform),
	named("normal", "Standard normal noise, likewise.", (*graph.Scope).Normal),
}

func callOptimizer(c *call) starlark.Value {
	held := config.ParamsOf(c.args["optimizer"])
	inner, ok := c.class.Built(held).(learner.Optimizer)
	if !ok {
		c.refuse("optimizer", "an optimizer that one of the class's fields holds")
	}
	p, rate := c.update.param, c.tensor("rate")
	p.Value, p.Grad = c.tensor("weight"), c.tensor("gradient")
	if !slices.Equal(p.Grad.Shape(), p.Value.Shape()) {
		c.refuse("gradient", "the weight's shape, "+p.Value.String())
	}
	if rate.Rank() > 0 {
		c.refuse("rate", "a scalar")
	}
	key := innerUpdater{held, node(rate)}
	if c.update.inner[key] == nil {
		c.update.inner[key] = inner.Updater(c.scope, c.update.context.WithRate(rate))
	}
	var next graph.Tensor
	field := params.PathOf(held)[len(params.PathOf(c.class.Params())):]
	c.scope.Within(field.String(), c.scope.Settings(), func(s *graph.Scope) { next = c.update.inner[key](s, p) })
	return c.wrap(next)
}

// An innerUpdater names an optimizer that a field holds, at one learning rate.
type innerUpdater struct {
	optimizer *params.Params
	rate      *ir.Node
}
