package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/lingo/lingo/internal/nvidia"
)

const (
	// lossTolerance allows for sums in another order, which training then grows.
	lossTolerance = 1e-3
	comparedSteps = 10
	// validationBudget leaves torch.compile what the other stages do not use.
	validationBudget = 7 * time.Minute
)

// benchValidate checks a GPU against the CPU, and then times it beside PyTorch.
// It needs neither the repository nor any data.
func benchValidate(ctx context.Context, args []string) (err error) {
	b := trainBench{device: cuda, synthetic: true, budget: validationBudget, rounds: 1, pace: pace{warmup: 200, steps: 1000, interval: 100}}
	flags := flag.NewFlagSet("bench validate", flag.ExitOnError)
	quick := flags.Bool("quick", false, "take one step where there would be many, only to try the kit")
	if err := b.parseFlags(flags, args, referenceModels); err != nil {
		return err
	}
	compared := comparedSteps
	if *quick {
		compared, b.warmup, b.steps, b.interval = 1, 0, 1, 1
	}
	if err := b.open(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()

	if said, err := b.lingoCommand(ctx, "--version").CombinedOutput(); err != nil {
		return fmt.Errorf("%s cannot start: %s\n%s", b.lingo, cmp.Or(nvidia.Diagnose(string(said)), err.Error()), said)
	}
	fmt.Println("== Devices")
	if err := b.showLingo(ctx, "devices"); err != nil {
		return err
	}
	// A later stage runs though an earlier one fails, since time on a GPU may be hard to get.
	fmt.Println("\n== Every op, against the CPU")
	faults := b.showLingo(ctx, "devices", "--check", fmt.Sprint("--large=", !*quick))
	fmt.Printf("\n== Losses up to step %d, against the CPU, without TF32\n", compared)
	for _, m := range b.models {
		faults = errors.Join(faults, b.compareWithCPU(ctx, m, compared))
	}
	fmt.Println("\n== Step times")
	if faults = errors.Join(faults, b.timeAll(ctx)); faults != nil {
		return fmt.Errorf("validation failed:\n%w", faults)
	}
	fmt.Println("\nPASS: the GPU agrees with the CPU. The target for lingo's speed-ups is at least 1.")
	return nil
}

// showLingo runs a command of lingo's, and passes on what it prints.
func (b *trainBench) showLingo(ctx context.Context, args ...string) error {
	cmd := b.lingoCommand(ctx, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}

func (b *trainBench) compareWithCPU(ctx context.Context, m model, steps int) error {
	losses := func(device string) ([]float64, error) {
		short := *b
		short.device, short.tf32, short.warmup, short.steps, short.interval = device, false, 0, steps, 1
		r, _, err := short.runLingo(ctx, m)
		return r.losses, err
	}
	got, err := losses(cuda)
	if err != nil {
		return err
	}
	want, err := losses(cpu)
	if err != nil {
		return err
	}
	gap := largestGap(got, want)
	fmt.Printf("%s: the largest relative difference is %.1e\n", m.name, gap)
	if math.IsNaN(gap) || gap > lossTolerance {
		return fmt.Errorf("%s: the losses differ by more than %g:\nGPU %.6f\nCPU %.6f", m.name, lossTolerance, got, want)
	}
	return nil
}

func largestGap(got, want []float64) (gap float64) {
	for i := range want {
		gap = max(gap, math.Abs(got[i]/want[i]-1))
	}
	return gap
}
