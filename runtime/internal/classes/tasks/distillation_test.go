package tasks

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/input"
	_ "github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/device/cpu"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
	"github.com/lingo/lingo/starlark"
)

// The teachers have dropout, which must be off. With SGD at the rate 1, a step shows the gradient.
const distillation = `
def experiment(text = False):
    if text:
        data = TextLines(file_pattern = "x", tokenizer = ByteTokenizer(), bucket_upper_bound = [4], bucket_batch_limit = [3])
        student = LanguageModel(embedding = Embedding(dim = 5))
    else:
        data = IdxImages(images = "x", labels = "y", shape = [1, 5, 1], batch_size = 3)
        student = Classifier(layers = [Flatten()], num_classes = 4)
    return Distillation(
        input = {"train": data, "test": data},
        teacher = student.copy(layers = student.layers + [Dropout(rate = 0.5)]),
        teacher_from = WarmStart(source = "unread"),
        student = student,
        params_init = GaussianInit(scale = 1.0),
        temperature = 2.5,
        distillation_loss_weight = PiecewiseConstantSchedule(boundaries = [7], values = [1.0, 0.3]),
        train = Train(max_steps = 10, learning_rate = 1.0, optimizer = SGD()),
    )`

const (
	temperature = 2.5
	lateWeight  = 0.3
	width       = 5
)

var late = engine.Progress{Step: 7}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func loadDistillation(t *testing.T, text bool, sets ...string) task.Task {
	t.Helper()
	result := must(starlark.Load("exp.star", starlark.Options{
		Args: []string{fmt.Sprint("text=", text)}, Sets: sets, ReadFile: func(string) ([]byte, error) { return []byte(distillation), nil },
	}))(t)
	return must(registry.Build[task.Task](result.Params))(t)
}

// startWithBatch returns an engine, and a batch whose padding is not blank.
func startWithBatch(t *testing.T, tk task.Task) (*engine.Engine, *input.Batch) {
	t.Helper()
	e := must(engine.New(tk, cpu.New(kernel.Supported()[0], 1)))(t)
	t.Cleanup(e.Close)
	b, random := &input.Batch{}, rand.New(rand.NewPCG(1, 2))
	b.Resize(tk.TaskBase().Input[task.TrainSplit].Layouts(tk.InputLimits())[0], 3)
	for _, f := range b.Features {
		for i := range f.Data {
			f.Data[i] = float32(random.IntN(4))
		}
		if f.Name == input.Lengths {
			copy(f.Data, []float32{4, 1, 2})
		}
	}
	return e, b
}

type weights map[string][]float64

func weightsOf(t *testing.T, e *engine.Engine) weights {
	t.Helper()
	all := weights{}
	err := e.Visit(func(v engine.Tensor) error {
		for _, x := range v.Data {
			all[v.Name] = append(all[v.Name], float64(x))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// softmax returns a task's prediction at one position of the batch.
func (w weights) softmax(name string, b *input.Batch, at int, temperature float64) []float64 {
	p, total := slices.Clone(w[name+"/output/b"]), 0.0
	for class := range p {
		for i := range width {
			var x float64
			if table := w[name+"/embedding/w"]; table != nil {
				x = table[int(b.Features[0].Data[at])*width+i]
			} else {
				x = float64(b.Features[0].Data[at*width+i])
			}
			p[class] += x * w[name+"/output/w"][i*len(p)+class]
		}
		p[class] = math.Exp(p[class] / temperature)
		total += p[class]
	}
	for class := range p {
		p[class] /= total
	}
	return p
}

// losses works out the mean losses of a batch in plain loops.
func (w weights) losses(b *input.Batch) (student, teacher, distilled float64) {
	positions := []int{0, 1, 2}
	if b.Features[0].Vocabulary > 0 {
		positions = []int{0, 1, 2, 3, 4, 8, 9}
	}
	n, labels := float64(len(positions)), b.Features[len(b.Features)-1].Data
	for _, at := range positions {
		student -= math.Log(w.softmax("student", b, at, 1)[int(labels[at])]) / n
		teacher -= math.Log(w.softmax("teacher", b, at, 1)[int(labels[at])]) / n
		q := w.softmax("student", b, at, temperature)
		for class, p := range w.softmax("teacher", b, at, temperature) {
			distilled += temperature * temperature * p * math.Log(p/q[class]) / n
		}
	}
	return student, teacher, distilled
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-5*max(1, math.Abs(want))) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestDistillationAgreesWithPlainLoops(t *testing.T) {
	trained := []string{"train_teacher=True", "teacher.layers=[Flatten()]"}
	for name, c := range map[string]struct {
		text         bool
		sets         []string
		scale        float64 // of the objective, over the logged loss
		teacherShare float64 // of the loss on the labels
	}{
		"classifier":      {scale: 1},
		"language model":  {text: true, scale: 1},
		"per sequence":    {text: true, sets: []string{"student.loss_per=sequence"}, scale: 7.0 / 3},
		"trained teacher": {sets: trained, scale: 1, teacherShare: 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			e, b := startWithBatch(t, loadDistillation(t, c.text, c.sets...))
			w := weightsOf(t, e)
			loss := func(weight float64) float64 {
				student, teacher, distilled := w.losses(b)
				return (1-lateWeight)*((1-c.teacherShare)*student+c.teacherShare*teacher) + weight*distilled
			}
			got := map[string]float64{}
			for _, m := range must(e.Eval(b, late))(t) {
				got[m.Name] = m.Value()
			}
			student, teacher, distilled := w.losses(b)
			near(t, "loss", got["loss"], loss(lateWeight))
			near(t, "student_groundtruth_loss", got["student_groundtruth_loss"], student)
			near(t, "distillation_loss", got["distillation_loss"], distilled)
			near(t, "the loss before the boundary", must(e.Eval(b, engine.Progress{}))(t)[0].Value(), distilled)
			if c.text {
				near(t, "perplexity", math.Log(got["perplexity"]), student)
			}
			if c.teacherShare > 0 {
				near(t, "teacher_groundtruth_loss", got["teacher_groundtruth_loss"], teacher)
			}

			must(e.Train(b, late))(t)
			after := weightsOf(t, e)
			for name, values := range w {
				weight := lateWeight
				if strings.HasPrefix(name, "teacher/") {
					weight = 0
				}
				for i, x := range values[:min(len(values), 20)] {
					const h = 1e-5
					values[i] = x + h
					up := loss(weight)
					values[i] = x - h
					down := loss(weight)
					values[i] = x
					near(t, fmt.Sprintf("the gradient of %s[%d]", name, i), x-after[name][i], c.scale*(up-down)/(2*h))
				}
			}
		})
	}
}

func TestAFrozenTeacherCostsOnlyItsForwardPass(t *testing.T) {
	cost := func(units int) engine.Footprint {
		return must(engine.Check(loadDistillation(t, false, fmt.Sprintf("teacher.layers=[Flatten(), Dense(units = %d, bias = False)]", units))))(t)
	}
	small, large := cost(100), cost(200)
	const forward = 2 * 3 * 100 * (width + 4)
	if got := large.FLOPsPerStep - small.FLOPsPerStep; got != forward || large.Parameters != (width+1)*4 {
		t.Errorf("got %d more FLOPs and %d parameters, want %d and the student's alone", got, large.Parameters, forward)
	}
}

// combiner is a task that reports what combine makes of constants.
type combiner struct {
	task.Task
	extras []string // for each term, the name of one more metric
}

func (c combiner) Forward(s *graph.Scope, batch task.Batch) task.Result {
	var terms []term
	for i, v := range []struct{ value, weight, factor float64 }{{100, 10, 0.7}, {50, 20, 0.3}, {60, 15, 1.5}} {
		m := task.Metric{Name: "mixed", Sum: s.Const(v.value * v.weight), Weight: s.Const(v.weight)}
		terms = append(terms, term{s.Const(v.factor), []task.Metric{m, named(c.extras[i], m)}})
	}
	result := c.Task.Forward(s, batch)
	var err error
	if result.Metrics, err = combine(terms...); err != nil {
		s.Fail(err)
	}
	return result
}

// The figures are those of Lingvo's testCombineMetrics.
func TestCombine(t *testing.T) {
	e, b := startWithBatch(t, combiner{loadDistillation(t, false), []string{"a", "b", "c"}})
	metrics := must(e.Eval(b, late))(t)[1:]
	for i, want := range [][2]float64{{2350, 35.5}, {1000, 10}, {1000, 20}, {900, 15}} {
		near(t, "the sum of "+metrics[i].Name, metrics[i].Sum, want[0])
		near(t, "the weight of "+metrics[i].Name, metrics[i].Weight, want[1])
	}
	_, err := engine.Check(combiner{loadDistillation(t, false), []string{"a", "a", "c"}})
	if err == nil || !strings.Contains(err.Error(), `"a" is in 2 of the 3`) {
		t.Errorf("got the error %v for a metric that one term lacks", err)
	}
}
