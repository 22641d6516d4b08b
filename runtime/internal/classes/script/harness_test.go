package script

import (
	"math/rand/v2"
	"testing"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	_ "github.com/lingo/lingo/runtime/internal/classes/inputs"
	_ "github.com/lingo/lingo/runtime/internal/classes/layers"
	_ "github.com/lingo/lingo/runtime/internal/classes/tasks"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
	config "github.com/lingo/lingo/starlark"
)

// classifier ends a file. It makes a task on batches of 6 images of 2×2×1.
const classifier = `
def classifier(*layers, **more):
    images = IdxImages(images = "x", labels = "y", shape = [2, 2, 1], batch_size = 6)
    train = Train(max_steps = 9, learning_rate = 0.1, lr_schedule = more.pop("schedule", ConstantSchedule()))
    return Classifier(layers = [Flatten()] + list(layers), input = {"train": images, "test": images}, num_classes = 3, train = train, **more)
`

func load[T any](source string) (built T, err error) {
	result, err := config.Load("exp.star", config.Options{ReadFile: func(string) ([]byte, error) { return []byte(source), nil }})
	if err != nil {
		return built, err
	}
	return registry.Build[T](result.Params)
}

func newDevice() *cpu.Device { return cpu.New(kernel.Supported()[0], 1) }

// start runs the classifier of the given arguments, after the declarations.
func start(t *testing.T, declarations, arguments string) *engine.Engine {
	t.Helper()
	tk, err := load[task.Task](declarations + classifier + "experiment = classifier(" + arguments + ")")
	if err != nil {
		t.Fatal(err)
	}
	e, err := engine.New(tk, newDevice())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

// batch fills the inputs and the labels with 0, 1 and 2.
func batch(e *engine.Engine, samples, seed int) *input.Batch {
	b, random := &input.Batch{}, rand.New(rand.NewPCG(uint64(seed), 0))
	b.Resize(e.Tasks().Root.TaskBase().Input[task.TrainSplit].Layouts(input.Limits{})[0], samples)
	for _, f := range b.Features {
		for i := range f.Data {
			f.Data[i] = float32(random.IntN(3))
		}
	}
	return b
}

// train returns the loss of each step.
func train(t *testing.T, e *engine.Engine, steps int) (losses []float64) {
	t.Helper()
	for step := range steps {
		result, err := e.Train(batch(e, 6, step), engine.Progress{Step: step})
		if err != nil {
			t.Fatal(err)
		}
		losses = append(losses, result.Loss)
	}
	return losses
}

// evaluate returns the metrics of the batches together.
func evaluate(t *testing.T, e *engine.Engine, batches ...*input.Batch) map[string]float64 {
	t.Helper()
	var totals engine.Totals
	for _, b := range batches {
		metrics, err := e.Eval(b, engine.Progress{})
		if err != nil {
			t.Fatal(err)
		}
		totals.Add(metrics)
	}
	values := map[string]float64{}
	for _, m := range totals {
		values[m.Name] = m.Value()
	}
	return values
}
