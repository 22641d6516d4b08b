package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// variant is an experiment whose model no other has, so that no result can be reused.
const variant = `load("../base.star", base = "experiment")

experiment = base.copy(name = "variant_%d")
experiment.layers[-1].units = %d
`

// benchDiff times lingo diff --base over repositories of variations on LeNet-5.
func benchDiff(ctx context.Context, args []string) (err error) {
	rounds, err := parseRounds(flag.NewFlagSet("bench diff", flag.ExitOnError), args, 5)
	if err != nil {
		return err
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	base, err := os.ReadFile(filepath.Join(w.root, "experiments", "lenet5.star"))
	if err != nil {
		return err
	}
	edited := strings.Replace(string(base), "kernel = 5", "kernel = 3", 1)

	fmt.Printf("%s\nMedian of %d rounds\n\n| Experiments | Nothing changed | The base changed |\n|---:|---:|---:|\n", machine(), rounds)
	for _, n := range []int{100, 1000} {
		dir := filepath.Join(w.scratch, fmt.Sprint(n))
		if err := commitVariants(ctx, dir, base, n); err != nil {
			return err
		}
		clean, err := w.timeDiff(ctx, dir, rounds, 0)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "base.star"), []byte(edited), 0o666); err != nil {
			return err
		}
		changed, err := w.timeDiff(ctx, dir, rounds, n)
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %.3f s | %.3f s |\n", n, clean, changed)
	}
	return nil
}

func commitVariants(ctx context.Context, dir string, base []byte, n int) error {
	if err := os.MkdirAll(filepath.Join(dir, "variants"), 0o777); err != nil {
		return err
	}
	err := os.WriteFile(filepath.Join(dir, "base.star"), base, 0o666)
	for i := 0; i < n && err == nil; i++ {
		err = os.WriteFile(filepath.Join(dir, "variants", fmt.Sprintf("%d.star", i)), fmt.Appendf(nil, variant, i, 100+i), 0o666)
	}
	if err != nil {
		return err
	}
	const settings = "-c user.name=bench -c user.email=bench@example.com -c commit.gpgsign=false "
	for _, command := range []string{"init", "add .", "commit --no-verify -m variants"} {
		git := exec.CommandContext(ctx, "git", strings.Fields(settings+command)...)
		git.Dir = dir
		if _, err := output(git); err != nil {
			return err
		}
	}
	return nil
}

// timeDiff returns the median in seconds. Each report must have that many experiments changed.
func (w *workspace) timeDiff(ctx context.Context, dir string, rounds, changed int) (float64, error) {
	var seconds []float64
	for range rounds {
		cmd := exec.CommandContext(ctx, w.lingo, "diff", "--base", "HEAD", "--format", "json", "variants")
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		start := time.Now()
		out, err := cmd.Output()
		seconds = append(seconds, time.Since(start).Seconds())
		if err != nil && cmd.ProcessState.ExitCode() != 1 {
			return 0, fmt.Errorf("%s: %w", cmd, err)
		}
		var report struct{ Experiments []struct{} }
		if err := json.Unmarshal(out, &report); err != nil {
			return 0, err
		}
		if got := len(report.Experiments); got != changed {
			return 0, fmt.Errorf("%s: got %d changed experiments, want %d", cmd, got, changed)
		}
	}
	return median(seconds), nil
}
