package main

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lingo/lingo/internal/tinyrun"
)

func TestAnInterruptedSweepSavesAndResumes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send this signal")
	}
	tinyrun.Enter(t)
	const sweep = "sweep tiny.star --arg steps=1000000000 --arg filters=2,3 --set train.save_interval_steps=0 --jobs 1"
	logged := func() int {
		logs, _ := filepath.Glob("runs/*/metrics.jsonl")
		if len(logs) == 0 {
			return 0
		}
		log, _ := os.ReadFile(logs[0])
		return strings.Count(string(log), `"mode":"train"`) // a resume may first log an evaluation that it owes
	}
	for range 2 {
		before := logged()
		p := start(t, sweep)
		for deadline := time.Now().Add(time.Minute); logged() <= before; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("no trial has made a step")
			}
		}
		if err := p.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
		if table := p.finish(130); !regexp.MustCompile(`- +2 +stopped .*\n- +3 +pending `).MatchString(table) {
			t.Fatalf("got:\n%s", table)
		}
	}
	if saved, _ := filepath.Glob("runs/*/checkpoints/*"); len(saved) != 2 || filepath.Dir(saved[0]) != filepath.Dir(saved[1]) {
		t.Errorf("got %v, want a checkpoint for each stop, in one run", saved)
	}
}
