package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lingo/lingo/internal/tinyrun"
)

// child returns the id of p's only child.
func (p *process) child() int {
	p.t.Helper()
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Process.Pid))
	if len(lists) == 0 {
		p.t.Skip("this kernel does not list the children of a process")
	}
	for _, list := range lists {
		ids, _ := os.ReadFile(list) // its thread may have ended
		if id, err := strconv.Atoi(strings.TrimSpace(string(ids))); err == nil {
			return id
		}
	}
	p.t.Fatalf("%v has no child", p.Args)
	return 0
}

func running(id int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestAnEvalerAndItsTrainerEndTogetherAndResume(t *testing.T) {
	tinyrun.Enter(t)
	train := func(logdir string, steps int) string {
		return fmt.Sprintf("train tiny.star --device cpu --threads 1 --set cluster.evaler.replicas=1 "+
			"--set eval.interval_steps=20 --set train.max_steps=%d --logdir %s", steps, logdir)
	}
	const endless = 1e9

	p := start(t, train("run", endless))
	p.await("test")
	if err := syscall.Kill(p.child(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	p.finish(1)
	if said := p.stderr.String(); !strings.Contains(said, "the evaler ended: signal: killed\nthe run is saved at step") {
		t.Errorf("the trainer said:\n%s", said)
	}

	p = start(t, train("run", endless))
	p.await("test")
	evaler := p.child()
	if err := p.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	p.finish(-1)
	for began := time.Now(); running(evaler); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > 30*time.Second {
			t.Fatal("the evaler outlives its trainer")
		}
	}

	saved, _ := filepath.Glob("run/checkpoints/step-*") // the pattern is valid
	var step int
	if _, err := fmt.Sscanf(filepath.Base(saved[len(saved)-1]), "step-%d", &step); err != nil {
		t.Fatal(err)
	}
	if got, want := lingo(t, train("run", step+50)), lingo(t, train("unbroken", step+50)); got != want {
		t.Errorf("got the results %q, want %q", got, want)
	}
	tinyrun.Same(t, "unbroken", "run")
}
