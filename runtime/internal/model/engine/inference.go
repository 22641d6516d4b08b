package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/task"
)

// The names of an [Inference]'s ports, besides those of features.
const (
	Prediction    = "prediction" // logits, or a Regressor's values
	InitialPrefix = "initial/"   // before the path of a recurrent state that is an input
	FinalPrefix   = "final/"     // before that of one that is an output
)

// An Inference is a task's prediction as a pure function of named inputs. It acts
// as in evaluation, reads averaged weights where there are any, and needs no labels.
type Inference struct {
	// Nodes are those that the outputs need, each after its inputs.
	Nodes []*ir.Node
	// Inputs are features, then initial states. Outputs are the prediction, then
	// the final states in the same order.
	Inputs, Outputs []Port

	graph *ir.Graph
}

// A Port is an input or an output of an [Inference].
type Port struct {
	Name string
	Node *ir.Node
	IDs  bool // its values are whole numbers: tokens, or lengths
	Max  int  // the largest of those
}

// Variables returns the weights that the function reads.
func (f *Inference) Variables() (variables []*ir.Variable) {
	for _, n := range f.Nodes {
		if v, ok := n.Op.(*ir.Variable); ok && !v.Transient {
			variables = append(variables, v)
		}
	}
	return variables
}

// An Inferrer builds the [Inference] of one task for any size of batch.
type Inferrer struct {
	tasks  *multitask.Set
	member multitask.Member
	layout []input.Feature // of the task's longest full batch
}

// NewInferrer returns that of the named task within t, or of t itself for "".
func NewInferrer(t task.Task, name string) *Inferrer { return newInferrer(multitask.Of(t), name) }

func newInferrer(tasks *multitask.Set, name string) *Inferrer {
	member := tasks.Member(name)
	layouts := member.TaskBase().Input[splitsOf(member)[0]].Layouts(member.InputLimits())
	longest := slices.MaxFunc(layouts, func(a, b []input.Feature) int { return slices.Compare(a[0].Shape[1:], b[0].Shape[1:]) })
	return &Inferrer{tasks, member, longest}
}

// Time returns how many tokens the longest rows of training have, or 0 if they are not text.
func (r *Inferrer) Time() int {
	if inputs := newStep(r.member, inferring, r.layout).feature(input.Inputs); inputs.Vocabulary != 0 {
		return inputs.Shape[1]
	}
	return 0
}

// Build returns the function for a batch of that many rows and, if they are
// text, tokens in a row. It allocates no tensors.
func (r *Inferrer) Build(rows, time int) (*Inference, error) {
	s := newStep(r.member, inferring, r.layout)
	for _, f := range s.layout {
		if f.Shape[0] = rows; f.Vocabulary != 0 && len(f.Shape) == 2 {
			f.Shape[1] = time
		}
	}
	outputs, err := s.build(r.tasks, func(scope *graph.Scope, _ task.Batch, result task.Result) []graph.Tensor {
		if result.Prediction == (graph.Tensor{}) {
			scope.Fail(errors.New("makes no prediction"))
		}
		return []graph.Tensor{result.Prediction}
	})
	if err != nil {
		return nil, err
	}
	f := &Inference{graph: s.graph, Outputs: []Port{{Name: Prediction, Node: outputs[0]}}}
	return f, f.connect(s)
}

// Signature returns the function for two rows of the longest kind, and the shape
// of each of its ports by name, with [Unknown] where the caller chooses the size.
func (r *Inferrer) Signature() (*Inference, map[string][]int, error) {
	f, err := r.Build(2, r.Time())
	if err != nil {
		return nil, nil, err
	}
	other, err := r.Build(3, max(r.Time()-1, 1))
	if err != nil { // A layer may insist on one length.
		if other, err = r.Build(3, r.Time()); err != nil {
			return nil, nil, err
		}
	}
	shapes := map[string][]int{}
	for _, p := range slices.Concat(f.Inputs, f.Outputs) {
		shapes[p.Name] = p.Node.Shape
	}
	for _, p := range slices.Concat(other.Inputs, other.Outputs) {
		if own := shapes[p.Name]; len(own) == len(p.Node.Shape) {
			shapes[p.Name] = agreedShape(own, p.Node.Shape)
		}
	}
	return f, shapes, nil
}

// connect finds what the prediction needs, and turns carried state into ports.
func (f *Inference) connect(s *step) error {
	final := map[*ir.Node]*ir.Node{}
	for _, u := range f.graph.Updates {
		if u.Variable.Op.(*ir.Variable).Role == ir.RoleCarried {
			final[u.Variable] = u.Value
		}
	}
	f.graph.Updates = nil
	needed := map[*ir.Node]bool{}
	for stack := []*ir.Node{f.Outputs[0].Node}; len(stack) > 0; {
		n := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; n != nil && !needed[n] {
			needed[n], stack = true, append(append(stack, n.Inputs...), final[n])
		}
	}
	f.Nodes = slices.DeleteFunc(slices.Clone(f.graph.Nodes), func(n *ir.Node) bool { return !needed[n] })
	for _, n := range f.Nodes {
		switch op := n.Op.(type) {
		case ir.Input:
			if op.Feature == input.Labels {
				return fmt.Errorf("the model's prediction reads its %s, so it cannot be made without them", input.Labels)
			}
			f.Inputs = append(f.Inputs, s.port(op.Feature, n))
		case *ir.Variable:
			if final[n] != nil {
				name := strings.TrimSuffix(op.Path, fmt.Sprint([]int(op.Shape)))
				n.Op = ir.Input{Feature: InitialPrefix + name, Shape: op.Shape}
				f.Inputs = append(f.Inputs, Port{Name: InitialPrefix + name, Node: n})
				f.Outputs = append(f.Outputs, Port{Name: FinalPrefix + name, Node: final[n]})
			}
		}
	}
	return nil
}

func (s *step) port(feature string, n *ir.Node) Port {
	if feature == input.Lengths {
		return Port{feature, n, true, s.feature(input.Inputs).Shape[1]}
	}
	if vocabulary := s.feature(feature).Vocabulary; vocabulary > 0 {
		return Port{feature, n, true, vocabulary - 1}
	}
	return Port{Name: feature, Node: n}
}
