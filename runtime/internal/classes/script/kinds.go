package script

import (
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/layer"
	"github.com/lingo/lingo/runtime/task"
	config "github.com/lingo/lingo/starlark"
)

func init() {
	registry.Adapter("layer", Layer{})
	registry.Adapter("loss", Loss{})
	registry.Adapter("schedule", Schedule{})
	config.RegisterKind(config.Kind{Name: "layer", Function: "forward", Params: []string{"p", "scope", "x"}, MoreParams: true})
	config.RegisterKind(config.Kind{Name: "loss", Function: "forward", Params: []string{"p", "scope", "logits", "labels"}})
	config.RegisterKind(config.Kind{Name: "schedule", Function: "value", Params: []string{"p", "step"}})
}

var (
	_ layer.MultiLayer = (*Layer)(nil)
	_ task.Loss        = (*Loss)(nil)
	_ learner.Schedule = (*Schedule)(nil)
)

// Layer serves each class that layer() declares.
type Layer struct {
	layer.MultiBase `doc:"Declares a class of layers. forward(p, scope, x) returns a tensor whose first axis is the batch. It may take more tensors, and return a tuple or a dict of them."`
}

// Forward implements layer.Layer.
func (l *Layer) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return layer.Only(s, []layer.Layer{l}, l.ForwardAll(s, layer.List(x)))
}

// Signature implements layer.MultiLayer. The tensors are the function's parameters after p and scope.
func (l *Layer) Signature() (sig layer.Signature) {
	fn := config.FunctionOf(l.Params())
	sig.MoreByPosition, sig.MoreByName = fn.HasVarargs(), fn.HasKwargs()
	named := fn.NumParams()
	for _, variadic := range []bool{fn.HasVarargs(), fn.HasKwargs()} {
		if variadic {
			named--
		}
	}
	for i := range named {
		switch name, _ := fn.Param(i); {
		case i >= named-fn.NumKwonlyParams():
			sig.Keywords = append(sig.Keywords, name)
		case i < 2:
		case i == 2 || fn.ParamDefault(i) == nil:
			sig.Required = append(sig.Required, name)
		default:
			sig.Optional = append(sig.Optional, name)
		}
	}
	return sig
}

// ForwardAll implements layer.MultiLayer.
func (l *Layer) ForwardAll(s *graph.Scope, in layer.Tensors) layer.Tensors {
	x := in.All()[0]
	t := newTrace(&l.Node, s, x)
	out := t.outputs(t.forward(in))
	if len(out.List) > 0 && x.Rank() > 0 {
		if y := out.List[0]; y.Rank() == 0 || y.Dim(0) != x.Dim(0) {
			failAtFunction(&l.Node, "forward returned shape %v for an input of shape %v; the first axis must stay the batch", y, x)
		}
	}
	t.checkDecodable(out.All())
	return out
}

// Loss serves each class that loss() declares.
type Loss struct {
	registry.Node `doc:"Declares a class of losses. forward(p, scope, logits, labels) returns one loss for each label."`
}

// Losses implements task.Loss.
func (l *Loss) Losses(s *graph.Scope, logits, labels graph.Tensor) graph.Tensor {
	t := newTrace(&l.Node, s, logits)
	t.attributes["quantities"] = starlark.Bool(s.Settings().Quantities)
	t.attributes["counted"] = starlark.None
	if counted := s.Settings().Counted; counted != (graph.Tensor{}) {
		t.attributes["counted"] = t.wrap(counted)
	}
	v := t.forward(layer.List(logits, labels))
	each := t.output(v, v, "a tensor")
	want := labels.Shape()
	if labels.Rank() > 1 && labels.Rank() == logits.Rank() && each.Rank() == labels.Rank()-1 {
		want = want[:each.Rank()] // one loss for all the numbers of the last axis
	}
	if !node(each).Shape.Equal(want) {
		failAtFunction(&l.Node, "forward returned shape %v, want one loss for each label, %v; the task takes the mean", each, labels)
	}
	return each
}

// Schedule serves each class that schedule() declares.
type Schedule struct {
	registry.Node `doc:"Declares a class of schedules. value(p, step) returns the factor after that many steps."`

	// recent keeps the factors of the latest steps, which are asked for again when they are logged.
	recent map[int]float64
}

// recentSteps is more than a device ever runs ahead.
const recentSteps = 4096

// Validate tries the first step, so that most mistakes show before a run starts.
func (s *Schedule) Validate() error { return ir.Catch(func() { s.At(0, 0) }) }

// At implements learner.Schedule.
func (s *Schedule) At(step, _ int) float64 {
	if factor, ok := s.recent[step]; ok {
		return factor
	}
	defer config.Lock(s.Params())()
	v, err := config.Call(s.Params(), starlark.MakeInt(step))
	if err != nil {
		located := params.ErrorAt(params.Origin{}, err)
		located.Msg += fmt.Sprintf(" (when step is %d)", step)
		panic(ir.Failure{Err: located})
	}
	factor, ok := starlark.AsFloat(v)
	if !ok || math.IsNaN(factor) || factor < 0 || factor > math.MaxFloat32 {
		failAtFunction(&s.Node, "value returned %s when step is %d, want a finite number of at least 0", spell(v), step)
	}
	if s.recent == nil {
		s.recent = map[int]float64{}
	}
	delete(s.recent, step-recentSteps)
	s.recent[step] = factor
	return factor
}

// failAtFunction fails at the line that defines the function of n's class.
func failAtFunction(n *registry.Node, format string, args ...any) {
	origin := n.Params().Class().Code.FunctionOrigin
	panic(ir.Failure{Err: &params.Error{Origin: origin, Path: n.Path(), Msg: fmt.Sprintf(format, args...)}})
}
