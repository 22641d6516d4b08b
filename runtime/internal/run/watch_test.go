package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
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
	w, err := rundir.Dir("run").Acquire()
	must(t, err)
	defer func() { must(t, w.Close()) }()
	last, err := w.Peek(12)
	must(t, err)
	must(t, w.Amend(12, last.Results[:len(last.Results)-1]))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, Evaluate(ctx, e, EvalOptions{RunOptions: in("run").RunOptions, Watch: true}, func(summary.Record) error {
		return w.Amend(12, last.Results)
	}))
}

// A listener is a log that hears each line as it is written.
type listener func(line string)

func (l listener) Write(line []byte) (int, error) {
	l(string(line))
	return len(line), nil
}

func TestWatchingSaysWhenTheTrainerIsGone(t *testing.T) {
	tinyrun.Enter(t)
	e := open(t, "tiny.star")
	s := newSession(e, in("run"))
	loop, err := s.open()
	must(t, err)
	loop.Store = &crashingStore{loop.Store, 1}
	if _, err := loop.Run(t.Context(), s.from); !errors.Is(err, errCrash) {
		t.Fatalf("got error %v, want the crash", err)
	}
	if rundir.Dir("run").Unattended() {
		t.Error("the trainer goes unnoticed")
	}
	must(t, s.close())

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	opts := EvalOptions{RunOptions: in("run").RunOptions, Watch: true}
	opts.Log = listener(func(line string) {
		if strings.Contains(line, "no trainer is running") {
			train(t, e, "run")
		}
	})
	var steps []int
	must(t, Evaluate(ctx, e, opts, func(r summary.Record) error {
		steps = append(steps, r.Step)
		return nil
	}))
	if !slices.Equal(steps, []int{5, 20}) {
		t.Errorf("evaluated the steps %v, want 5 and, after the resume, 20", steps)
	}
}

func TestWatchingPlansOnlyEvaluationBeforeItWaits(t *testing.T) {
	enterSamples(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	opts := EvalOptions{RunOptions: in("run").RunOptions, Watch: true}
	watch := func(set string) error {
		return Evaluate(ctx, overlapExperiment(t, fmt.Sprintf(onTables, "old"), set), opts, nil)
	}
	if err := watch(`train.learner.loss_name="absent"`); !errors.Is(err, context.Canceled) {
		t.Errorf("with a fault in training alone, got %v, want it to wait", err)
	}
	wantMention(t, watch("layers=[Conv2D(filters = 2, kernel = 3)]"), "layers[0]")
}

// The first release trained this run to step 4, and its checkpoints hold no results.
func TestARunOfTheFirstReleaseResumesWithTheSameDecisions(t *testing.T) {
	const stored = "../../../testdata/runs/v1-followed"
	run := t.TempDir()
	must(t, os.CopyFS(run, os.DirFS(stored)))
	path := rundir.Dir(run).Join("metrics.jsonl")
	log, err := os.ReadFile(path)
	must(t, err)
	further := open(t, run, "train.max_steps=20")
	for want, spoiled := range map[string][]byte{"is damaged in line 1": log[1:], "ends before step 3": nil} {
		must(t, os.WriteFile(path, spoiled, 0o666))
		_, err := Train(t.Context(), further, in(run))
		wantMention(t, err, "metrics.jsonl "+want)
		_, err = model.OpenCheckpoint(rundir.Dir(run), true, nil)
		wantMention(t, err, "metrics.jsonl "+want)
	}
	must(t, os.WriteFile(path, log, 0o666))

	// The release's unbroken run halved its rate at step 4, stopped at step 6 with this loss, and kept step 2.
	if r := train(t, further, run)[0]; r.Step != 6 || !(math.Abs(r.Loss-5.0185) < 1e-4) {
		t.Errorf("got %+v, want a loss of 5.0185 at step 6", r)
	}
	must(t, os.Remove(path))
	best, err := model.OpenCheckpoint(rundir.Dir(run), true, nil)
	must(t, err)
	defer best.Close()
	if steps := savedSteps(t, rundir.Dir(run)); best.Step != 2 || !slices.Equal(steps, []int{2, 6}) {
		t.Errorf("got the best step %d among %v, want 2 among [2 6]", best.Step, steps)
	}
}

func TestADamagedBestCheckpointGivesWayToTheNextBest(t *testing.T) {
	tinyrun.Enter(t)
	train(t, openWatched(t), "run")
	best := rundir.Dir("run").CheckpointPath(savedSteps(t, "run")[0])
	must(t, os.Truncate(best, 99))
	var log strings.Builder
	opts := in("run")
	opts.Log = &log
	must(t, Evaluate(t.Context(), openWatched(t), EvalOptions{RunOptions: opts.RunOptions, Best: true}, func(r summary.Record) error {
		if r.Step != 12 || !strings.Contains(log.String(), best+" is damaged") {
			t.Errorf("got step %d and the log %q, want the other checkpoint and a warning", r.Step, &log)
		}
		return nil
	}))
	train(t, openWatched(t), "run")
	if _, err := os.Stat(best + ".damaged"); err != nil || !slices.Equal(savedSteps(t, "run"), []int{12}) {
		t.Errorf("got the checkpoints %v (%v), want the damaged one set aside", savedSteps(t, "run"), err)
	}
}
