package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/device/world"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/evaler"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

const withEvaler = "cluster.evaler.replicas=1"

func evalRecords(t *testing.T, dir rundir.Dir) []summary.Record {
	t.Helper()
	log, err := dir.Records()
	must(t, err)
	return slices.DeleteFunc(log, func(r summary.Record) bool { return r.Mode != summary.Eval })
}

func wantSameRecords(t *testing.T, want, got []summary.Record) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.IgnoreFields(summary.Record{}, "Elapsed")); diff != "" || len(want) == 0 {
		t.Errorf("the %d records differ (-want +got):\n%s", len(want), diff)
	}
}

// instantJob has its results before the trainer takes another step.
type instantJob struct {
	evaluate evaler.EvalFunc
	records  []summary.Record
	err      error
}

func (j *instantJob) Request(step int)                                { j.records, j.err = j.evaluate(context.Background(), step) }
func (j *instantJob) Await(context.Context) ([]summary.Record, error) { return j.records, j.err }

// trainBeside trains with an evaler that is instant, or takes delay for each
// checkpoint, until so many writes are made. It returns the steps that were evaluated.
func trainBeside(t *testing.T, e model.Config, logdir string, delay time.Duration, writes int) (steps []int, err error) {
	t.Helper()
	s := newSession(e, in(logdir))
	loop, err := s.open()
	must(t, err)
	f := &follower{opts: s.opts.RunOptions}
	defer f.close()
	evaluate := func(ctx context.Context, step int) ([]summary.Record, error) {
		time.Sleep(delay)
		steps = append(steps, step)
		return f.evaluate(ctx, step)
	}
	loop.Store = &crashingStore{loop.Store, writes}
	loop.Evaler = &trainer.Evaler{Job: &instantJob{evaluate: evaluate}}
	if delay > 0 {
		job := evaler.Go(evaluate, func(error) {})
		defer job.Close()
		loop.Evaler.Job = job
	}
	_, err = loop.Run(t.Context(), s.from)
	must(t, s.close())
	return steps, err
}

func TestAnEvalerLogsWhatTheTrainerWould(t *testing.T) {
	tinyrun.Enter(t)
	for _, interval := range []int{0, 3} {
		sets := []string{fmt.Sprint("eval.interval_steps=", interval), "train.save_max_to_keep=1", "train.ema_decay=0.9"}
		alone, beside := fmt.Sprint("alone", interval), fmt.Sprint("beside", interval)
		want := train(t, open(t, "tiny.star", sets...), alone)
		wantSameRecords(t, want, train(t, open(t, "tiny.star", append(sets, withEvaler)...), beside))
		wantSameRecords(t, evalRecords(t, rundir.Dir(alone)), evalRecords(t, rundir.Dir(beside)))
		if got := savedSteps(t, rundir.Dir(beside)); !slices.Equal(got, []int{want[0].Step}) {
			t.Errorf("got checkpoints of the steps %v, want only the last", got)
		}
	}
}

func TestAnEvalersPaceChangesNothing(t *testing.T) {
	tinyrun.Enter(t)
	for logdir, delay := range map[string]time.Duration{"fast": 0, "slow": 30 * time.Millisecond} {
		steps, err := trainBeside(t, openWatched(t, withEvaler), logdir, delay, 1000)
		must(t, err)
		if want := []int{2, 4, 6, 8, 10, 12, 14}; !slices.Equal(steps, want) {
			t.Errorf("%s: evaluated the steps %v, want %v", logdir, steps, want)
		}
	}
	tinyrun.Same(t, "fast", "slow")
	var rates []float64
	for _, r := range trainRecords(t, "slow") {
		rate, _ := r.Metric("learning_rate")
		rates = append(rates, rate)
	}
	// All comes one evaluation later than in TestAWatchedRun.
	if want := []float64{.01, .01, .01, .01, .01, .01, .01, .01, .005, .005, .005, .005, .0025, .0025}; !slices.Equal(rates, want) {
		t.Errorf("got the rates %v, want %v", rates, want)
	}
	best := slices.MaxFunc(evalRecords(t, "slow"), func(a, b summary.Record) int { return cmp.Compare(a.Loss, b.Loss) })
	if got, want := savedSteps(t, "slow"), []int{best.Step, 14}; !slices.Equal(got, want) {
		t.Errorf("got checkpoints of the steps %v, want %v", got, want)
	}
}

func TestACrashAtAnyWriteBesideAnEvalerLeavesNoTrace(t *testing.T) {
	tinyrun.Enter(t)
	e := openWatched(t, withEvaler, "train.save_interval_steps=3", "train.summary_interval_steps=4", "train.early_stop.window=4", "train.lr_schedule.window=2")
	train(t, e, "unbroken")
	for writes, crashed := 0, true; crashed; writes++ {
		logdir := fmt.Sprint("run", writes)
		_, err := trainBeside(t, e, logdir, 0, writes)
		if crashed = errors.Is(err, errCrash); !crashed {
			must(t, err)
		}
		must(t, os.CopyFS(logdir+"-blank", os.DirFS(logdir)))
		train(t, e, logdir)
		tinyrun.Same(t, "unbroken", logdir)
		must(t, os.RemoveAll(logdir+"-blank/metrics.jsonl"))
		train(t, e, logdir+"-blank")
		wantSameRecords(t, evalRecords(t, "unbroken"), evalRecords(t, rundir.Dir(logdir+"-blank")))
		if got, want := savedSteps(t, rundir.Dir(logdir)), savedSteps(t, "unbroken"); !slices.Equal(got, want) {
			t.Errorf("%s: got checkpoints of the steps %v, want %v", logdir, got, want)
		}
	}
}

func TestARaisedLimitBesideAnEvalerContinuesAsIfUnbroken(t *testing.T) {
	tinyrun.Enter(t)
	train(t, openWatched(t, withEvaler), "unbroken")
	want, err := os.ReadFile(rundir.Dir("unbroken").CheckpointPath(14))
	must(t, err)
	for _, limit := range []int{1, 6, 7} {
		logdir := fmt.Sprint("run", limit)
		train(t, openWatched(t, withEvaler, fmt.Sprint("train.max_steps=", limit)), logdir)
		train(t, openWatched(t, withEvaler), logdir)
		if got, err := os.ReadFile(rundir.Dir(logdir).CheckpointPath(14)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: the last checkpoints differ (%v)", logdir, err)
		}
	}
}

func TestAResumeWithoutTheEvalerMakesUpWhatItOwed(t *testing.T) {
	tinyrun.Enter(t)
	const often = "eval.interval_steps=2"
	train(t, open(t, "tiny.star", often), "alone")
	opts := in("run")
	opts.EvalerCommand = []string{"no-such-program"}
	_, err := Train(t.Context(), open(t, "tiny.star", often, withEvaler), opts)
	wantMention(t, err, "cannot start the evaler")
	_, err = trainBeside(t, open(t, "tiny.star", often, withEvaler), "run", 0, 4)
	if !errors.Is(err, errCrash) {
		t.Fatalf("got error %v, want the crash", err)
	}
	train(t, open(t, "tiny.star", often), "run")
	wantSameRecords(t, evalRecords(t, "alone"), evalRecords(t, "run"))
}

func TestSeveralWorkersFollowOneEvaler(t *testing.T) {
	tinyrun.Enter(t)
	trainTwo := func(logdir string, sets ...string) {
		e := openWatched(t, append(sets, "cluster.worker.replicas=2")...)
		must(t, worldtest.Run(2, func(w world.World) error {
			opts := in(logdir)
			opts.World = w
			_, err := Train(t.Context(), e, opts)
			return err
		}))
	}
	trainTwo("alone", "train.max_steps=6") // until then, no result has steered
	trainTwo("beside", withEvaler, "train.max_steps=8")
	trainTwo("beside", withEvaler)
	got := evalRecords(t, "beside")
	if len(got) != 7 || got[6].Step != 14 {
		t.Fatalf("got %v, want every second step until the early stop at step 14", got)
	}
	if diff := gocmp.Diff(evalRecords(t, "alone"), got[:3], cmpopts.IgnoreFields(summary.Record{}, "Elapsed"), cmpopts.EquateApprox(0, 1e-5)); diff != "" {
		t.Errorf("the evaluations differ (-alone +beside):\n%s", diff)
	}
}

func TestAnAdaptiveSchedulerBesideAnEvalerResumesFromAnyStep(t *testing.T) {
	enterTwoTasks(t)
	e := open(t, "two.star", withEvaler, "eval.interval_steps=3", "train.max_steps=12", "train.save_max_to_keep=1",
		`task_schedule=InverseRatioAdaptiveScheduler(expected=[0.2, 1], scores=[MetricHistory(task=t, split="test") for t in ["a", "b"]])`)
	_, err := trainBeside(t, e, "unbroken", 0, 1000)
	must(t, err)
	for step := 1; step < 12; step++ {
		ctx, cancel := context.WithCancel(t.Context())
		opts := in("stopped")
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
	train(t, e, "stopped")
	tinyrun.Same(t, "unbroken", "stopped")
}

func TestAnEvalerReadsTextWithTheRunsVocabulary(t *testing.T) {
	enterText(t, "lines", "lstm")
	wantSameRecords(t, train(t, openLines(t, "lstm"), "alone"), train(t, openLines(t, "lstm", withEvaler), "beside"))
}

func TestAnEvalersFailureStopsTheRun(t *testing.T) {
	tinyrun.Enter(t)
	opts := in("run")
	opts.OnStatus = func(trainer.Status) { _ = os.Remove("test-labels.idx") } // which the evaler has yet to open
	_, err := Train(t.Context(), open(t, "tiny.star", withEvaler, "train.max_steps=1000000000", "eval.interval_steps=2"), opts)
	for _, want := range []string{"the evaler failed", "test-labels.idx", "the run is saved at step"} {
		wantMention(t, err, want)
	}
	if errors.Is(err, context.Canceled) {
		t.Error("the failure passes for an interruption")
	}
}
