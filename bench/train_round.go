package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// round is one run of one trainer.
type round struct {
	stepMS    []float64 // for each interval after the warm-up
	lastLoss  float64
	peakBytes float64
}

func (b *trainBench) runLingo(ctx context.Context, model string) (round, error) {
	logdir, err := os.MkdirTemp(b.scratch, model)
	if err != nil {
		return round{}, err
	}
	total := b.warmup + b.steps
	cmd := exec.CommandContext(ctx, b.lingo, "train", filepath.Join(b.root, "experiments", model+".star"),
		"--logdir", logdir,
		"--threads", fmt.Sprint(b.threads),
		"--set", "train.max_epochs=None",
		"--set", fmt.Sprint("train.max_steps=", total),
		"--set", fmt.Sprint("train.summary_interval_steps=", b.interval),
		"--set", fmt.Sprint("eval.interval_steps=", total))
	cmd.Env = append(os.Environ(), "LINGO_DATA="+b.data)
	if _, err := output(cmd); err != nil {
		return round{}, err
	}
	metrics, err := os.ReadFile(filepath.Join(logdir, "metrics.jsonl"))
	if err != nil {
		return round{}, err
	}
	return b.parse(string(metrics), peakMemory(cmd.ProcessState))
}

func (b *trainBench) runTwin(ctx context.Context, model string, flags ...string) (round, error) {
	cmd := b.twin(ctx, append(flags, model,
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
	script := filepath.Join(b.root, "bench", "torch", "train.py")
	return exec.CommandContext(ctx, b.python, append([]string{script}, args...)...)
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
			r.stepMS, r.lastLoss = append(r.stepMS, record.StepMS), record.Loss
		}
	}
	if want := b.steps / b.interval; len(r.stepMS) != want {
		return round{}, fmt.Errorf("got %d timings, want %d, from these records:\n%s", len(r.stepMS), want, metrics)
	}
	return r, nil
}
