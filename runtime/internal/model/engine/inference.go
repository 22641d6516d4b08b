package engine

import (
	"cmp"
	"fmt"
	"maps"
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
// as in evaluation, reads averaged weights where there are any, and needs no labels
// unless a named output does, or it scores a translation.
type Inference struct {
	// Nodes are those that the outputs need, each after its inputs.
	Nodes []*ir.Node
	// Inputs are features, then initial states. Outputs are the prediction or the
	// task's named outputs, then the final states in the same order.
	Inputs, Outputs []Port

	graph      *ir.Graph
	drawsNoise bool
}

// A Port is an input or an output of an [Inference].
type Port struct {
	Name string
	Node *ir.Node
	IDs  bool // its values are whole numbers: tokens, or lengths
	Max  int  // the largest of those

	Features  []string // those that an output depends on
	ClassesOf string   // see [task.Output]

	isLengths bool
	lengths   *ir.Node // of a named output that is a padded sequence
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
	tasks   *multitask.Set
	member  multitask.Member
	layout  []input.Feature // of the task's longest full batch
	outputs []string        // nil for all
}

// NewInferrer returns that of the named task within t, or of t itself for "". It
// gives the outputs of those names, or all that the task has.
func NewInferrer(t task.Task, name string, outputs ...string) *Inferrer {
	return newInferrer(multitask.Of(t), name, outputs)
}

func newInferrer(tasks *multitask.Set, name string, outputs []string) *Inferrer {
	member := tasks.Member(name)
	layouts := member.TaskBase().Input[splitsOf(member)[0]].Layouts(member.InputLimits())
	longest := slices.MaxFunc(layouts, func(a, b []input.Feature) int {
		return cmp.Or(cmp.Compare(timeOf(a), timeOf(b)), slices.Compare(a[0].Shape[1:], b[0].Shape[1:]))
	})
	return &Inferrer{tasks, member, input.Unpacked(longest), outputs}
}

// isText reports whether a feature has an id for each token, and so a size that the caller chooses.
func isText(f input.Feature) bool { return f.Vocabulary != 0 && len(f.Shape) == 2 }

func timeOf(layout []input.Feature) (time int) {
	for _, f := range layout {
		if isText(f) {
			time = max(time, f.Shape[1])
		}
	}
	return time
}

// Time returns how many tokens the longest rows of training have, or 0 if they are not text.
func (r *Inferrer) Time() int { return timeOf(r.layout) }

// Rows returns how many rows a batch of those has.
func (r *Inferrer) Rows() int { return r.layout[0].Shape[0] }

// Classifies reports whether the task predicts a score for each class, and has one label for each sample.
func (r *Inferrer) Classifies() bool {
	f, err := newInferrer(r.tasks, r.member.Name, []string{Prediction}).Build(r.Rows(), r.Time())
	return err == nil && f.Outputs[0].Node.Shape.Equal(ir.Shape{r.Rows(), r.member.InputLimits().NumClasses}) &&
		slices.ContainsFunc(r.layout, func(f input.Feature) bool { return f.Name == input.Labels && len(f.Shape) == 1 })
}

// Build returns the function for a batch of that many rows and, if they are
// text, tokens in a row. It allocates no tensors.
func (r *Inferrer) Build(rows, time int) (*Inference, error) {
	return r.build(r.resized(rows, func(string) int { return time }))
}

// resized returns the layout for that many rows, with the given number of tokens in each feature that is text.
func (r *Inferrer) resized(rows int, time func(feature string) int) []input.Feature {
	layout := newStep(r.member, inferring, r.layout).layout
	for _, f := range layout {
		// What an input tells of each token of a text, it names after that text.
		text, _, _ := strings.Cut(f.Name, "/")
		if f.Shape[0] = rows; len(f.Shape) == 2 && slices.ContainsFunc(r.layout, func(f input.Feature) bool { return f.Name == text && isText(f) }) {
			f.Shape[1] = time(text)
		}
	}
	return layout
}

func (r *Inferrer) build(layout []input.Feature) (*Inference, error) {
	s, f := newStep(r.member, inferring, layout), &Inference{}
	s.keyed = true
	_, err := s.build(r.tasks, func(scope *graph.Scope, _ task.Batch, result task.Result) []graph.Tensor {
		names := r.outputs
		if names == nil && task.NamesOutputs(r.member.Task) {
			names = outputNames(result)
		}
		if len(names) == 0 {
			names = []string{Prediction}
		}
		for _, name := range names {
			x, ok := outputNamed(result, name)
			if !ok {
				scope.Fail(fmt.Errorf("makes no %s", name))
			}
			port := r.outputPort(scope, name, x)
			if i := slices.Index(outputNames(result), name); i >= 0 {
				port.ClassesOf = result.Outputs[i].ClassesOf
			}
			f.Outputs = append(f.Outputs, port)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	f.graph = s.graph
	return f, f.connect(s)
}

func outputNames(result task.Result) (names []string) {
	for _, o := range result.Outputs {
		names = append(names, o.Name)
	}
	return names
}

// outputNamed takes [Prediction] too.
func outputNamed(result task.Result, name string) (_ graph.Tensor, ok bool) {
	if i := slices.Index(outputNames(result), name); i >= 0 {
		return result.Outputs[i].Value, true
	}
	return result.Prediction, name == Prediction && result.Prediction != graph.Tensor{}
}

func (r *Inferrer) outputPort(scope *graph.Scope, name string, x graph.Tensor) Port {
	p := Port{Name: name, Node: ir.Value(x).Node()}
	if task.NamesOutputs(r.member.Task) && x.Rank() > 1 && x.Role(1) == graph.TimeAxis && x.Source().Padded() {
		p.lengths = ir.Value(scope.Sequence(x).Lengths).Node()
	}
	return p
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

// connect finds what the outputs need, and turns carried state into ports.
func (f *Inference) connect(s *step) error {
	final := map[*ir.Node]*ir.Node{}
	for _, u := range f.graph.Updates {
		if u.Variable.Op.(*ir.Variable).Role == ir.RoleCarried {
			final[u.Variable] = u.Value
		}
	}
	f.graph.Updates = nil
	needed := map[*ir.Node]bool{}
	for i, p := range f.Outputs {
		own := upstream(final, p.Node, p.lengths)
		maps.Copy(needed, own)
		for _, n := range f.graph.Nodes {
			if in, ok := n.Op.(ir.Input); ok && own[n] && !isNoiseKey(in) {
				f.Outputs[i].Features = append(f.Outputs[i].Features, in.Feature)
			}
		}
	}
	f.Nodes = slices.DeleteFunc(slices.Clone(f.graph.Nodes), func(n *ir.Node) bool { return !needed[n] })
	for _, n := range f.Nodes {
		switch op := n.Op.(type) {
		case ir.Input:
			if isNoiseKey(op) {
				f.drawsNoise = true
				continue
			}
			if op.Feature == input.Labels && !task.NamesOutputs(s.member.Task) && !task.Translates(s.member.Task) {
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

// upstream returns nodes and all that they depend on, through the next values of carried state too.
func upstream(final map[*ir.Node]*ir.Node, outputs ...*ir.Node) map[*ir.Node]bool {
	found := map[*ir.Node]bool{}
	for stack := outputs; len(stack) > 0; {
		n := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; n != nil && !found[n] {
			found[n], stack = true, append(append(stack, n.Inputs...), final[n])
		}
	}
	return found
}

func (s *step) port(feature string, n *ir.Node) Port {
	for _, f := range s.layout {
		if feature == input.LengthsOf(f.Name) || feature == input.Lengths && f.Name == input.Inputs && len(f.Shape) > 1 {
			return Port{Name: feature, Node: n, IDs: true, Max: f.Shape[1], isLengths: true}
		}
	}
	if vocabulary := s.feature(feature).Vocabulary; vocabulary > 0 {
		return Port{Name: feature, Node: n, IDs: true, Max: vocabulary - 1}
	}
	return Port{Name: feature, Node: n}
}
