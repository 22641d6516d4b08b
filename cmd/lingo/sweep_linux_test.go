package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
)

// sweepDespite runs a sweep with a copy of lingo in bin, and a shell script as each trial begins its run.
func sweepDespite(t *testing.T, script, args string) (table, said string, status int) {
	t.Helper()
	lingo, err := exec.LookPath("lingo")
	must(t, err)
	program, err := os.ReadFile(lingo)
	must(t, err)
	must(t, os.MkdirAll("bin", 0o777))
	must(t, os.WriteFile("bin/lingo", program, 0o777))
	// A run asks git for the commit once it has read its config and its data.
	must(t, os.WriteFile("bin/git", []byte("#!/bin/sh\n"+script+"\nexit 1\n"), 0o777))
	bin, err := filepath.Abs("bin")
	must(t, err)
	var stdout, stderr strings.Builder
	cmd := exec.Command(filepath.Join(bin, "lingo"), strings.Fields("sweep tiny.star --jobs 1 --device cpu --arg steps=3,4 "+args)...)
	cmd.Stdout, cmd.Stderr, cmd.Env = &stdout, &stderr, append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	status = exitStatus(cmd.Run())
	return stdout.String(), stderr.String(), status
}

func TestASweepRunsWhatItResolved(t *testing.T) {
	tinyrun.Enter(t)
	want, _, _ := sweepDespite(t, "", "")
	must(t, os.RemoveAll("runs"))
	got, said, status := sweepDespite(t, "sed -i s/relu/tanh/ tiny.star; rm -f bin/lingo", "")
	if status != 0 || got != want || !strings.Contains(readTree(t, ".")["tiny.star"], "tanh") {
		t.Errorf("got status %d and\n%s\nwant\n%s\n%s", status, got, want, said)
	}
	if left, _ := filepath.Glob("runs/.*"); len(left) > 0 {
		t.Errorf("%v stayed behind", left)
	}
}

func TestASweepRefusesOtherDataThanItChecked(t *testing.T) {
	for changed, script := range map[string]string{
		"input.train": "cp test-images.idx train-images.idx; cp test-labels.idx train-labels.idx",
		"input.test":  "cp train-images.idx test-images.idx; cp train-labels.idx test-labels.idx",
		"source":      "rm -f source/checkpoints/*10.safetensors",
	} {
		tinyrun.Enter(t)
		lingo(t, "train tiny.star --device cpu --arg steps=10 --logdir source")
		_, said, status := sweepDespite(t, script, `--set train.warm_start=[WarmStart(source="source")]`)
		if status != 1 || !strings.Contains(said, changed+" has changed since the sweep checked it") || !strings.Contains(said, "1 of 2 trials") {
			t.Errorf("%s: got status %d and\n%s", changed, status, said)
		}
	}
}
