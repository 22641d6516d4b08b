package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/device/devices"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

const twoTasks = `
def _task(batch_size, learner):
    def images(part):
        return IdxImages(images = part + "-images.idx", labels = part + "-labels.idx", shape = [8, 8, 1], batch_size = batch_size)

    return Classifier(
        input = {"train": images("train"), "test": images("test")},
        layers = [Flatten(), Sequential(name = "trunk", layers = [Dense(units = 6, activation = "tanh"), BatchNorm()])],
        num_classes = 4,
        train = Train(learner = learner, ema_decay = 0.9),
    )

experiment = MultiTask(
    tasks = {
        "a": _task(32, Learner(learning_rate = 0.01, optimizer = Accumulator(accum_steps = 3))),
        "b": _task(48, [
            Learner(name = "body", learning_rate = 0.01, bprop_variable_filter = "trunk"),
            Learner(name = "head", learning_rate = 0.02, bprop_variable_exclusion = "trunk"),
        ]),
    },
    shared_layers = ["trunk"],
    train = Train(max_steps = 20, summary_interval_steps = 6),
)
`

func enterTwoTasks(t *testing.T) {
	t.Helper()
	tinyrun.Enter(t)
	must(t, os.WriteFile("two.star", []byte(twoTasks), 0o666))
}

func sequential(a, b int) string {
	return fmt.Sprintf(`task_schedule=SequentialScheduler(tasks=["a", "b"], steps=[%d, %d])`, a, b)
}

func TestSeveralTasksResumeFromAnyStep(t *testing.T) {
	enterTwoTasks(t)
	const adaptive = `task_schedule=InverseRatioAdaptiveScheduler(expected=[0.2, 1], ` +
		`scores=[MetricHistory(task=t, split="test", metric="accuracy") for t in ["a", "b"]])`
	for i, sets := range [][]string{nil, {adaptive, "eval.interval_steps=4"}} {
		e, unbroken, stopped := open(t, "two.star", sets...), fmt.Sprint("unbroken", i), fmt.Sprint("stopped", i)
		train(t, e, unbroken)
		for step := 1; step < 20; step++ {
			ctx, cancel := context.WithCancel(t.Context())
			opts := in(stopped)
			opts.OnStatus = func(s trainer.Status) {
				if s.Step == step {
					cancel()
				}
			}
			_, err := Train(ctx, e, opts)
			if cancel(); !errors.Is(err, context.Canceled) {
				t.Fatalf("step %d: got %v, want a stop", step, err)
			}
		}
		train(t, e, stopped)
		tinyrun.Same(t, unbroken, stopped)
	}
}

func TestSeveralTasksAreWoundBackFromAStepThatIsNotFinite(t *testing.T) {
	enterTwoTasks(t)
	sets := []string{"eval.interval_steps=100", `task_schedule=RoundRobinScheduler(tasks=["a", "b"])`}
	train(t, open(t, "two.star", sets...), "unbroken")
	cpu, err := devices.OpenCPU(1)
	must(t, err)
	late := &laggard{Device: cpu, depth: 8, poisoned: 7} // the first epoch ends there
	if err := trainOn(t, late, open(t, "two.star", sets...), "run"); !trainer.Diverged(err) || late.wasted == 0 {
		t.Fatalf("got %v after %d wasted steps, want a run that diverged and ran ahead", err, late.wasted)
	}
	train(t, open(t, "two.star", sets...), "run")
	tinyrun.Same(t, "unbroken", "run")
}

// Tasks that share nothing cannot tell in which order they ran, unless a schedule follows the run's step.
func TestEachTaskCountsItsOwnUpdates(t *testing.T) {
	enterTwoTasks(t)
	const decays = "tasks.a.train.lr_schedule=CosineSchedule(total_steps=20)"
	for i, c := range []struct {
		sets []string
		same bool
	}{{nil, true}, {[]string{decays}, false}, {[]string{decays, "task_global_step=True"}, true}} {
		var weights [2]map[string][]float32
		for j, order := range []string{sequential(10, 10), `task_schedule=RoundRobinScheduler(tasks=["b", "a"])`} {
			logdir := fmt.Sprint("run", i, j)
			train(t, open(t, "two.star", append([]string{"shared_layers=[]", order}, c.sets...)...), logdir)
			weights[j] = tensorsIn(t, rundir.Dir(logdir))
		}
		if got := maps.EqualFunc(weights[0], weights[1], slices.Equal); got != c.same {
			t.Errorf("with %q, both orders give the same bits: got %v, want %v", c.sets, got, c.same)
		}
	}
}

func TestOnlySharedLayersCarryOneTasksUpdatesToAnother(t *testing.T) {
	enterTwoTasks(t)
	for layers, want := range map[string]bool{`[]`: false, `["trunk"]`: true} {
		var losses [2]float64
		for i, steps := range []string{"10", "20"} {
			e := open(t, "two.star", "shared_layers="+layers, sequential(10, 10), "train.max_steps="+steps)
			losses[i] = train(t, e, fmt.Sprint("run", want))[0].Loss
		}
		if moved := losses[0] != losses[1]; moved != want {
			t.Errorf("sharing %s, the steps of b took the loss of a from %v to %v", layers, losses[0], losses[1])
		}
	}
}

func TestTrainRecordsNameTheirTaskAndLearner(t *testing.T) {
	enterTwoTasks(t)
	train(t, open(t, "two.star", sequential(8, 1), "train.max_steps=13"), "run")
	var got []string
	for _, r := range trainRecords(t, "run") {
		own, _ := r.Metric("task_step")
		rate, _ := r.Metric("learning_rate")
		got = append(got, fmt.Sprintf("%d %s/%s %v %v", r.Step, r.Task, r.Learner, own, rate))
	}
	want := []string{"6 a/ 6 0.01", "12 a/ 8 0.01", "12 b/body 4 0.01", "12 b/head 4 0.02", "13 b/body 5 0.01", "13 b/head 5 0.02"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("records (-want +got):\n%s", diff)
	}
}
