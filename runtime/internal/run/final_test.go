package run

import (
	"context"
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func overviewOf(t *testing.T, dir rundir.Dir) Overview {
	t.Helper()
	_, o, err := ReadOverview(dir, false, nil)
	must(t, err)
	return o
}

// heldOut has a final split with the data of "test", and keeps the worst checkpoint, which is an early one.
func heldOut(t *testing.T, rows int, more ...string) func(...string) model.Config {
	return imagesOf(t, rows, append([]string{
		`input["held"]=IdxImages(images="test-images.idx", labels="test-labels.idx", shape=[8, 8, 1], batch_size=4)`,
		`eval.final_splits=["held"]`, "eval.interval_steps=5", "train.ema_decay=0.5",
		`train.keep_best=MetricHistory(split="test", minimize=False)`,
	}, more...)...)
}

func TestFinalSplitsAreEvaluatedOnceOnTheBestCheckpoint(t *testing.T) {
	tinyrun.Enter(t)
	results := train(t, heldOut(t, 6)(), "one")
	if again := train(t, heldOut(t, 6)(), "one"); !reflect.DeepEqual(again, results) {
		t.Errorf("the finished run gave %v, want %v", again, results)
	}
	must(t, trainTogether(t, replicasOf(t, 2, "replicas", heldOut(t, 3))))
	must(t, trainTogether(t, replicasOf(t, 2, "sharded", heldOut(t, 3, `cluster.mesh={"x": 2}`, `cluster.layout={"out": "x"}`))))
	train(t, heldOut(t, 6, "cluster.evaler.replicas=1")(), "evaler")
	train(t, heldOut(t, 6, "train.max_steps=3")(), "continued")
	train(t, heldOut(t, 6)(), "continued")
	for _, dir := range []rundir.Dir{"one", "replicas", "sharded", "evaler", "continued"} {
		o := overviewOf(t, dir)
		if len(o.Results) != 2 || o.Step == 20 || o.Results[1].Split != "held" || math.Abs(o.Results[0].Loss-o.Results[1].Loss) > 1e-5 {
			t.Errorf("%s has %v, want the same loss on test and held, at an early step", dir, o.Results)
		}
		log, err := dir.Records()
		must(t, err)
		for _, r := range log {
			if r.Split == "held" {
				t.Errorf("%s evaluated held during training, at step %d", dir, r.Step)
			}
		}
	}
}

func TestTheStateOfARunFollowsItsTrainer(t *testing.T) {
	tinyrun.Enter(t)
	want := func(state State) {
		t.Helper()
		if got := overviewOf(t, "run").State; got != state {
			t.Errorf("got the state %s, want %s", got, state)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts := in("run")
	opts.OnRecord = func(r summary.Record) {
		if want(Running); r.Mode == summary.Eval && r.Step == 20 {
			cancel() // only the final split is left
		}
	}
	_, err := Train(ctx, heldOut(t, 6)(), opts)
	if _, ok := errors.AsType[*trainer.StoppedError](err); !ok {
		t.Fatalf("got %v, want the run to stop", err)
	}
	want(Stopped)
	if results := train(t, heldOut(t, 6)(), "run"); len(results) != 2 {
		t.Errorf("got %v, want results for test and held", results)
	}
	want(Finished)
}

func TestEachOfSeveralTasksHasItsOwnFinalSplits(t *testing.T) {
	enterTwoTasks(t)
	c := open(t, "two.star", `tasks["a"].eval.final_splits=["test"]`, "eval.interval_steps=5",
		`train.keep_best=MetricHistory(task="b", split="test", minimize=False)`)
	train(t, c, "run")
	o := overviewOf(t, "run")
	if len(o.Results) != 2 || o.Results[0].Source() != "b/test" || o.Results[1].Source() != "a/test" || o.Step == 20 {
		t.Fatalf("got %v, want b/test and then a/test, at an early step", o.Results)
	}
	must(t, Evaluate(t.Context(), c, EvalOptions{RunOptions: in("run").RunOptions, Split: "a/test", Best: true}, func(want summary.Record) error {
		if got := o.Results[1]; got.Step != want.Step || got.Loss != want.Loss {
			t.Errorf("got %v, want that of the best checkpoint, %v", got, want)
		}
		return nil
	}))
	log, err := rundir.Dir("run").Records()
	must(t, err)
	for _, r := range log {
		if r.Source() == "a/test" {
			t.Errorf("a/test was evaluated during training, at step %d", r.Step)
		}
	}
}
