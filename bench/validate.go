package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/lingo/lingo/internal/nvidia"
)

const (
	// validationBudget leaves a little of 8 minutes for ending.
	validationBudget = 7*time.Minute + 30*time.Second
	comparedSteps    = 10
	// These allow for sums in another order, which training then grows. In bfloat16 such
	// a difference can tip a rounding, and so move a number by 2⁻⁸ of itself.
	float32Tolerance, bfloat16Tolerance = 1e-3, 2e-2
)

// A validation checks a GPU against the CPU, and then times it beside PyTorch. It needs
// neither the repository nor any data. Whatever fails, it goes on, since time on a GPU may be hard to get.
type validation struct {
	trainBench
	*transcript
	quick bool
	torch string // the Python whose PyTorch can use the device, if any
}

func benchValidate(ctx context.Context, args []string) (err error) {
	v := validation{trainBench: trainBench{device: cuda, budget: validationBudget, rounds: 1, pace: pace{warmup: 200, steps: 1000, interval: 100}}}
	flags := flag.NewFlagSet("bench validate", flag.ExitOnError)
	flags.BoolVar(&v.quick, "quick", false, "take a few steps of tiny models, only to try the kit")
	flags.StringVar(&v.device, "device", v.device, "cuda, or cpu only to try the kit")
	path := flags.String("report", "validation.txt", "the `file` that gets the results, and all that every program printed")
	if err := v.parseFlags(flags, args, validatedModels); err != nil {
		return err
	}
	if v.rounds != 1 {
		return errors.New("--rounds: the validation has time for only one")
	}
	if v.budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, v.budget)
		defer cancel()
	}
	if v.transcript, err = newTranscript(*path); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, v.finish()) }()
	v.synthetic = true
	if v.quick {
		v.pace = pace{warmup: 0, steps: 2, interval: 1}
		for i, m := range v.models {
			v.models[i] = m.tiny()
		}
	}
	if err := v.open(ctx); err != nil {
		v.fail("starting", err)
		return nil
	}
	defer func() { err = errors.Join(err, v.close()) }()
	if err := v.survey(ctx); err != nil {
		v.fail("starting", err)
		return nil
	}
	v.checkAndTime(ctx)
	return nil
}

// survey notes what the machine has, and fails if lingo cannot start.
func (v *validation) survey(ctx context.Context) error {
	v.say("== Machine\n%s", machine())
	for _, setting := range os.Environ() {
		for _, prefix := range []string{"CUDA_", "CUBLAS", "NCCL_", "NVIDIA_TF32", "LD_LIBRARY_PATH="} {
			if strings.HasPrefix(setting, prefix) {
				v.say("%s", setting)
			}
		}
	}
	_, _ = v.run(exec.CommandContext(ctx, "nvidia-smi")) // for the transcript alone
	for _, command := range []string{"--version", "devices"} {
		printed, err := v.run(v.lingoCommand(ctx, command))
		if err != nil {
			return fmt.Errorf("%s cannot start: %s", v.lingo, cmp.Or(nvidia.Diagnose(err.Error()), err.Error()))
		}
		v.say("%s", printed)
	}
	for _, python := range pythonBuilds(v.python) {
		if description, err := v.run(v.twinCommand(ctx, python, "--describe", "--device", v.device)); err == nil {
			v.torch = python
			v.say("%s", description)
			return nil
		}
	}
	v.say("PyTorch is left out. Name a Python that has it for --device %s with --python or $LINGO_PYTHON.", v.device)
	return nil
}

// checkAndTime does all that is not timed at once, since most of that is compiling, and then times one thing after another.
func (v *validation) checkAndTime(ctx context.Context) {
	preparing := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		preparing, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/5)
		defer cancel()
	}
	var races []*race
	for _, m := range v.models {
		races = append(races, v.trainingRace(m))
	}
	races = append(races, v.generationRace())

	v.say("\n== Checks against the CPU")
	var group sync.WaitGroup
	if v.device == cuda {
		group.Go(func() { v.check("every op", func() (string, error) { return v.checkOps(preparing) }) })
	}
	group.Go(func() {
		for _, m := range v.models {
			v.check(m.name, func() (string, error) { return v.compareLosses(preparing, m) })
		}
		v.check("generation", func() (string, error) { return v.compareTexts(preparing) })
	})
	for _, r := range races {
		group.Go(func() { v.prepare(ctx, preparing, r) })
	}
	group.Wait()
	v.timeRaces(ctx, races)
	v.check("the profile of "+v.models[0].name, func() (string, error) { return v.profile(ctx, v.models[0]) })
	v.tabulate(ctx, races)
}

func (v *validation) checkOps(ctx context.Context) (string, error) {
	printed, err := v.run(v.lingoCommand(ctx, "devices", "--check", fmt.Sprint("--large=", !v.quick), "--format", "json"))
	checked, failed := strings.Count(printed, `{"name":`), strings.Count(printed, `"fault":`)
	if err != nil {
		return "", fmt.Errorf("%d of the %d cases that ran are wrong: %w", failed, checked, err)
	}
	return fmt.Sprintf("all %d cases agree", checked), nil
}

// train runs lingo for a round, and returns the run's folder too.
func (v *validation) train(ctx context.Context, m model, p pace, device string, flags ...string) (_ round, logdir string, _ error) {
	on := v.trainBench
	on.device = device
	cmd, logdir, err := on.trainCommand(ctx, m, p)
	if err != nil {
		return round{}, "", err
	}
	cmd.Args = append(cmd.Args, flags...)
	_, err = v.run(cmd)
	v.attach(filepath.Join(logdir, "run.json"))
	metrics := v.attach(filepath.Join(logdir, "metrics.jsonl"))
	if err != nil {
		return round{}, logdir, err
	}
	r, err := p.parse(metrics)
	return r, logdir, err
}

// trainOnce is train for a run that is not needed afterwards, whose checkpoint may be large.
func (v *validation) trainOnce(ctx context.Context, m model, p pace, device string, flags ...string) (round, error) {
	r, logdir, err := v.train(ctx, m, p, device, flags...)
	return r, errors.Join(err, os.RemoveAll(logdir))
}

func (v *validation) compareLosses(ctx context.Context, m model) (string, error) {
	exact, p, tolerance := *v, pace{steps: comparedSteps, interval: 1}, float32Tolerance
	if exact.tf32 = false; v.quick {
		p = v.pace
	} else {
		m = m.withArgs(m.smallArgs...)
	}
	if m.narrow {
		tolerance = bfloat16Tolerance
	}
	got, err := exact.trainOnce(ctx, m, p, v.device)
	if err != nil {
		return "", err
	}
	want, err := exact.trainOnce(ctx, m, p, cpu)
	if err != nil {
		return "", err
	}
	gap := largestGap(got.losses, want.losses)
	if !(gap <= tolerance) {
		return "", fmt.Errorf("the losses differ by more than %g:\nGPU %.6f\nCPU %.6f", tolerance, got.losses, want.losses)
	}
	return fmt.Sprintf("the losses of %d steps differ by at most %.1e of themselves", p.steps, gap), nil
}

func largestGap(got, want []float64) (gap float64) {
	for i := range want {
		gap = max(gap, math.Abs(got[i]/want[i]-1))
	}
	return gap
}

// profile leaves the time of each op in the transcript.
func (v *validation) profile(ctx context.Context, m model) (string, error) {
	const steps = 6 // of which the first three are not timed
	_, err := v.trainOnce(ctx, m, pace{steps: steps, interval: 1}, v.device, "--format", "text", "--profile", filepath.Join(v.scratch, "trace.json"))
	return "it is in the report", err
}
