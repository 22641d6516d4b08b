package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// round is one run of one trainer.
type round struct {
	stepMS []float64 // for each interval after the warm-up
	losses []float64 // likewise
}

func (r round) lastLoss() float64 { return r.losses[len(r.losses)-1] }

func (b *trainBench) runLingo(ctx context.Context, m model) (_ round, peakBytes float64, _ error) {
	p := b.of(m)
	cmd, logdir, err := b.trainCommand(ctx, m, p)
	if err != nil {
		return round{}, 0, err
	}
	defer func() { _ = os.RemoveAll(logdir) }() // early, since checkpoints are large; it goes with the workspace anyway
	forgetOwnPeak()
	if _, err := output(cmd); err != nil {
		return round{}, 0, err
	}
	metrics, err := os.ReadFile(filepath.Join(logdir, "metrics.jsonl"))
	if err != nil {
		return round{}, 0, err
	}
	r, err := p.parse(string(metrics))
	return r, peakMemory(cmd.ProcessState), err
}

// trainCommand returns the command that trains m for one round, in a new run folder.
func (b *trainBench) trainCommand(ctx context.Context, m model, p pace) (_ *exec.Cmd, logdir string, _ error) {
	return b.wholeRunCommand(ctx, m.with(
		"train.max_epochs=None",
		fmt.Sprint("train.max_steps=", p.warmup+p.steps),
		fmt.Sprint("train.summary_interval_steps=", p.interval),
		// Evaluation is not timed, so it is kept to one short pass at the end.
		fmt.Sprint("eval.interval_steps=", p.warmup+p.steps),
		"eval.samples_per_summary=1"))
}

// wholeRunCommand returns the command that trains m to its end, in a new run folder.
func (b *trainBench) wholeRunCommand(ctx context.Context, m model) (_ *exec.Cmd, logdir string, err error) {
	logdir, err = os.MkdirTemp(b.scratch, m.name)
	return b.experimentCommand(ctx, "train", m.with(fmt.Sprint("cluster.worker.allow_tf32=", b.tf32)),
		"--logdir", logdir, "--device", b.device, "--threads", fmt.Sprint(b.threads)), logdir, err
}

// experimentCommand returns a command of lingo's on m, which prints JSON.
func (b *trainBench) experimentCommand(ctx context.Context, verb string, m model, flags ...string) *exec.Cmd {
	args := []string{verb, filepath.Join(b.scratch, "experiments", cmp.Or(m.file, m.experiment)+".star"), "--format", "json"}
	cmd := b.lingoCommand(ctx, slices.Concat(args, flags, repeatFlag("--arg", m.args), repeatFlag("--set", m.sets))...)
	cmd.Env = append(cmd.Env, "LINGO_DATA="+cmp.Or(m.madeUpData, b.data))
	return cmd
}

func (b *trainBench) lingoCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.lingo, args...)
	cmd.Env = b.environment()
	if b.libraries != "" {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+strings.TrimPrefix(os.Getenv("LD_LIBRARY_PATH")+":"+b.libraries, ":"))
	}
	return cmd
}

// environment is that of every trainer.
func (b *trainBench) environment() []string {
	env, instructions := os.Environ(), "native"
	if b.avx2 {
		instructions = "avx2"
		env = append(env, "LINGO_CPU=avx2", "ATEN_CPU_CAPABILITY=avx2", "ONEDNN_MAX_CPU_ISA=AVX2", "MKL_ENABLE_INSTRUCTIONS=AVX2")
	}
	// What torch.compile makes is kept from run to run, and apart for each instruction set.
	if cache, err := os.UserCacheDir(); err == nil {
		env = append(env, "TORCHINDUCTOR_CACHE_DIR="+filepath.Join(cache, "lingo", "torch-compile", instructions))
	}
	return env
}

// parse reads records in the form of metrics.jsonl, which the twins print too.
func (p pace) parse(metrics string) (r round, _ error) {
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
		if record.Mode == "train" && record.Step > p.warmup && record.StepMS > 0 {
			r.stepMS, r.losses = append(r.stepMS, record.StepMS), append(r.losses, record.Loss)
		}
	}
	if want := p.steps / p.interval; len(r.stepMS) != want {
		return round{}, fmt.Errorf("got %d timings, want %d, from these records:\n%s", len(r.stepMS), want, metrics)
	}
	return r, nil
}
