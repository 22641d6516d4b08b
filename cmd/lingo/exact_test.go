package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lingo/lingo/internal/tinyrun"
)

type result struct {
	Step           int
	Loss, Accuracy float64
	NumSamples     int `json:"num_samples"`
}

func parseResult(t *testing.T, line string) (r result) {
	t.Helper()
	if err := json.Unmarshal([]byte(line), &r); err != nil {
		t.Fatalf("%v: %q", err, line)
	}
	return r
}

func TestQuickstartLearns(t *testing.T) {
	got := parseResult(t, lingo(t, "train ../../experiments/quickstart.star --format json --logdir "+t.TempDir()))
	if got.Accuracy < 0.8 || got.NumSamples != 1000 {
		t.Errorf("got %+v, want an accuracy of at least 0.8 on 1000 samples", got)
	}
}

func TestEvaluationIgnoresBatching(t *testing.T) {
	tinyrun.Enter(t)
	lingo(t, "train tiny.star")
	for limit, samples := range map[int]int{0: 37, 10: 10, 1000: 37} {
		var want result
		for _, size := range []int{1, 5, 37, 64} {
			for _, threads := range []int{1, 3} {
				got := parseResult(t, lingo(t, fmt.Sprintf("eval tiny.star --format json --set eval.samples_per_summary=%d "+
					"--set input.test.batch_size=%d --set input.test.num_batcher_threads=%d", limit, size, threads)))
				if want == (result{}) {
					want = got
				}
				if got.NumSamples != samples || got.Accuracy != want.Accuracy || math.Abs(got.Loss-want.Loss) > 1e-6 {
					t.Errorf("batches of %d on %d threads: got %+v, want %+v on %d samples", size, threads, got, want, samples)
				}
			}
		}
	}
}

func TestThreadsDoNotChangeABit(t *testing.T) {
	tinyrun.Enter(t)
	for _, threads := range []string{"1", "2", "5"} {
		// Wide enough that the work really is shared out.
		lingo(t, "train tiny.star --arg filters=256 --set input.train.batch_size=70 --threads "+threads+" --logdir "+threads)
	}
	tinyrun.Same(t, "1", "2")
	tinyrun.Same(t, "1", "5")
}

func TestKillsDoNotChangeABit(t *testing.T) {
	tinyrun.Enter(t)
	const train = "train tiny.star --arg steps=600 --set train.save_max_to_keep=2 --logdir "
	random := rand.New(rand.NewPCG(2, 7))
	for kill := range 24 {
		p := start(t, train+"killed")
		if kill >= 8 { // the first ones fall on start-up and the making of the folder
			p.await("step ")
		}
		time.Sleep(time.Duration(random.IntN(1000*min(2*kill+2, 16))) * time.Microsecond)
		_ = p.Process.Kill() // it may have finished
		if p.wait(); regexp.MustCompile("lingo:|warning").Match(p.stderr.Bytes()) {
			t.Fatalf("after kill %d:\n%s", kill, &p.stderr)
		}
	}
	if got, want := lingo(t, train+"killed"), lingo(t, train+"unbroken"); got != want {
		t.Errorf("got results %q, want %q", got, want)
	}
	tinyrun.Same(t, "unbroken", "killed")
	if files, _ := filepath.Glob("killed/checkpoints/*"); len(files) > 3 { // a kill may come between a save and its pruning
		t.Errorf("got %v, want the two newest checkpoints", files)
	}
}

// endless trains until it is stopped, and saves only then.
const endless = "train tiny.star --arg steps=1000000000 --set train.save_interval_steps=0 --logdir run"

func TestSignalsSaveFirst(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send these signals")
	}
	// A child inherits an ignored signal, as SIGHUP is under nohup, but not a caught one.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	defer signal.Stop(caught)
	tinyrun.Enter(t)
	var step int
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		p := start(t, endless)
		p.await("samples/s")
		if err := p.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		p.finish(130)
		before := step
		step = parseResult(t, lingo(t, "eval run --format json")).Step
		if step <= before || !strings.Contains(p.stderr.String(), fmt.Sprintf("saved at step %d,", step)) {
			t.Fatalf("%v: the checkpoint went from step %d to %d, after:\n%s", signal, before, step, &p.stderr)
		}
	}
	for _, run := range []string{"run", "unbroken"} {
		lingo(t, fmt.Sprintf("train tiny.star --arg steps=%d --logdir %s", step+10, run))
	}
	tinyrun.Same(t, "unbroken", "run")
}

func TestABusyRunRefusesTrainersButNotEval(t *testing.T) {
	tinyrun.Enter(t)
	lingo(t, "train tiny.star --logdir run")
	start(t, endless).await("samples/s")

	second := start(t, endless)
	second.finish(1)
	if want := "run is in use by another trainer"; !strings.Contains(second.stderr.String(), want) {
		t.Errorf("got %q, want %q", &second.stderr, want)
	}
	if got := parseResult(t, lingo(t, "eval run --format json")); got.Step != 20 {
		t.Errorf("got %+v, want step 20", got)
	}
}

func TestWatchFollowsARunToItsEnd(t *testing.T) {
	tinyrun.Enter(t)
	watcher := start(t, "eval tiny.star --watch")
	watcher.await("waiting")
	want := lingo(t, "train tiny.star")
	if got := watcher.finish(0); !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
}
