package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func TestLossIsTheWeightedMeanSinceTheLastRecord(t *testing.T) {
	tinyrun.Enter(t)
	train(t, open(t, "tiny.star", "train.summary_interval_steps=1"), "each")
	train(t, open(t, "tiny.star"), "some")
	var sum, weight float64
	summaries := trainRecords(t, "some")
	for _, step := range trainRecords(t, "each") {
		samples := 16.0
		if step.Step%7 == 0 {
			samples = 7 // the short batch of an epoch
		}
		sum, weight = sum+samples*step.Loss, weight+samples
		if r := summaries[0]; r.Step == step.Step {
			if math.Abs(r.Loss-sum/weight) > 1e-12 {
				t.Errorf("step %d: got loss %v, want %v", r.Step, r.Loss, sum/weight)
			}
			sum, weight, summaries = 0, 0, summaries[1:]
		}
	}
	if len(summaries) > 0 {
		t.Errorf("got records at no step: %v", summaries)
	}
}

func TestInterruptsAnywhereLeaveNoTrace(t *testing.T) {
	tinyrun.Enter(t)
	e := open(t, "tiny.star")
	train(t, e, "unbroken")
	// Each attempt gets one step further, or is stopped as an evaluation begins.
	var stops int
	interrupted := map[trainer.Status]bool{}
	for ; ; stops++ {
		ctx, cancel := context.WithCancel(t.Context())
		opts := in("run")
		opts.OnStatus = func(s trainer.Status) {
			if at := (trainer.Status{Step: s.Step, Evaluating: s.Evaluating}); !interrupted[at] && ctx.Err() == nil {
				interrupted[at] = true
				cancel()
			}
		}
		_, err := Train(ctx, e, opts)
		cancel()
		if !errors.Is(err, context.Canceled) {
			must(t, err)
			break
		}
	}
	if want := 21 + 3; stops != want { // steps 0 to 20, and the evaluations
		t.Errorf("got %d stops, want %d", stops, want)
	}
	tinyrun.Same(t, "unbroken", "run")
}

var errCrash = errors.New("crash")

// crashingStore lets so many writes through, and no more.
type crashingStore struct {
	trainer.Store
	left int
}

func (s *crashingStore) Append(r summary.Record) error {
	if s.left--; s.left < 0 {
		return errCrash
	}
	return s.Store.Append(r)
}

func (s *crashingStore) Save(c *checkpoint.Checkpoint, keep int, spared ...int) error {
	if s.left--; s.left < 0 {
		return errCrash
	}
	return s.Store.Save(c, keep, spared...)
}

func (s *crashingStore) Amend(step int, results checkpoint.Results) error {
	if s.left--; s.left < 0 {
		return errCrash
	}
	return s.Store.Amend(step, results)
}

func TestACrashAtAnyWriteLeavesNoTrace(t *testing.T) {
	tinyrun.Enter(t)
	e := open(t, "tiny.star", "eval.interval_steps=10") // at checkpoints, that is
	train(t, e, "unbroken")
	for writes := range 4 + 4 + 2 { // train records, checkpoints, evaluations
		logdir := fmt.Sprint("run", writes)
		s := newSession(e, in(logdir))
		loop, err := s.open()
		must(t, err)
		loop.Store = &crashingStore{loop.Store, writes}
		if _, err := loop.Run(t.Context(), s.from); !errors.Is(err, errCrash) {
			t.Fatalf("after %d writes: got error %v, want the crash", writes, err)
		}
		must(t, s.close())
		train(t, e, logdir)
		tinyrun.Same(t, "unbroken", logdir)
	}
}

func TestARaisedLimitContinuesAsIfUnbroken(t *testing.T) {
	tinyrun.Enter(t)
	train(t, open(t, "tiny.star"), "unbroken")
	// Neither limit is at a summary, and the unbroken run evaluates at both too.
	for _, limit := range []string{"train.max_steps=7", "train.max_epochs=2", "train.max_steps=20"} {
		train(t, open(t, "tiny.star", limit), "run")
	}
	tinyrun.Same(t, "unbroken", "run")
}

func TestEvaluationDoesNotDisturbTraining(t *testing.T) {
	tinyrun.Enter(t)
	often := train(t, open(t, "tiny.star", "eval.interval_steps=1"), "often")
	once := train(t, open(t, "tiny.star", "eval.interval_steps=99"), "once")
	if often[0].Loss != once[0].Loss {
		t.Errorf("got %v and %v, want the same loss", often, once)
	}
}

func TestStepsAllocateNothing(t *testing.T) {
	tinyrun.Enter(t)
	// The steps measured lie in the second epoch, too far from its end for the next to be prefetched.
	const first, last = 60, 90
	e := open(t, "tiny.star", "input.train.batch_size=2", "train.max_steps=100",
		"train.summary_interval_steps=100", "train.save_interval_steps=0")
	var before, after goruntime.MemStats
	opts := in("run")
	opts.OnStatus = func(s trainer.Status) {
		switch s.Step {
		case first:
			goruntime.ReadMemStats(&before)
		case last:
			goruntime.ReadMemStats(&after)
		}
	}
	_, err := Train(t.Context(), e, opts)
	must(t, err)
	// As testing.AllocsPerRun does, round down: the count includes Go's own background work.
	if n := after.Mallocs - before.Mallocs; before.Mallocs == 0 || n/(last-first) > 0 {
		t.Errorf("got %d allocations in %d steps", n, last-first)
	}
}

func TestANewerCheckpointIsLeftAlone(t *testing.T) {
	tinyrun.Enter(t)
	e := open(t, "tiny.star")
	train(t, e, "run")
	path := rundir.Dir("run").CheckpointPath(20)
	file, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, bytes.Replace(file, []byte(`"format_version":"1"`), []byte(`"format_version":"2"`), 1), 0o666))
	if _, err := Train(t.Context(), e, in("run")); err == nil || !strings.Contains(err.Error(), path+": format version 2 is newer") {
		t.Errorf("got error %v, want a refusal", err)
	}
	_, err = os.Stat(path)
	must(t, err)
}

func TestAPositionPastTheDataChangesNothing(t *testing.T) {
	tinyrun.Enter(t)
	train(t, open(t, "tiny.star"), "run") // it ends after batch 6 of 7
	// As if the input had no fingerprint, and then less data.
	path := rundir.Dir("run").Join(rundir.InfoFile)
	info, err := os.ReadFile(path)
	must(t, err)
	info = []byte(strings.NewReplacer("data_fingerprints", "unknown", "checksum", "unknown").Replace(string(info)))
	must(t, os.WriteFile(path, info, 0o666))
	for _, file := range []string{"-images.idx", "-labels.idx"} {
		data, err := os.ReadFile("test" + file)
		must(t, err)
		must(t, os.WriteFile("train"+file, data, 0o666))
	}
	_, err = Train(t.Context(), open(t, "tiny.star", "train.max_steps=30"), in("run"))
	if err == nil || !strings.Contains(err.Error(), "cannot resume after batch 6") {
		t.Errorf("got error %v, want a refusal", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(after, info) {
		t.Errorf("got run.json\n%s\nwant\n%s", after, info)
	}
}

func TestACopiedProjectReadsItsOwnData(t *testing.T) {
	tinyrun.Enter(t)
	train(t, open(t, "tiny.star"), "runs/x")
	train(t, open(t, "runs/x", "train.max_steps=21"), "") // which must not lose track of tiny.star
	twin := t.TempDir()
	must(t, os.CopyFS(twin, os.DirFS(".")))
	must(t, os.Remove("test-images.idx"))
	t.Chdir(twin)
	must(t, Evaluate(t.Context(), open(t, "runs/x"), EvalOptions{}, func(summary.Record) error { return nil }))
}

func TestAFieldMayHaveTheNameOfAParamThatEvaluationChanges(t *testing.T) {
	tinyrun.Enter(t)
	must(t, os.WriteFile("named.star", []byte(`
load("tiny.star", tiny = "experiment")

def _scale(p, scope, x):
    return x * float(p.vn_std)

Scale = layer(doc = "Scales.", fields = {"vn_std": field(str, default = "1", doc = "The factor.")}, forward = _scale)

def experiment(scaled = True):
    return tiny().copy(layers = [Flatten()] + ([Scale()] if scaled else []))
`), 0o666))
	plain, err := model.Open("named.star", model.Options{Args: []string{"scaled=False"}})
	must(t, err)
	wantSameRecords(t, train(t, plain, "plain"), train(t, open(t, "named.star"), "scaled"))
}
