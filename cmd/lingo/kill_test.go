package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/lingo/lingo/internal/tinyrun"
)

// The run has no end, so every kill finds it alive. It saves after each step, so many find it saving.
func TestTwoHundredKillsLoseNothing(t *testing.T) {
	tinyrun.Enter(t)
	const (
		kills = 200
		train = "train tiny.star --device cpu --threads 1 --set eval.interval_steps=4 --set train.summary_interval_steps=1 --set train.save_max_to_keep=2" +
			" --logdir %s --arg steps=%d --set train.save_interval_steps=%d"
	)
	var (
		random          = rand.New(rand.NewPCG(3, 11))
		complaint       = regexp.MustCompile("lingo:|warning")
		lastReported    = regexp.MustCompile(`(?s).*\nstep +(\d+)`)
		startUp         = 10 * time.Millisecond // as last measured
		stepping        = 2 * time.Millisecond  // kept at what lets half of the kills find a new checkpoint
		saved, midSaves int
	)
	for kill := range kills {
		began := time.Now()
		p := start(t, fmt.Sprintf(train, "killed", 1_000_000_000, 1))
		early, window := kill%4 == 0, startUp // an early kill falls on start-up or recovery
		if !early {
			p.await("samples/s")
			startUp, window = time.Since(began), stepping
		}
		time.Sleep(time.Duration(random.Int64N(int64(window))))
		if err := p.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		if p.wait(); complaint.Match(p.stderr.Bytes()) || crash.Match(p.stderr.Bytes()) {
			t.Fatalf("before kill %d:\n%s", kill, &p.stderr)
		}

		// Only the step that was being saved may be lost.
		before, want := saved, saved
		if match := lastReported.FindStringSubmatch(p.stderr.String()); match != nil {
			want = max(want, scanStep(t, match[1], "%d")-1)
		} else if !early {
			t.Fatalf("found no step in:\n%s", &p.stderr)
		}
		if saved = newestStep(t, "killed"); saved < want {
			t.Fatalf("kill %d left step %d, want at least %d:\n%s", kill, saved, want, &p.stderr)
		}
		if early {
			continue
		}
		if saved > before {
			stepping -= stepping / 5
		} else {
			stepping = min(stepping+stepping/4, time.Second)
		}
		if torn, _ := filepath.Glob("killed/checkpoints/.lingo-tmp-*"); len(torn) > 0 {
			midSaves++
		}
	}
	t.Logf("%d kills in %d steps, at least %d of them while a checkpoint was being written", kills, saved, midSaves)
	if midSaves == 0 {
		t.Error("no kill fell within a save")
	}
	got, want := lingo(t, fmt.Sprintf(train, "killed", saved+5, 1)), lingo(t, fmt.Sprintf(train, "unbroken", saved+5, 0))
	if got != want {
		t.Errorf("got results %q, want %q", got, want)
	}
	tinyrun.Same(t, "unbroken", "killed")
}

// newestStep returns that of a run's newest checkpoint, or 0.
func newestStep(t *testing.T, run string) int {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(run, "checkpoints", "step-*"))
	if len(paths) == 0 {
		return 0
	}
	return scanStep(t, filepath.Base(paths[len(paths)-1]), "step-%d")
}

func scanStep(t *testing.T, text, format string) (step int) {
	t.Helper()
	if _, err := fmt.Sscanf(text, format, &step); err != nil {
		t.Fatal(err)
	}
	return step
}

// Summaries are rarer than checkpoints, so that the means of the task's metrics must be saved too.
func TestKillsChangeNothingOfADeclaredTaskAndOptimizer(t *testing.T) {
	tinyrun.Enter(t)
	const train = "train declared.star --device cpu --threads 1 --set train.summary_interval_steps=5 --logdir %s --arg steps=%d --set train.save_interval_steps=%d"
	for kill := range 8 {
		p := start(t, fmt.Sprintf(train, "killed", 1_000_000_000, 1))
		p.await("samples/s")
		time.Sleep(time.Duration(kill) * time.Millisecond)
		if err := p.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		p.wait()
	}
	saved := newestStep(t, "killed")
	if saved == 0 {
		t.Fatal("no kill left a checkpoint")
	}
	lingo(t, fmt.Sprintf(train, "killed", saved+12, 1))
	lingo(t, fmt.Sprintf(train, "unbroken", saved+12, 0))
	tinyrun.Same(t, "unbroken", "killed")
}
