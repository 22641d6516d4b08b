package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device"
)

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

// Function returns the inference function of the task that at names.
func (e *Engine) Function(at Progress) *Function {
	return &Function{e, newInferrer(e.tasks, at.Task), at, map[batchSize]loadedInference{}}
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
	l.program, err = f.engine.loadWithin(plan.Compile(l.graph, outputs), fmt.Sprintf("a batch of %d", size.rows), "give fewer or smaller samples at once")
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
