// Package script runs the layers, tasks, losses, optimizers and schedules that are
// written in Starlark. A layer's function is traced: it is called with symbolic tensors,
// and what it does to them becomes part of the graph.
package script

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/layer"
	config "github.com/lingo/lingo/starlark"
)

// maxNodes bounds a graph that a trace adds to, since planning takes time and memory for each node.
const maxNodes = 200_000

var errStale = errors.New("got a tensor or a scope that was kept from another trace; use only what this call was given or has made")

// A trace is one call of a class's function.
type trace struct {
	class *registry.Node
	scope *graph.Scope
	input graph.Tensor
	ended bool

	// methods and attributes are those of the scope that the function is given.
	methods    table
	attributes starlark.StringDict
	update     *weightUpdate           // nil unless the class is an optimizer
	splits     map[string]input.Input  // of a task
	classesOf  map[graph.Tensor]string // of a task: the feature of each result of scope.as_classes

	// updaters has, for each tensor that scope.update takes, what that does.
	updaters map[graph.Tensor]func(value graph.Tensor)
	// carries means that the layer keeps its own past, so that it may recur while text is generated.
	carries bool
	// acrossTime says which call made each node that needs the whole sequence. See checkDecodable.
	acrossTime map[*ir.Node]string

	weights []graph.Tensor // those that a task has given to its loss and its metrics
}

func newTrace(class *registry.Node, s *graph.Scope, input graph.Tensor) *trace {
	return &trace{
		class: class, scope: s, input: input,
		methods: scopeMethods, attributes: starlark.StringDict{"training": starlark.Bool(s.Training())},
		updaters: map[graph.Tensor]func(graph.Tensor){}, acrossTime: map[*ir.Node]string{},
	}
}

// traceOf returns the trace that a thread serves, or nil.
func traceOf(thread *starlark.Thread) *trace {
	if args := config.Arguments(thread); len(args) > 0 {
		if s, ok := args[0].(scope); ok {
			return s.trace
		}
	}
	return nil
}

// forward calls the class's function with the scope and the inputs.
func (t *trace) forward(in layer.Tensors) starlark.Value {
	args := []starlark.Value{scope{t}}
	for _, x := range in.List {
		args = append(args, t.wrap(x))
	}
	kwargs := t.dict(in.Named).Items()
	return t.run(func() (starlark.Value, error) { return config.CallNamed(t.class.Params(), args, kwargs) })
}

// outputs converts what a layer's function has returned.
func (t *trace) outputs(v starlark.Value) (out layer.Tensors) {
	const want = "a tensor, or a tuple or a dict of tensors"
	switch all := v.(type) {
	case starlark.Tuple:
		for _, item := range all {
			out.List = append(out.List, t.output(item, v, want))
		}
	case *starlark.Dict:
		for key, item := range all.Entries() {
			name, _ := starlark.AsString(key)
			if !params.IsIdentifier(name) {
				failAtFunction(t.class, "forward returned a dict with the key %s, want names of letters, digits and underscores", spell(key))
			}
			out = out.With(name, t.output(item, item, want))
		}
	default:
		out.List = append(out.List, t.output(v, v, want))
	}
	if len(out.List)+len(out.Named) == 0 {
		failAtFunction(t.class, "forward returned no tensors, want %s", want)
	}
	return out
}

// output converts v, which is all or a part of what the function has returned.
func (t *trace) output(v, whole starlark.Value, want string) graph.Tensor {
	y, ok := v.(tensor)
	switch {
	case v == starlark.None && whole == starlark.None:
		failAtFunction(t.class, "%s returned None, want a tensor; is a return missing?", t.function())
	case !ok:
		failAtFunction(t.class, "%s returned %s, want %s", t.function(), spell(whole), want)
	case y.trace != t:
		failAtFunction(t.class, "%v", errStale)
	}
	return y.x
}

// function returns the argument by which the class was given its function.
func (t *trace) function() string {
	if t.update != nil {
		return "update"
	}
	return "forward"
}

// wrapAll returns a layer's outputs as one tensor, a tuple or a dict.
func (t *trace) wrapAll(out layer.Tensors) starlark.Value {
	switch len(out.List) {
	case 0:
		return t.dict(out.Named)
	case 1:
		return t.wrap(out.List[0])
	}
	var tuple starlark.Tuple
	for _, x := range out.List {
		tuple = append(tuple, t.wrap(x))
	}
	return tuple
}

func (t *trace) dict(named map[string]graph.Tensor) *starlark.Dict {
	dict := starlark.NewDict(len(named))
	for _, name := range slices.Sorted(maps.Keys(named)) {
		_ = dict.SetKey(starlark.String(name), t.wrap(named[name])) // A new dict takes any string.
	}
	return dict
}

// run enters the user's code. Only until that returns may t's tensors be used.
func (t *trace) run(enter func() (starlark.Value, error)) starlark.Value {
	if g := t.graph(); !g.Tracing {
		defer config.Lock(t.class.Params())()
		g.Tracing = true
		defer func() { g.Tracing = false }()
	}
	t.ended = false
	v, err := enter()
	t.ended = true
	if err != nil {
		t.scope.Fail(err)
	}
	return v
}

// abort is for the methods that cannot return an error.
func (t *trace) abort(message string) { config.Abort(t.class.Params(), errors.New(message)) }

func (t *trace) graph() *ir.Graph { return node(t.input).Graph() }

// attempt calls build, which adds to the graph, and returns its failure as an error.
func (t *trace) attempt(build func() starlark.Value) (v starlark.Value, err error) {
	if t.ended {
		return nil, errStale
	}
	defer t.noteLine(len(t.graph().Nodes))
	err = ir.Catch(func() {
		defer t.update.checkShard(t.graph()) // Its failure is the cause of any other.
		v = build()
		t.checkSize()
	})
	return v, err
}

// noteLine gives the line that is running to the nodes from first on, if the graph
// asks for that. Those of an inner call keep their own.
func (t *trace) noteLine(first int) {
	if g := t.graph(); g.Lines != nil {
		line := config.Here(t.class.Params()).String()
		for _, n := range g.Nodes[first:] {
			g.Lines[n] = cmp.Or(g.Lines[n], line)
		}
	}
}

func (t *trace) checkSize() {
	if len(t.graph().Nodes) > maxNodes {
		ir.Failf("the graph has grown beyond the limit of %d operations; is a loop too long?", maxNodes)
	}
}

func (t *trace) wrap(x graph.Tensor) starlark.Value { return tensor{x, t} }

func isOperand(v starlark.Value) bool {
	switch v.(type) {
	case tensor, starlark.Int, starlark.Float:
		return true
	}
	return false
}

// operand converts a value of which isOperand holds.
func (t *trace) operand(v starlark.Value) graph.Tensor {
	x, ok := v.(tensor)
	if !ok {
		number, _ := starlark.AsFloat(v)
		return t.scope.Const(number)
	}
	if x.trace != t {
		t.scope.Fail(errStale)
	}
	return x.x
}

func node(x graph.Tensor) *ir.Node { return ir.Value(x).Node() }
