package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
	"github.com/lingo/lingo/runtime/task"
)

// NewTrained returns an engine that only decodes and infers, and so takes no
// memory for training. It owns d, even if it fails.
func NewTrained(t task.Task, d device.Device, weights map[string]Tensor) (*Engine, error) {
	e := &Engine{task: t, tasks: multitask.Of(t), device: d, session: device.NewSession(d), weights: weights}
	steps, _, err := compileAll(e.tasks, anyVocabulary)
	if err != nil {
		e.Close()
		return nil, err
	}
	for _, s := range steps {
		e.loaded = append(e.loaded, loadedStep{step: s})
	}
	return e, nil
}

// Weights returns those of the tensors that the variables need, by name.
func Weights(variables []*ir.Variable, tensors map[string]Tensor) (map[string]Tensor, error) {
	weights := map[string]Tensor{}
	for _, v := range variables {
		switch t, ok := tensors[v.Path]; {
		case !ok:
			return nil, fmt.Errorf("it lacks %s, which the model has", v.Path)
		case !v.Shape.Equal(t.Shape):
			return nil, fmt.Errorf("its %s has shape %v, but the model's has %v", v.Path, ir.Shape(t.Shape), v.Shape)
		default:
			weights[v.Path] = t
		}
	}
	return weights, nil
}

// loadTrained is loadWithin, and gives new variables the weights of [NewTrained].
func (e *Engine) loadTrained(p *plan.Plan, purpose, advice string) (*device.Program, error) {
	dropUnused(p)
	existing := e.session.Variables()
	fresh, err := Weights(slices.DeleteFunc(slices.Clone(p.Variables), func(v *ir.Variable) bool {
		_, exists := existing[v.Path]
		return exists || v.Transient
	}), e.weights)
	if err != nil {
		return nil, fmt.Errorf("the weights do not fit: %w", err)
	}
	program, err := e.loadWithin(p, purpose, advice)
	if err != nil {
		return nil, err
	}
	for name, v := range e.session.Variables() {
		if t, ok := fresh[name]; ok {
			v.Buffer.Write(t.Data)
		}
	}
	return program, nil
}

// dropUnused rids p of variables that it never touches, such as those that their averages stand in for.
func dropUnused(p *plan.Plan) {
	operands := slices.Clone(p.Outputs)
	for _, l := range p.Launches {
		operands = append(append(operands, l.In...), l.Out...)
	}
	used := map[*ir.Variable]bool{}
	for _, o := range operands {
		used[o.Variable] = true
	}
	p.Variables = slices.DeleteFunc(p.Variables, func(v *ir.Variable) bool { return !used[v] })
}

// A Function runs a task's [Inference] on batches of any size.
type Function struct {
	engine   *Engine
	inferrer *Inferrer
	at       Progress
	loaded   map[batchSize]loadedInference
}

type batchSize struct{ rows, time int }

type loadedInference struct {
	*Inference
	program *device.Program
}

// Function returns that of the task which at names.
func (e *Engine) Function(at Progress) *Function {
	return &Function{e, NewInferrer(e.task, at.Task), at, map[batchSize]loadedInference{}}
}

// Run returns a copy of each output. Without lengths, all rows are full, and a
// state that is not given is zero.
func (f *Function) Run(inputs []Tensor) ([]Tensor, error) {
	l, err := f.loadFor(inputs)
	if err != nil {
		return nil, err
	}
	feeds, err := l.feeds(inputs)
	if err != nil {
		return nil, err
	}
	values, err := f.engine.run(l.program, f.at, feeds)
	if err != nil {
		return nil, err
	}
	outputs := make([]Tensor, len(values))
	for i, p := range l.Outputs {
		outputs[i] = Tensor{p.Name, slices.Clone(p.Node.Shape), slices.Clone(values[i])}
	}
	return outputs, nil
}

// Predict returns the prediction for a batch, whose labels it ignores.
func (f *Function) Predict(b *input.Batch) ([]float32, error) {
	var features []Tensor
	for _, feature := range b.Features {
		features = append(features, Tensor{feature.Name, feature.Shape, feature.Data})
	}
	l, err := f.loadFor(features)
	if err != nil {
		return nil, err
	}
	outputs, err := f.Run(slices.DeleteFunc(features, func(t Tensor) bool {
		return t.Name != input.Inputs && !slices.ContainsFunc(l.Inputs, func(p Port) bool { return p.Name == t.Name })
	}))
	if err != nil {
		return nil, err
	}
	return outputs[0].Data, nil
}

func (f *Function) loadFor(inputs []Tensor) (loadedInference, error) {
	i := slices.IndexFunc(inputs, func(t Tensor) bool { return t.Name == input.Inputs })
	if i < 0 || len(inputs[i].Shape) < 2 || slices.Min(inputs[i].Shape) < 1 || ir.Shape(inputs[i].Shape).Size() != len(inputs[i].Data) {
		return loadedInference{}, fmt.Errorf("want %q, with a shape of [samples, ...] and as many values as that has", input.Inputs)
	}
	size := batchSize{rows: inputs[i].Shape[0]}
	if f.inferrer.Time() > 0 {
		size.time = inputs[i].Shape[1]
	}
	return f.load(size)
}

func (f *Function) load(size batchSize) (l loadedInference, err error) {
	if l, ok := f.loaded[size]; ok {
		return l, nil
	}
	if len(f.loaded) == maxShortPlans {
		for _, old := range f.loaded {
			old.program.Unbind()
		}
		clear(f.loaded)
	}
	if l.Inference, err = f.inferrer.Build(size.rows, size.time); err != nil {
		return l, err
	}
	var outputs []*ir.Node
	for _, p := range l.Outputs {
		outputs = append(outputs, p.Node)
	}
	l.program, err = f.engine.loadTrained(plan.Compile(l.graph, outputs), fmt.Sprintf("a batch of %d", size.rows), "give fewer or smaller samples at once")
	if err == nil {
		f.loaded[size] = l
	}
	return l, err
}

// feeds checks the given tensors, which kernels take on trust, and fills in the rest.
func (f *Inference) feeds(given []Tensor) (map[string][]float32, error) {
	feeds := map[string][]float32{}
	var names []string
	for _, p := range f.Inputs {
		names = append(names, p.Name)
	}
	for _, t := range given {
		i := slices.Index(names, t.Name)
		if i < 0 {
			return nil, fmt.Errorf("the model has no input %q%s", t.Name, params.Hint(t.Name, names))
		}
		if err := f.Inputs[i].check(t); err != nil {
			return nil, err
		}
		feeds[t.Name] = t.Data
	}
	for _, p := range f.Inputs {
		switch {
		case feeds[p.Name] != nil:
		case p.Name == input.Lengths, strings.HasPrefix(p.Name, InitialPrefix):
			feeds[p.Name] = slices.Repeat([]float32{float32(p.Max)}, p.Node.Shape.Size())
		default:
			return nil, fmt.Errorf("the model needs the input %q", p.Name)
		}
	}
	return feeds, nil
}

func (p Port) check(t Tensor) error {
	if want := p.Node.Shape; !want.Equal(t.Shape) || len(t.Data) != want.Size() {
		return fmt.Errorf("%s: got shape %v and %d values, want shape %v", p.Name, ir.Shape(t.Shape), len(t.Data), want)
	}
	for i, x := range t.Data {
		if p.IDs && (x < 0 || x > float32(p.Max) || float64(x) != math.Trunc(float64(x))) {
			return fmt.Errorf("%s: got %v at index %d, want a whole number from 0 to %d", p.Name, x, i, p.Max)
		}
	}
	return nil
}
