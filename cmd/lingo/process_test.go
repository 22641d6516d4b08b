package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

var crash = regexp.MustCompile(`panic|internal error|goroutine \d+`)

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

// A process is a running lingo. The test's end kills it.
type process struct {
	*exec.Cmd
	t      *testing.T
	stdout bytes.Buffer
	stderr bytes.Buffer // as far as it has been read
	unread io.Reader
}

func start(t *testing.T, args string) *process {
	t.Helper()
	p := &process{Cmd: exec.CommandContext(t.Context(), "lingo", strings.Fields(args)...), t: t}
	p.Stdout = &p.stdout
	pipe, err := p.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	p.unread = io.TeeReader(pipe, &p.stderr)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Wait() })
	return p
}

// await reads standard error up to a line that contains text.
func (p *process) await(text string) {
	p.t.Helper()
	for lines := bufio.NewScanner(p.unread); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return
		}
	}
	p.t.Fatalf("%v never printed %q:\n%s", p.Args, text, &p.stderr)
}

// wait returns the exit status, which is -1 after a kill.
func (p *process) wait() int {
	_, _ = io.Copy(io.Discard, p.unread)
	return exitStatus(p.Wait())
}

// finish waits for that exit status, and returns standard output.
func (p *process) finish(want int) string {
	p.t.Helper()
	if got := p.wait(); got != want {
		p.t.Fatalf("%v: got exit status %d, want %d:\n%s", p.Args, got, want, &p.stderr)
	}
	return p.stdout.String()
}

// lingo runs a command that must succeed, and returns its standard output.
func lingo(t *testing.T, args string) string {
	t.Helper()
	return start(t, args).finish(0)
}
