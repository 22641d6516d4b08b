//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
)

// piped starts a shell command, and returns the reading end of its standard
// error once it has begun to train.
func piped(t *testing.T, command string) (*exec.Cmd, *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Stderr = w
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = w.Close()
	if line, _ := bufio.NewReader(r).ReadString('\n'); !strings.HasPrefix(line, "training in") {
		t.Fatalf("got %q, want the start of a run", line)
	}
	return cmd, r
}

func TestCtrlCSavesAfterTheReaderHasGone(t *testing.T) {
	tinyrun.Enter(t)
	cmd, stderr := piped(t, "exec lingo "+endless)
	if _, err := stderr.Read(make([]byte, 1)); err != nil { // a step has been taken
		t.Fatal(err)
	}
	_ = stderr.Close()
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	status := exitStatus(cmd.Wait())
	if saved, _ := filepath.Glob("run/checkpoints/*"); status != 130 || len(saved) != 1 {
		t.Errorf("got exit status %d and %v, want 130 and a checkpoint", status, saved)
	}
}

func TestAnIgnoredHangupStaysIgnored(t *testing.T) {
	tinyrun.Enter(t)
	cmd, stderr := piped(t, "trap '' HUP; exec lingo train tiny.star --arg steps=1000 --set train.save_interval_steps=0")
	_ = stderr.Close()
	if err := cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("got %v, want the run to finish", err)
	}
}
