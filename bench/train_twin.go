package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A twin is a PyTorch trainer. It sleeps between its rounds, since starting and
// loading what it has compiled take longer than a round does.
type twin struct {
	cmd     *exec.Cmd
	pace    pace
	orders  io.WriteCloser // a line starts a round
	records *bufio.Scanner
	stderr  bytes.Buffer
}

func (b *trainBench) twinCommand(ctx context.Context, python string, args ...string) *exec.Cmd {
	script := filepath.Join(b.scratch, "torch", "train.py")
	cmd := exec.CommandContext(ctx, python, append([]string{script}, args...)...)
	cmd.Env = b.environment()
	cmd.WaitDelay = 5 * time.Second // the compiler's workers may outlive it, and hold its pipes
	return cmd
}

func (b *trainBench) startTwin(ctx context.Context, python string, m model, flags ...string) (*twin, error) {
	p := b.of(m)
	if b.tf32 {
		flags = append(flags, "--tf32")
	}
	t := &twin{pace: p, cmd: b.twinCommand(ctx, python, append(append(flags, repeatFlag("--arg", m.args)...), m.experiment,
		"--device", b.device,
		"--data", cmp.Or(m.madeUpData, b.data),
		"--threads", fmt.Sprint(b.threads),
		"--steps", fmt.Sprint(p.warmup+p.steps),
		"--interval", fmt.Sprint(p.interval))...)}
	return t, t.start()
}

func (t *twin) start() (err error) {
	if t.orders, err = t.cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := t.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	t.records, t.cmd.Stderr = bufio.NewScanner(stdout), &t.stderr
	t.cmd.Cancel = func() error { return errors.Join(t.cmd.Process.Kill(), stdout.Close()) }
	return t.cmd.Start()
}

// round trains for one round. If the twin has failed, stop says why.
func (t *twin) round() (round, error) {
	if _, err := fmt.Fprintln(t.orders); err != nil {
		return round{}, err
	}
	var metrics strings.Builder
	for left := (t.pace.warmup + t.pace.steps) / t.pace.interval; left > 0 && t.records.Scan(); left-- {
		fmt.Fprintln(&metrics, t.records.Text())
	}
	return t.pace.parse(metrics.String())
}

// stop ends the process, and returns the most bytes that it held.
func (t *twin) stop() (peakBytes float64, _ error) {
	_ = t.orders.Close() // Wait reports a twin that has died
	if err := failure(t.cmd, t.cmd.Wait(), &t.stderr); err != nil {
		return 0, err
	}
	return peakMemory(t.cmd.ProcessState), nil
}
