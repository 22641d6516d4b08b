package engine

import (
	"cmp"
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
	loaded   map[string]loadedInference // by the shapes of the features
	keys     noiseKeys                  // of the samples that Predict and Draw have had
}

// An Output is a result of a [Function].
type Output struct {
	Tensor
	Lengths []float32 // of each row, if it is a named output that is a padded sequence
}

type loadedInference struct {
	*Inference
	program *device.Program
}

// Function returns the inference function of the task that at names. It gives the
// outputs of those names, or all that the task has.
func (e *Engine) Function(at Progress, outputs ...string) *Function {
	return &Function{engine: e, inferrer: newInferrer(e.tasks, at.Task, outputs), at: at, loaded: map[string]loadedInference{}}
}

// Run returns a copy of each output. Without lengths, all rows are full, and a
// state that is not given is zero.
func (f *Function) Run(inputs []Tensor) ([]Output, error) {
	l, err := f.loadFor(inputs)
	if err != nil {
		return nil, err
	}
	return f.run(l, inputs, func() []uint64 {
		var features []input.Feature
		for _, t := range inputs {
			features = append(features, input.Feature{Shape: []int{l.Outputs[0].Node.Shape[0]}, Data: t.Data})
		}
		return new(noiseKeys).next(hashRows(features))
	})
}

// Predict is Run for the next batch of a pass. It ignores the features that it does not need.
func (f *Function) Predict(b *input.Batch) ([]Output, error) {
	var features []Tensor
	for _, feature := range b.Features {
		features = append(features, Tensor{feature.Name, feature.Shape, feature.Data})
	}
	l, err := f.loadFor(features)
	if err != nil {
		return nil, err
	}
	features = slices.DeleteFunc(features, func(t Tensor) bool {
		return !slices.ContainsFunc(l.Inputs, func(p Port) bool { return p.Name == t.Name })
	})
	return f.run(l, features, func() []uint64 { return f.keys.next(hashRows(b.Features)) })
}

// Draw is Predict for outputs that need no features.
func (f *Function) Draw(rows int) ([]Output, error) {
	l, err := f.load(f.inferrer.resized(rows, func(string) int { return f.inferrer.Time() }))
	if err != nil {
		return nil, err
	}
	return f.run(l, nil, func() []uint64 { return f.keys.next(make([]uint64, rows)) })
}

func (f *Function) run(l loadedInference, inputs []Tensor, keys func() []uint64) ([]Output, error) {
	feeds, err := l.feeds(inputs)
	if err != nil {
		return nil, err
	}
	if l.drawsNoise {
		for _, part := range keyFeatures(keys()) {
			feeds[part.Name] = part.Data
		}
	}
	values, err := f.engine.run(l.program, f.at, feeds)
	if err != nil {
		return nil, err
	}
	outputs, lengths := make([]Output, len(l.Outputs)), values[len(l.Outputs):]
	for i, p := range l.Outputs {
		outputs[i].Tensor = Tensor{p.Name, slices.Clone(p.Node.Shape), slices.Clone(values[i])}
		if p.lengths != nil {
			outputs[i].Lengths, lengths = slices.Clone(lengths[0]), lengths[1:]
		}
	}
	return outputs, nil
}

// loadFor returns the function for the sizes of the given features. A text that is not given is as long as the first that is.
func (f *Function) loadFor(inputs []Tensor) (loadedInference, error) {
	malformed := func(name string) error {
		return fmt.Errorf("want %q, with a shape of [samples, ...] and as many values as that has", name)
	}
	var rows, time int
	times := map[string]int{}
	for _, want := range f.inferrer.layout {
		i := slices.IndexFunc(inputs, func(t Tensor) bool { return t.Name == want.Name })
		if i < 0 {
			continue
		}
		given := inputs[i]
		if len(given.Shape) < min(len(want.Shape), 2) || slices.Min(given.Shape) < 1 || ir.Shape(given.Shape).Size() != len(given.Data) {
			return loadedInference{}, malformed(want.Name)
		}
		if rows = cmp.Or(rows, given.Shape[0]); isText(want) {
			times[want.Name], time = given.Shape[1], cmp.Or(time, given.Shape[1])
		}
	}
	if rows == 0 {
		return loadedInference{}, malformed(f.inferrer.layout[0].Name)
	}
	return f.load(f.inferrer.resized(rows, func(feature string) int { return cmp.Or(times[feature], time, f.inferrer.Time()) }))
}

func (f *Function) load(layout []input.Feature) (l loadedInference, err error) {
	size := fmt.Sprint(layout)
	if l, ok := f.loaded[size]; ok {
		return l, nil
	}
	if len(f.loaded) == maxShortPlans {
		for _, old := range f.loaded {
			old.program.Unbind()
		}
		clear(f.loaded)
	}
	if l.Inference, err = f.inferrer.build(layout); err != nil {
		return l, err
	}
	var outputs, lengths []*ir.Node
	for _, p := range l.Outputs {
		if outputs = append(outputs, p.Node); p.lengths != nil {
			lengths = append(lengths, p.lengths)
		}
	}
	outputs = append(outputs, lengths...)
	g, outputs := f.engine.pack(l.graph, outputs, f.engine.frozen.Choose(l.graph))
	l.program, err = f.engine.loadWithin(plan.Compile(stored(f.inferrer.tasks.Root, g, outputs)), fmt.Sprintf("a batch of %d", layout[0].Shape[0]), "give fewer or smaller samples at once")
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
		case p.isLengths, strings.HasPrefix(p.Name, InitialPrefix):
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
