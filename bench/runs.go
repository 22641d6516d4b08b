package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"text/tabwriter"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime"
)

// benchRuns times lingo runs on some runs, and on ten times as many. It then measures reports.
func benchRuns(ctx context.Context, args []string) (err error) {
	const factor, seeds = 10, 5
	flags := flag.NewFlagSet("bench runs", flag.ExitOnError)
	few := flags.Int("runs", 100, "the smaller number of runs")
	rounds, err := parseRounds(flags, args, 5)
	if err != nil {
		return err
	}
	if *few < 1 {
		return errors.New("--runs must be positive")
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	if err := tinyrun.Write(w.scratch); err != nil {
		return err
	}
	for i := range factor * *few {
		sets := []string{fmt.Sprint("random_seed=", i%seeds), fmt.Sprintf("train.learning_rate=%de-5", 1+i/seeds), "train.save_interval_steps=0"}
		e, err := runtime.Open(filepath.Join(w.scratch, "tiny.star"), runtime.Options{Sets: sets})
		if err != nil {
			return err
		}
		dir := filepath.Join(w.scratch, "more", strconv.Itoa(i))
		if i < *few {
			dir = filepath.Join(w.scratch, "few", strconv.Itoa(i))
		}
		if _, err := e.Train(ctx, runtime.TrainOptions{RunOptions: runtime.RunOptions{Logdir: dir, Device: runtime.DeviceCPU, Threads: 1}}); err != nil {
			return err
		}
	}
	fmt.Printf("%s\nmedians of --rounds %d\n\n", machine(), rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "flag\truns\t%s\tratio\n", probeColumns)
	for _, option := range []string{"--sort=loss", "--group"} {
		small := &probe{command: []string{w.lingo, "runs", option, "few"}, dir: w.scratch, want: "finished"}
		large := &probe{command: []string{w.lingo, "runs", option, "few", "more"}, dir: w.scratch, want: "finished"}
		if err := measure(ctx, rounds, small, large); err != nil {
			return err
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t\n", option, *few, small.cells())
		fmt.Fprintf(table, "%s\t%d\t%s\t%.1f\n", option, factor**few, large.cells(), median(large.ms)/median(small.ms))
	}
	fmt.Fprintln(table, "\nThe target is a ratio of 11 or less.")
	if err := table.Flush(); err != nil {
		return err
	}
	return benchReportSize(ctx, w, filepath.Join(w.scratch, "few", "0"))
}

// benchReportSize gives a run ever longer logs of made-up losses, each with one spike, and measures its report.
func benchReportSize(ctx context.Context, w *workspace, run string) error {
	const spike, maxPoints = 987.0, 600
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nlogged steps\tbytes of the report\thas the spike")
	for _, steps := range []int{100, maxPoints, 1_000, 10_000, 100_000} {
		var log bytes.Buffer
		for step := 1; step <= steps; step++ {
			r := runtime.Record{Step: step, Mode: runtime.ModeTrain, Split: "train", Loss: 2 + math.Sin(float64(step))}
			if step == steps/3 {
				r.Loss = spike
			}
			if err := json.NewEncoder(&log).Encode(r); err != nil {
				return err
			}
		}
		if err := os.WriteFile(filepath.Join(run, "metrics.jsonl"), log.Bytes(), 0o666); err != nil {
			return err
		}
		path := filepath.Join(w.scratch, "report.html")
		if _, err := output(exec.CommandContext(ctx, w.lingo, "report", run, "--output", path)); err != nil {
			return err
		}
		page, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%d\t%d\t%t\n", steps, len(page), bytes.Contains(page, fmt.Appendf(nil, "[%d,%g", steps/3, spike)))
	}
	fmt.Fprintf(table, "\nPast %d steps a curve gains no points, and its numbers only gain digits.\n", maxPoints)
	return table.Flush()
}
