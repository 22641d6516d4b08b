package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// round is one run of one trainer.
type round struct {
	stepMS    []float64 // for each interval after the warm-up
	losses    []float64 // likewise
	peakBytes float64
}

func (r round) lastLoss() float64 { return r.losses[len(r.losses)-1] }

func (b *trainBench) runLingo(ctx context.Context, model string, sets ...string) (round, error) {
	logdir, state, err := b.train(ctx, model, b.warmup+b.steps, sets...)
	if err != nil {
		return round{}, err
	}
	metrics, err := os.ReadFile(filepath.Join(logdir, "metrics.jsonl"))
	if err != nil {
		return round{}, err
	}
	return b.parse(string(metrics), peakMemory(state))
}

// train runs lingo on a model for that many steps, in a new run folder.
func (b *trainBench) train(ctx context.Context, model string, steps int, sets ...string) (logdir string, _ *os.ProcessState, err error) {
	if logdir, err = os.MkdirTemp(b.scratch, model); err != nil {
		return "", nil, err
	}
	cmd := b.lingoCommand(ctx, "train", filepath.Join(b.scratch, "experiments", model+".star"),
		"--logdir", logdir,
		"--device", b.device,
		"--set", fmt.Sprint("cluster.worker.allow_tf32=", b.tf32),
		"--threads", fmt.Sprint(b.threads),
		"--set", "train.max_epochs=None",
		"--set", fmt.Sprint("train.max_steps=", steps),
		"--set", fmt.Sprint("train.summary_interval_steps=", b.interval),
		// Evaluation is not timed, so it is kept to one short pass at the end.
		"--set", fmt.Sprint("eval.interval_steps=", steps),
		"--set", "eval.samples_per_summary=256")
	for _, set := range sets {
		cmd.Args = append(cmd.Args, "--set", set)
	}
	_, err = output(cmd)
	return logdir, cmd.ProcessState, err
}

func (b *trainBench) lingoCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.lingo, args...)
	cmd.Env = append(os.Environ(), "LINGO_DATA="+b.data)
	if b.libraries != "" {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+strings.TrimPrefix(os.Getenv("LD_LIBRARY_PATH")+":"+b.libraries, ":"))
	}
	return cmd
}

func (b *trainBench) runTwin(ctx context.Context, model string, flags ...string) (round, error) {
	if b.tf32 {
		flags = append(flags, "--tf32")
	}
	cmd := b.twin(ctx, append(flags, model,
		"--device", b.device,
		"--data", b.data,
		"--threads", fmt.Sprint(b.threads),
		"--steps", fmt.Sprint(b.warmup+b.steps),
		"--interval", fmt.Sprint(b.interval))...)
	metrics, err := output(cmd)
	if err != nil {
		return round{}, err
	}
	return b.parse(metrics, peakMemory(cmd.ProcessState))
}

func (b *trainBench) twin(ctx context.Context, args ...string) *exec.Cmd {
	script := filepath.Join(b.scratch, "torch", "train.py")
	cmd := exec.CommandContext(ctx, b.python, append([]string{script}, args...)...)
	cmd.WaitDelay = 5 * time.Second // the compiler's workers may outlive it, and hold its pipes
	return cmd
}

// parse reads records in the form of metrics.jsonl, which the twins print too.
func (b *trainBench) parse(metrics string, peakBytes float64) (round, error) {
	r := round{peakBytes: peakBytes}
	for line := range strings.Lines(metrics) {
		var record struct {
			Step   int     `json:"step"`
			Mode   string  `json:"mode"`
			Loss   float64 `json:"loss"`
			StepMS float64 `json:"step_ms"`
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			return round{}, fmt.Errorf("bad record %q: %w", line, err)
		}
		if record.Mode == "train" && record.Step > b.warmup && record.StepMS > 0 {
			r.stepMS, r.losses = append(r.stepMS, record.StepMS), append(r.losses, record.Loss)
		}
	}
	if want := b.steps / b.interval; len(r.stepMS) != want {
		return round{}, fmt.Errorf("got %d timings, want %d, from these records:\n%s", len(r.stepMS), want, metrics)
	}
	return r, nil
}
