package engine

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	_ "github.com/lingo/lingo/runtime/internal/classes/script"
	"github.com/lingo/lingo/runtime/internal/cluster"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
	"github.com/lingo/lingo/runtime/task"
)

const (
	totalRows = 12
	rankSteps = 20
)

// A model is an experiment's source, in which ROWS is the batch size and CLUSTER the cluster's params.
type model string

func imageModel(layers, train string) model {
	return model(`experiment = Classifier(layers = [` + layers + `], num_classes = 6, cluster = Cluster(CLUSTER),
    input = {"train": images, "test": images}, train = Train(max_steps = 1, ` + train + `))`)
}

func textModel(params, train string) model {
	return model(`experiment = LanguageModel(embedding = Embedding(dim = 12), cluster = Cluster(CLUSTER), ` + params + `,
    input = {"train": text, "test": text}, train = Train(max_steps = 1, ` + train + `))`)
}

const rankPrelude = `images = IdxImages(images = "x", labels = "y", shape = [4, 4, 6], batch_size = ROWS)
text = TextStream(file_pattern = "x", tokenizer = WordTokenizer(vocab_size = 18), batch_size = ROWS, seq_len = 6)
`

// A layout is a cluster. The zero value is one process.
type layout struct {
	ranks int
	mesh  string
}

var (
	two      = layout{2, ""}
	three    = layout{3, ""}
	twoOut   = layout{2, `mesh = {"m": 2}, layout = {"out": "m"}`}
	threeIn  = layout{3, `mesh = {"m": 3}, layout = {"in": "m"}`}
	grid     = layout{6, `mesh = {"a": 2, "b": 3}, layout = {"in": "b", "out": "a"}`}
	repeated = layout{4, `mesh = {"a": 2, "b": 2}, layout = {"out": "a"}`}
)

func (m model) on(t testing.TB, l layout) task.Task {
	t.Helper()
	ranks := max(l.ranks, 1)
	params := fmt.Sprintf("worker = Job(replicas = %d), %s", ranks, l.mesh)
	return load(t, strings.NewReplacer("ROWS", fmt.Sprint(totalRows/ranks), "CLUSTER", params).Replace(rankPrelude+string(m)), nil)
}

// A runner is the engine of one rank, or of one process.
type runner struct {
	*Engine
	rank, size int
}

// each runs f on every rank, and returns what they all return, which must be the same.
func each[T any](t *testing.T, m model, l layout, f func(runner) (T, error)) T {
	t.Helper()
	size := max(l.ranks, 1)
	tasks, results := make([]task.Task, size), make([]T, size)
	for i := range tasks {
		tasks[i] = m.on(t, l)
	}
	err := worldtest.Run(size, func(w world.World) error {
		d := fastest(1)
		d.Join(w)
		e, err := NewRank(tasks[w.Rank()], d, w)
		if err != nil {
			return err
		}
		defer e.Close()
		results[w.Rank()], err = f(runner{e, w.Rank(), size})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for rank, result := range results {
		if !reflect.DeepEqual(results[0], result) {
			t.Fatalf("rank %d of %v differs from rank 0", rank, l)
		}
	}
	return results[0]
}

// batch returns the rank's share of a step's batch. Some batches of images are short.
func (r runner) batch(step int) *input.Batch {
	features, rows := r.tasks.Members[0].TaskBase().Input[task.TrainSplit].Layouts(input.Limits{})[0], totalRows
	if features[0].Vocabulary == 0 && step%5 == 4 {
		rows = 1 + step/5*2
	}
	b, random := &input.Batch{}, rand.New(rand.NewPCG(uint64(step), 0))
	b.Resize(features, rows)
	first, count := cluster.Rows(rows, r.rank, r.size)
	if r.size > 1 {
		b.Share = input.Share{First: first, Total: rows, StandIn: count == 0}
	}
	if count == 0 {
		first, count = 0, 1
	}
	for i, f := range b.Features {
		for j := range f.Data {
			switch {
			case f.Name == input.Continues:
				f.Data[j] = 1
			case f.Name == input.Lengths:
				f.Data[j] = float32(1 + random.IntN(6))
			case f.Name == input.Inputs && f.Vocabulary == 0:
				f.Data[j] = float32(random.NormFloat64())
			default:
				f.Data[j] = float32(random.IntN(6))
			}
		}
		row := len(f.Data) / rows
		b.Features[i].Data = f.Data[first*row : (first+count)*row]
		b.Features[i].Shape = slices.Concat([]int{count}, f.Shape[1:])
	}
	return b
}

// A stretch is what some steps report, and the state after them.
type stretch struct {
	Figures []float64
	State   []Tensor
}

func (r runner) steps(from, to int) (o stretch, err error) {
	for step := from; step < to; step++ {
		result, err := r.Train(r.batch(step), Progress{Step: step, Task: r.tasks.Pick(step)})
		if err != nil {
			return o, err
		}
		o.Figures = append(o.Figures, result.Loss, result.Weight)
		for _, l := range result.Learners {
			o.Figures = append(o.Figures, l.Loss, l.GradNorm)
		}
	}
	if o.State, err = r.State(); err != nil {
		return o, err
	}
	for i, v := range o.State {
		o.State[i].Data = slices.Clone(v.Data)
	}
	return o, nil
}

func trainAndEvaluate(r runner) (stretch, error) {
	o, err := r.steps(0, rankSteps)
	for step := 3; step < 5 && err == nil; step++ {
		var metrics []Metric
		metrics, err = r.Eval(r.batch(step), Progress{Step: rankSteps, Task: r.tasks.Pick(step)})
		for _, m := range metrics {
			o.Figures = append(o.Figures, m.Value(), m.Weight)
		}
	}
	return o, err
}

const (
	convolutional = `Conv2D(filters = 6, kernel = 3), Flatten(), Dense(units = 360), Dropout(), Dense(units = 12)`
	momentum      = `learning_rate = 0.02, optimizer = Momentum()`
	attention     = `layers = [PositionEmbedding(max_len = 6), Residual(layers = [LayerNorm(), SelfAttention(heads = 2, causal = True), Dropout()])]`
)

var (
	plainImages = imageModel(convolutional, momentum+", clip_gradient_norm_to_value = 1.0, l2_regularizer_weight = 0.01")
	recurrent   = textModel(`layers = [LSTM(units = 12), Dropout()], loss_per = "sequence"`, momentum)
)

func TestRanksEqualOneProcess(t *testing.T) {
	for name, m := range map[string]model{
		"images": plainImages,
		"adam":   imageModel("Flatten(), Dense(units = 12, activation = 'tanh')", "learning_rate = 0.001"),
		"image layers": imageModel(`Conv2D(filters = 6, kernel = 3), GroupNorm(groups = 2), StochasticDepth(rate = 0.3, mode = "batch"),
			Residual(layers = [Conv2D(filters = 6, kernel = 3), StochasticDepth(rate = 0.3)]), Upsample(), GlobalPool()`, momentum),
		"sequence layers": imageModel(`Patches(size = 2), Bidirectional(layer = GRU(units = 6)),
			ConvTranspose1D(filters = 6, kernel = 3, stride = 2), Bidirectional(layer = LSTM(units = 6), final = True)`, momentum),
		"class weights": imageModel("Flatten()", "learning_rate = 0.02, optimizer = Accumulator(optimizer_tpl = Momentum(), accum_steps = 2)") +
			"\nexperiment.loss = CrossEntropy(class_weights = [0.5, 3, 1, 0, 2, 0.25])",
		"gated":              textModel("layers = [GRU(units = 12)]", momentum),
		"recurrent":          recurrent,
		"noise at each time": textModel("layers = [LSTM(units = 12)], tie_embedding = True, vn = VariationalNoise(per_step_vn = True, scale = 0.05)", momentum),
		"attention":          textModel(attention+", tie_embedding = True", momentum+", clip_gradient_single_norm_to_value = 0.1"),
		"noise, averages and accumulation": imageModel(convolutional,
			"learning_rate = 0.02, vn_std = 0.01, ema_decay = 0.9, optimizer = Accumulator(optimizer_tpl = Momentum(), accum_steps = 2)"),
		"groups": textModel(attention, `learning_rate = 0.01, optimizer = Accumulator(optimizer_tpl = AdamW(epsilon = 0.1), accum_steps = 2),
			clip_gradient_norm_to_value = 0.5, decay_norms_and_biases = False, layer_decay = LayerDecay(factor = 0.8, pattern = "^[^/]+"),
			groups = [ParamGroup(pattern = "output", lr_factor = 2, weight_decay = 0.5)]`),
		"learners": textModel(attention, `learner = [
			Learner(learning_rate = 0.02, optimizer = Momentum(), bprop_variable_exclusion = "position", skip_non_finite_steps = True),
			Learner(learning_rate = 0.001, optimizer = SGD(), loss_name = "perplexity", bprop_variable_filter = "output|attention")]`),
		"distillation": `child = LanguageModel(embedding = Embedding(dim = 6), loss_per = "sequence")
experiment = Distillation(teacher = child, student = child, train_teacher = True, cluster = Cluster(CLUSTER),
    distillation_loss_weight = ConstantSchedule(value = 0.5), input = {"train": text, "test": text}, train = Train(max_steps = 1, ` + momentum + `))`,
		"tasks": `child = LanguageModel(embedding = Embedding(dim = 6), input = {"train": text, "test": text}, train = Train(` + momentum + `))
experiment = MultiTask(tasks = {"a": child, "b": child}, shared_layers = ["embedding"], cluster = Cluster(CLUSTER),
    task_schedule = RoundRobinScheduler(tasks = ["a", "b"]), train = Train(max_steps = 1))`,
		"declared":  denoiser("Lazy(inner = Adam(epsilon = 0.01))"),
		"lora":      adapted(transposed, "LoRA(rank = 2, dropout = 0.1)"),
		"reference": referring,
		"starlark":  penalized + imageModel("Flatten(), Penalized()", momentum),
	} {
		t.Run(name, func(t *testing.T) {
			want := each(t, m, layout{}, trainAndEvaluate)
			for _, l := range []layout{two, three, twoOut, threeIn, grid, repeated} {
				got := each(t, m, l, trainAndEvaluate)
				if diff := cmp.Diff(want.Figures, got.Figures, cmpopts.EquateApprox(1e-5, 0)); diff != "" {
					t.Errorf("%v reports other figures than one process:\n%s", l, diff)
				}
				if !slices.EqualFunc(want.State, got.State, near) {
					t.Errorf("%v ends in another state than one process", l)
				}
			}
		})
	}
}

func near(a, b Tensor) bool {
	return a.Name == b.Name && slices.Equal(a.Shape, b.Shape) &&
		slices.EqualFunc(a.Data, b.Data, func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-4 })
}

// penalized has an extra loss whose weight differs among the ranks, and state.
const penalized model = `def forward(p, scope, x):
    y = nn.matmul(x, scope.weight("w", [x.shape[1], 12], dims = ["out", "in"]))
    scope.add_loss("size", nn.mean(y * y, axis = -1), weight = nn.exp(nn.mean(x, axis = -1) * 10))
    mean = scope.state("mean", [12])
    scope.update(mean, 0.9 * mean + 0.1 * nn.mean(y, axis = 0))
    return y - mean
Penalized = layer(doc = "Has an extra loss.", forward = forward)
`

// acrossSamples has layers whose work spans a rank's rows, and so differs from one process's.
var acrossSamples = imageModel("Conv2D(filters = 6, kernel = 3), BatchNorm(), Flatten(), Dense(units = 12, qdomain = PassiveAsymQDomain())", momentum)

func TestAMeshChangesNothingForTheSameRanks(t *testing.T) {
	want, got := each(t, acrossSamples, two, trainAndEvaluate), each(t, acrossSamples, twoOut, trainAndEvaluate)
	if diff := cmp.Diff(want.Figures, got.Figures, cmpopts.EquateApprox(1e-5, 0)); diff != "" {
		t.Errorf("the mesh reports other figures:\n%s", diff)
	}
}

func TestAScheduleScalesByTheNumberOfRanks(t *testing.T) {
	m := imageModel("Flatten()", "learning_rate = 0.5, lr_schedule = LinearRampupExponentialDecayScaledByNumSplitSchedule(warmup = 0)")
	got := each(t, m, three, func(r runner) (float64, error) {
		result, err := r.Train(r.batch(0), Progress{})
		if err != nil {
			return 0, err
		}
		return result.Learners[0].LearningRate, nil
	})
	if got != 1.5 {
		t.Errorf("got the rate %v, want 1.5", got)
	}
}

func TestRanksResumeWithTheSameBits(t *testing.T) {
	for _, m := range []model{recurrent, acrossSamples} {
		for _, l := range []layout{three, twoOut} {
			var saved []Tensor
			unbroken := each(t, m, l, func(r runner) (stretch, error) {
				half, err := r.steps(0, 6)
				if err != nil {
					return half, err
				}
				if r.rank == 0 {
					saved = half.State
				}
				return r.steps(6, 12)
			})
			resume := func(to int) func(runner) (stretch, error) {
				return func(r runner) (stretch, error) {
					if err := r.Restore(saved); err != nil {
						return stretch{}, err
					}
					return r.steps(6, to)
				}
			}
			if !reflect.DeepEqual(unbroken, each(t, m, l, resume(12))) {
				t.Errorf("%v resumes with other bits", l)
			}
			for _, other := range []layout{{}, grid} {
				if !reflect.DeepEqual(saved, each(t, m, other, resume(6)).State) {
					t.Errorf("the state of %v changes on its way through %v", l, other)
				}
			}
		}
	}
}

func TestOneRanksNaNStopsAll(t *testing.T) {
	for _, l := range []layout{three, twoOut} {
		each(t, plainImages, l, func(r runner) (bool, error) {
			before, err := r.steps(0, 1)
			if err != nil {
				return false, err
			}
			b := r.batch(1)
			if r.rank == 1 {
				b.Features[0].Data[0] = float32(math.Inf(1))
			}
			if _, err := r.Train(b, Progress{Step: 1}); !errors.Is(err, ErrNotFinite) {
				t.Errorf("rank %d of %v got %v, want %v", r.rank, l, err, ErrNotFinite)
			}
			after, err := r.steps(0, 0)
			if !reflect.DeepEqual(before.State, after.State) {
				t.Errorf("the state of %v has changed", l)
			}
			return true, err
		})
	}
}

var deep = imageModel("Flatten(), "+strings.Repeat("Dense(units = 384), ", 24), "learning_rate = 0.01, vn_std = 0.1")

func TestNoRankHoldsAWholeShardedModel(t *testing.T) {
	steps, footprint, _, err := compileRank(multitask.Of(deep.on(t, layout{6, `mesh = {"m": 6}, layout = {"out": "m"}`})), anyVocabulary, 1)
	if err != nil {
		t.Fatal(err)
	}
	// The arena has a sixth of the gradients, and a few whole layers.
	if got := int64(steps[0].plan.ArenaSize); got > footprint.Parameters/2 {
		t.Errorf("got an arena of %d elements for %d parameters, want at most half as many", got, footprint.Parameters)
	}
}

func TestOwnersKeepOptimizerStateAndReduceDuringTheBackwardPass(t *testing.T) {
	keepers := map[string]int{}
	for rank := range three.ranks {
		steps, _, _, err := compileRank(multitask.Of(deep.on(t, three)), anyVocabulary, rank)
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range steps[0].plan.Variables {
			if strings.HasPrefix(v.Path, "optimizer/") {
				keepers[v.Path]++
			}
		}
		started, overlapped := false, 0
		for _, l := range steps[0].plan.Launches {
			switch op := l.Op.(type) {
			case *ir.Collective:
				started = started || op.Exchange == ir.ReduceToRoot
			case ir.MatMul:
				if started {
					overlapped++
				}
			}
		}
		if overlapped < 40 {
			t.Errorf("rank %d has %d products after its first reduction starts, want nearly all 49 of the backward pass", rank, overlapped)
		}
	}
	if want := 25 * 2 * 2; len(keepers) != want {
		t.Errorf("got %d variables of optimizer state, want %d", len(keepers), want)
	}
	for path, count := range keepers {
		if count != 1 {
			t.Errorf("%d ranks keep %s, want 1", count, path)
		}
	}
}

func TestLayoutsThatDoNotFit(t *testing.T) {
	for want, l := range map[string]layout{
		`cannot shard "out" of conv2d_0/w`:         {4, `mesh = {"m": 4}, layout = {"out": "m"}`},
		`shards both "in" and "out" of conv2d_0/w`: {2, `mesh = {"m": 2}, layout = {"in": "m", "out": "m"}`},
		`no weight has a dimension named "vocab"`:  {2, `mesh = {"m": 2}, layout = {"vocab": "m"}`},
	} {
		if _, _, _, err := compileRank(multitask.Of(plainImages.on(t, l)), anyVocabulary, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}
