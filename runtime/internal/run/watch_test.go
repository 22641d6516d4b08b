package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// No result beats the first by this tolerance, so with an evaluation every two
// steps the rate halves at steps 6 and 10, and the run stops at step 12.
const plateau = `metric_history = MetricHistory(split = "test"), tolerance = 100`

func openWatched(t *testing.T, sets ...string) model.Config {
	t.Helper()
	return open(t, "tiny.star", append([]string{
		"eval.interval_steps=2", "train.summary_interval_steps=1", "train.save_max_to_keep=1",
		"train.early_stop=EarlyStop(window = 8, " + plateau + ")",
		"train.lr_schedule=DevBasedSchedule(window = 4, " + plateau + ")",
		`train.keep_best=MetricHistory(split = "test", minimize = False)`,
	}, sets...)...)
}

func savedSteps(t *testing.T, dir rundir.Dir) []int {
	t.Helper()
	steps, err := dir.Steps()
	must(t, err)
	return steps
}

func TestAWatchedRun(t *testing.T) {
	tinyrun.Enter(t)
	train(t, openWatched(t), "run")
	var rates []float64
	for _, r := range trainRecords(t, "run") {
		rate, _ := r.Metric("learning_rate")
		rates = append(rates, rate)
	}
	if want := []float64{.01, .01, .01, .01, .01, .01, .005, .005, .005, .005, .0025, .0025}; !slices.Equal(rates, want) {
		t.Errorf("got the rates %v, want %v", rates, want)
	}
	log, err := rundir.Dir("run").Records()
	must(t, err)
	log = slices.DeleteFunc(log, func(r summary.Record) bool { return r.Mode != summary.Eval })
	best := slices.MaxFunc(log, func(a, b summary.Record) int { return cmp.Compare(a.Loss, b.Loss) })
	if got, want := savedSteps(t, "run"), []int{best.Step, 12}; !slices.Equal(got, want) {
		t.Errorf("got checkpoints of the steps %v, want %v", got, want)
	}
	must(t, Evaluate(t.Context(), open(t, "run"), EvalOptions{Best: true}, func(r summary.Record) error {
		if r.Step != best.Step || r.Loss != best.Loss {
			t.Errorf("got %v, want the best result, %v", r, best)
		}
		return nil
	}))
}

func TestACrashAtAnyWriteOfAWatchedRunLeavesNoTrace(t *testing.T) {
	tinyrun.Enter(t)
	// With the second interval, each checkpoint precedes its evaluation.
	for _, interval := range []int{5, 2} {
		e := openWatched(t, fmt.Sprint("train.save_interval_steps=", interval), "train.summary_interval_steps=6", "train.early_stop.window=4", "train.lr_schedule.window=2")
		unbroken := fmt.Sprint("every", interval)
		train(t, e, unbroken)
		for writes, crashed := 0, true; crashed; writes++ {
			logdir := fmt.Sprint(unbroken, "-", writes)
			s := newSession(e, in(logdir))
			loop, err := s.open()
			must(t, err)
			loop.Store = &crashingStore{loop.Store, writes}
			_, err = loop.Run(t.Context(), s.from)
			if crashed = errors.Is(err, errCrash); !crashed {
				must(t, err)
			}
			must(t, s.close())
			train(t, e, logdir)
			tinyrun.Same(t, unbroken, logdir)
			if got, want := savedSteps(t, rundir.Dir(logdir)), savedSteps(t, rundir.Dir(unbroken)); !slices.Equal(got, want) {
				t.Errorf("%s: got checkpoints of the steps %v, want %v", logdir, got, want)
			}
		}
	}
}

func TestAWiderWindowContinuesAsIfUnbroken(t *testing.T) {
	tinyrun.Enter(t)
	const wider = "train.early_stop.window=12"
	train(t, openWatched(t, wider), "unbroken")
	train(t, openWatched(t), "run")
	if results := train(t, openWatched(t, wider), "run"); results[0].Step != 16 {
		t.Errorf("got %v, want the end at step 16", results)
	}
	tinyrun.Same(t, "unbroken", "run")
}

func TestAClosingEvaluationSteersNothing(t *testing.T) {
	tinyrun.Enter(t)
	train(t, openWatched(t), "unbroken")
	train(t, openWatched(t, "train.max_steps=1"), "run") // its result would be the one to beat
	train(t, openWatched(t), "run")
	want, err := os.ReadFile(rundir.Dir("unbroken").CheckpointPath(12))
	must(t, err)
	if got, err := os.ReadFile(rundir.Dir("run").CheckpointPath(12)); err != nil || !slices.Equal(got, want) {
		t.Errorf("the last checkpoints differ (%v)", err)
	}
}

func TestWatchingEndsWhenTheLastResultFollowsItsCheckpoint(t *testing.T) {
	tinyrun.Enter(t)
	e := openWatched(t)
	train(t, e, "run")
	const path = "run/metrics.jsonl"
	log, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, log[:strings.LastIndex(string(log), "{")], 0o666))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, Evaluate(ctx, e, EvalOptions{RunOptions: in("run").RunOptions, Watch: true}, func(summary.Record) error {
		return os.WriteFile(path, log, 0o666)
	}))
}
