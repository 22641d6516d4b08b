package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime/internal/device/devices"
	"github.com/lingo/lingo/runtime/internal/device/world/worldtest"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/safetensors"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// A replica is one rank of a test's run.
type replica struct {
	experiment model.Config
	ctx        context.Context
	opts       TrainOptions
	err        error
}

// replicasOf returns ranks of which only the first can reach the run folder.
func replicasOf(t *testing.T, size int, logdir string, open func(sets ...string) model.Config) []*replica {
	t.Helper()
	var ranks []*replica
	for _, w := range worldtest.New(size) {
		opts := in(logdir)
		opts.World = w
		ranks = append(ranks, &replica{experiment: open(fmt.Sprintf("%s=%d", model.ReplicasPath, size)), ctx: t.Context(), opts: opts})
		logdir = os.DevNull + "/unreachable"
	}
	return ranks
}

// trainTogether returns the error of rank 0, once it has seen that all ranks ended alike.
func trainTogether(t *testing.T, ranks []*replica) error {
	t.Helper()
	var wg sync.WaitGroup
	for _, r := range ranks {
		wg.Go(func() { _, r.err = Train(r.ctx, r.experiment, r.opts) })
	}
	wg.Wait()
	first := ranks[0].err
	for i, r := range ranks {
		if (r.err == nil) != (first == nil) || errors.Is(r.err, context.Canceled) != errors.Is(first, context.Canceled) {
			t.Fatalf("rank %d ended with %v, but rank 0 with %v", i, r.err, first)
		}
	}
	return first
}

// imagesOf opens the tiny experiment with batches of so many rows, and without
// batch norm, which sees only the rows of its own rank.
func imagesOf(t *testing.T, rows int, more ...string) func(...string) model.Config {
	return func(sets ...string) model.Config {
		return open(t, "tiny.star", slices.Concat([]string{
			"layers[1]=LayerNorm()", fmt.Sprint("input.train.batch_size=", rows), fmt.Sprint("input.test.batch_size=", rows),
		}, more, sets)...)
	}
}

// textWith opens a text experiment whose batches are so many times the smallest.
func textWith(t *testing.T, path, data string, scale int, more ...string) func(...string) model.Config {
	return func(sets ...string) model.Config {
		size := fmt.Sprint("batch_size=", scale)
		if data == "lines" {
			size = fmt.Sprintf("bucket_batch_limit=[%d, %d]", 2*scale, scale)
		}
		e, err := model.Open(path, model.Options{
			Args: []string{"data=" + data},
			Sets: slices.Concat([]string{"input.train." + size, "input.valid." + size, "train.summary_interval_steps=1"}, more, sets),
		})
		must(t, err)
		return e
	}
}

// withArg opens an experiment that is a function of one argument.
func withArg(t *testing.T, path, arg string) func(...string) model.Config {
	return func(sets ...string) model.Config {
		e, err := model.Open(path, model.Options{Args: []string{arg}, Sets: sets})
		must(t, err)
		return e
	}
}

// sameAsOne fails unless a run logged the samples of the run "one", and nearly its losses.
func sameAsOne(t *testing.T, got rundir.Dir) {
	t.Helper()
	wanted, err := rundir.Dir("one").Records()
	must(t, err)
	records, err := got.Records()
	must(t, err)
	if len(records) != len(wanted) || len(wanted) == 0 {
		t.Fatalf("got %d records, want %d", len(records), len(wanted))
	}
	for i, r := range records {
		w := wanted[i]
		samples, _ := r.Metric("num_samples")
		wantSamples, _ := w.Metric("num_samples")
		if r.Step != w.Step || r.Source() != w.Source() || samples != wantSamples || !(math.Abs(r.Loss-w.Loss) <= 1e-5) {
			t.Errorf("got %+v, want %+v", r, w)
		}
	}
}

func TestReplicasReadTheImagesOfOneProcess(t *testing.T) {
	tinyrun.Enter(t)
	train(t, imagesOf(t, 6)(), "one") // both splits end with a batch of one row
	for _, size := range []int{2, 3} {
		logdir := fmt.Sprint("ranks", size)
		must(t, trainTogether(t, replicasOf(t, size, logdir, imagesOf(t, 6/size))))
		sameAsOne(t, rundir.Dir(logdir))
	}
}

func TestReplicasTranslateAsOneProcess(t *testing.T) {
	t.Chdir(t.TempDir())
	pairs := []byte("inputs,labels\n")
	for i := range 23 {
		pairs = fmt.Appendf(pairs, "%s,%s\n", "abcdefgh"[i%8:], "zyxw"[:1+i%4])
	}
	must(t, os.WriteFile("pairs.csv", pairs, 0o666))
	must(t, os.WriteFile("exp.star", []byte(`load("@lingo//models/transformer.star", "transformer")
def experiment(tokens):
    text = TextFeature(tokenizer = CharTokenizer())
    pairs = Records(file_pattern = "pairs.csv", features = {"inputs": text, "labels": text}, batch_tokens = tokens, bucket_upper_bound = [5, 10])
    train = Train(max_epochs = 2, summary_interval_steps = 1, learning_rate = 0.1, optimizer = SGD())
    return transformer(dim = 8, depth = 1, heads = 2, attention_dropout = 0.3, input = {"train": pairs, "dev": pairs}, train = train)`), 0o666))
	train(t, withArg(t, "exp.star", "tokens=40")(), "one")
	must(t, trainTogether(t, replicasOf(t, 2, "two", withArg(t, "exp.star", "tokens=23")))) // Each rank has the rows that 20 tokens give.
	sameAsOne(t, rundir.Dir("two"))
}

func TestReplicasTunePublishedWeightsAsOneProcess(t *testing.T) {
	tinyrun.Enter(t)
	entries := []safetensors.Entry{{Name: "fc.weight", DType: safetensors.Float32, Shape: []int{6, 64}}, {Name: "fc.bias", DType: safetensors.Float32, Shape: []int{6}}}
	var weights bytes.Buffer
	must(t, safetensors.Write(&weights, entries, func(i int) (values []float32, _ error) {
		for j := range entries[i].Size() {
			values = append(values, float32(j*j%11-5)/20)
		}
		return values, nil
	}))
	must(t, errors.Join(os.Mkdir("model", 0o777), os.WriteFile("model/model.safetensors", weights.Bytes(), 0o666)))
	must(t, os.WriteFile("exp.star", []byte(`load("@lingo//models/published.star", "linear")
def experiment(rows):
    return Classifier(
        input = {"train": IdxImages(images = "train-images.idx", labels = "train-labels.idx", shape = [8, 8, 1], batch_size = rows)},
        layers = [Flatten(), Dense(name = "fc", units = 6, activation = "tanh")],
        num_classes = 6,
        pretrained = Pretrained(source = "model", rules = linear("fc", "fc", 64, 6), train_only = ["/b$"]),
        train = Train(max_steps = 8, summary_interval_steps = 1, learning_rate = 0.1, optimizer = SGD()),
    )`), 0o666))
	train(t, withArg(t, "exp.star", "rows=6")(), "one")
	for logdir, layout := range map[string][]string{"copied": nil, "sharded": {`cluster.mesh={"m": 2}`, `cluster.layout={"out": "m"}`}} {
		for _, steps := range []string{"4", "8"} { // A resume takes the frozen matrix from the published file again.
			must(t, trainTogether(t, replicasOf(t, 2, logdir, func(sets ...string) model.Config {
				return withArg(t, "exp.star", "rows=3")(slices.Concat(sets, layout, []string{"train.max_steps=" + steps})...)
			})))
		}
		sameAsOne(t, rundir.Dir(logdir))
	}
}

func TestReplicasAugmentAsOneProcessDoes(t *testing.T) {
	const recipe = "input.train.augment=[RandomCrop(padding = 1), RandomErasing(), MixUp(), CutMix()]"
	tinyrun.Enter(t)
	train(t, imagesOf(t, 6, recipe)(), "one")
	for _, steps := range []string{"12", "20"} { // The resume is in the middle of an epoch, which ends with a batch of one row.
		must(t, trainTogether(t, replicasOf(t, 3, "three", imagesOf(t, 2, recipe, "train.max_steps="+steps))))
	}
	want, err := rundir.Dir("one").Records()
	must(t, err)
	got, err := rundir.Dir("three").Records()
	must(t, err)
	if a, b := got[len(got)-1], want[len(want)-1]; a.Step != b.Step || !(math.Abs(a.Loss-b.Loss) <= 1e-5) {
		t.Errorf("got %+v, want %+v", a, b)
	}
}

func TestReplicasReadTheWindowsOfOneProcess(t *testing.T) {
	t.Chdir(t.TempDir())
	table := []byte("near,far\n")
	for i := range 40 { // Values that are far from 0 give a batch a third feature.
		table = fmt.Appendf(table, "%d,%d\n", i*i%7, 1e6+i*i%11)
	}
	must(t, os.WriteFile("series.csv", table, 0o666))
	must(t, os.WriteFile("series.star", []byte(`def experiment(rows):
    series = TimeSeries(file_pattern = "series.csv", label = ["near", "far"], window = 3, horizon = 2, batch_size = rows)
    return Regressor(
        input = {"train": series.copy(portion = [0, 0.74]), "test": series.copy(portion = [0.74, 1])},
        layers = [Bidirectional(layer = GRU(units = 3), final = True)],
        train = Train(max_epochs = 2, summary_interval_steps = 1, learning_rate = 0.1, optimizer = SGD()),
    )`), 0o666))
	train(t, withArg(t, "series.star", "rows=6")(), "one") // Its 25 windows end with a batch of one.
	must(t, trainTogether(t, replicasOf(t, 3, "three", withArg(t, "series.star", "rows=2"))))
	sameAsOne(t, "three")
}

func TestReplicasReadTheTextOfOneProcess(t *testing.T) {
	for name, c := range map[string]struct {
		data string
		sets []string
	}{
		"carried state":  {data: "stream"},
		"random windows": {data: "windows"},
		"buckets":        {data: "lines"},
		"flushes":        {"lines", []string{"input.train.flush_every_n=7"}},
	} {
		t.Run(name, func(t *testing.T) {
			enterText(t, c.data, "lstm")
			train(t, textWith(t, "text.star", c.data, 3, c.sets...)(), "one")
			must(t, trainTogether(t, replicasOf(t, 3, "three", textWith(t, "text.star", c.data, 1, append(c.sets, "train.max_epochs=1")...))))
			must(t, trainTogether(t, replicasOf(t, 3, "three", textWith(t, "text.star", c.data, 1, c.sets...))))
			sameAsOne(t, "three")
		})
	}
}

func TestAnInterruptOfOneReplicaLeavesNoTrace(t *testing.T) {
	tinyrun.Enter(t)
	tiny := func(sets ...string) model.Config { return open(t, "tiny.star", sets...) }
	must(t, trainTogether(t, replicasOf(t, 2, "unbroken", tiny)))
	interrupted := map[trainer.Status]bool{}
	for stops := 0; ; stops++ {
		ranks := replicasOf(t, 2, "run", tiny)
		ctx, cancel := context.WithCancel(t.Context())
		victim := ranks[stops%2]
		victim.ctx = ctx
		victim.opts.OnStatus = func(s trainer.Status) {
			if at := (trainer.Status{Step: s.Step, Evaluating: s.Evaluating}); !interrupted[at] && ctx.Err() == nil {
				interrupted[at] = true
				cancel()
			}
		}
		err := trainTogether(t, ranks)
		cancel()
		if !errors.Is(err, context.Canceled) {
			if must(t, err); stops < 20 {
				t.Errorf("got %d stops, want one for each step", stops)
			}
			break
		}
	}
	tinyrun.Same(t, "unbroken", "run")
}

func TestReplicasSaveByOneClock(t *testing.T) {
	tinyrun.Enter(t)
	must(t, trainTogether(t, replicasOf(t, 2, "each", imagesOf(t, 8, "train.save_interval_seconds=1e-9"))))
	if steps, err := rundir.Dir("each").Steps(); !slices.Contains(steps, 19) {
		t.Errorf("got checkpoints %v (%v), want one of each step", steps, err)
	}
	// At about the time of a step, the ranks' own clocks would often disagree.
	must(t, trainTogether(t, replicasOf(t, 2, "some", imagesOf(t, 8, "train.save_interval_seconds=3e-4"))))
	tinyrun.Same(t, "each", "some")
}

func TestReplicasThatDifferRefuseToStart(t *testing.T) {
	for want, c := range map[string]struct {
		spoil func(images string) error
		sets  []string
	}{
		"rank 1: ": {spoil: os.Remove},
		"the content of input.train on rank 1": {spoil: func(images string) error {
			content, err := os.ReadFile(images)
			if err != nil {
				return err
			}
			content[len(content)-1]++
			return os.WriteFile(images, content, 0o666)
		}},
		"the config of rank 1 differs: it has `max_steps = 7": {func(string) error { return nil }, []string{"train.max_steps=7"}},
	} {
		tinyrun.Enter(t)
		other := t.TempDir()
		must(t, errors.Join(tinyrun.Write(other), c.spoil(filepath.Join(other, "train-images.idx"))))
		ranks := replicasOf(t, 2, "run", func(sets ...string) model.Config { return open(t, "tiny.star", sets...) })
		ranks[1].experiment = open(t, filepath.Join(other, "tiny.star"), append(c.sets, model.ReplicasPath+"=2")...)
		if err := trainTogether(t, ranks); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := os.Stat("run"); err == nil {
			t.Errorf("%s: the run left a folder", want)
		}
	}
}

func TestOtherReplicasResumeOnlyAtTheSameTotalBatch(t *testing.T) {
	tinyrun.Enter(t)
	train(t, imagesOf(t, 6)(), "one")
	must(t, trainTogether(t, replicasOf(t, 2, "run", imagesOf(t, 3, "train.max_steps=18")))) // an epoch
	err := trainTogether(t, replicasOf(t, 3, "run", imagesOf(t, 3)))
	if _, ok := errors.AsType[*usage.Error](err); !ok || !strings.Contains(err.Error(), model.ReplicasPath) {
		t.Errorf("got %v, want a refusal of %s", err, model.ReplicasPath)
	}
	must(t, trainTogether(t, replicasOf(t, 3, "run", imagesOf(t, 2))))
	sameAsOne(t, "run")

	if _, err := Train(t.Context(), open(t, "run"), in("")); err == nil || !strings.Contains(err.Error(), "has joined no others") {
		t.Errorf("got %v, want one process to refuse the work of three", err)
	}
	var got summary.Record
	must(t, Evaluate(t.Context(), open(t, "run"), EvalOptions{RunOptions: in("").RunOptions}, func(r summary.Record) error {
		got = r
		return nil
	}))
	if want := train(t, imagesOf(t, 6)(), "one")[0]; !(math.Abs(got.Loss-want.Loss) <= 1e-5) {
		t.Errorf("one process evaluates the checkpoint as %v, want %v", got.Loss, want.Loss)
	}
}

func TestACheckpointResumesOnAnotherMesh(t *testing.T) {
	tinyrun.Enter(t)
	train(t, imagesOf(t, 8)(), "one")
	const layout = `cluster.layout={"out": "m"}`
	must(t, trainTogether(t, replicasOf(t, 2, "run", imagesOf(t, 4, `cluster.mesh={"m": 2}`, layout, "train.max_steps=13")))) // an epoch
	must(t, trainTogether(t, replicasOf(t, 4, "run", imagesOf(t, 2, `cluster.mesh={"m": 4}`, layout))))
	sameAsOne(t, "run")
}

func TestMastersInBfloat16(t *testing.T) {
	tinyrun.Enter(t)
	must(t, trainTogether(t, replicasOf(t, 2, "run", imagesOf(t, 4, "train.max_steps=2",
		`cluster.mesh={"m": 2}`, `cluster.layout={"out": "m"}`, "cluster.master_dtype=bfloat16", "cluster.slice_dtype=float32"))))
	tensors := tensorsIn(t, "run")
	for name, values := range tensors {
		rounded := !slices.ContainsFunc(values, func(x float32) bool { return math.Float32bits(x)&0xffff != 0 })
		if name == "output/w" && !rounded || strings.HasPrefix(name, "optimizer/output/w") && rounded {
			t.Errorf("%s is in bfloat16: %t, want that of the sharded weights alone", name, rounded)
		}
	}
	if tensors["output/w"] == nil || tensors["optimizer/output/w/m"] == nil {
		t.Errorf("got the tensors %v, want the output's weight and moments", slices.Sorted(maps.Keys(tensors)))
	}
}

func TestReplicasShareAWarmStart(t *testing.T) {
	tinyrun.Enter(t)
	train(t, imagesOf(t, 16)(), "source")
	const warm = `train.warm_start=[WarmStart(source="source")]`
	train(t, imagesOf(t, 6, warm)(), "one")
	must(t, trainTogether(t, replicasOf(t, 2, "two", imagesOf(t, 3, warm))))
	sameAsOne(t, "two")
}

func TestReplicasStopEarlyTogether(t *testing.T) {
	tinyrun.Enter(t)
	sets := []string{"eval.interval_steps=2", `train.early_stop=EarlyStop(metric_history=MetricHistory(split="test"), window=6, tolerance=100.0)`}
	train(t, imagesOf(t, 6, sets...)(), "one")
	must(t, trainTogether(t, replicasOf(t, 2, "two", imagesOf(t, 3, append(sets, "train.max_steps=6")...))))
	must(t, trainTogether(t, replicasOf(t, 2, "two", imagesOf(t, 3, sets...))))
	sameAsOne(t, "two")
	if steps, _ := rundir.Dir("two").Steps(); slices.Contains(steps, 20) {
		t.Error("the run did not stop early")
	}
}

func TestDataThatFailsOnOneReplicaIsSavedByAll(t *testing.T) {
	enterText(t, "lines", "lstm")
	lines := textWith(t, "text.star", "lines", 1)
	must(t, trainTogether(t, replicasOf(t, 2, "unbroken", lines)))
	must(t, errors.Join(os.Mkdir("other", 0o777), os.Link("text.star", "other/text.star"), os.Link("text.txt", "other/text.txt")))
	ranks := replicasOf(t, 2, "run", lines)
	ranks[1].experiment = textWith(t, "other/text.star", "lines", 1)(model.ReplicasPath + "=2")
	ranks[1].opts.OnStatus = func(s trainer.Status) {
		if s.Step == 1 { // the second epoch opens the file again
			_ = os.Remove("other/text.txt")
		}
	}
	err := trainTogether(t, ranks)
	if stopped, ok := errors.AsType[*trainer.StoppedError](err); !ok || stopped.Step == 0 || !strings.HasPrefix(err.Error(), "rank 1: ") || !strings.Contains(err.Error(), "text.txt") {
		t.Fatalf("got %v, want a saved run, and the error of rank 1", err)
	}
	must(t, trainTogether(t, replicasOf(t, 2, "run", lines)))
	tinyrun.Same(t, "unbroken", "run")
}

func TestReplicasConferOnlyWhenTheirDevicesAreIdle(t *testing.T) {
	tinyrun.Enter(t)
	images := imagesOf(t, 8, "train.save_interval_steps=100", "eval.interval_steps=100")
	must(t, trainTogether(t, replicasOf(t, 2, "unbroken", images)))
	ranks := replicasOf(t, 2, "run", images)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ranks[1].ctx = ctx
	ranks[1].opts.OnStatus = func(s trainer.Status) {
		if s.Step == 7 {
			cancel()
		}
	}
	var wg sync.WaitGroup
	for _, r := range ranks {
		wg.Go(func() { r.err = r.trainLate(4) })
	}
	wg.Wait()
	for i, r := range ranks { // the queue is empty after the summary of step 6, and full at 10
		if stopped, ok := errors.AsType[*trainer.StoppedError](r.err); !ok || stopped.Step != 10 || !errors.Is(r.err, context.Canceled) {
			t.Fatalf("rank %d: got %v, want an interrupt at step 10", i, r.err)
		}
	}
	must(t, trainTogether(t, replicasOf(t, 2, "run", images)))
	tinyrun.Same(t, "unbroken", "run")
}

// trainLate trains from the start, on a device that queues so many steps.
func (r *replica) trainLate(depth int) (err error) {
	s := newSession(r.experiment, r.opts)
	defer func() { err = errors.Join(err, s.close()) }()
	run, err := s.open()
	if err != nil {
		return err
	}
	cpu, err := devices.OpenCPU(1)
	if err != nil {
		return err
	}
	cpu.Join(r.opts.World)
	if run.Engine, err = engine.NewRank(s.model.Root, &laggard{Device: cpu, depth: depth}, r.opts.World); err != nil {
		return err
	}
	defer run.Engine.Close()
	_, err = run.Run(r.ctx, s.from)
	return err
}

// Of 19 rows in batches of 8, the last batch leaves one replica two rows, and the other one.
func TestAReplicaWithOneRowExchangesStatisticsLikeTheOthers(t *testing.T) {
	enterSamples(t)
	must(t, trainTogether(t, replicasOf(t, 2, "run", func(sets ...string) model.Config {
		return overlapExperiment(t, fmt.Sprintf(onTables, "new"), append(sets, "layers=[Dense(units = 3), BatchNorm()]", "train.max_steps=4")...)
	})))
}
