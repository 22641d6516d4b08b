package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"text/tabwriter"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime"
)

// benchRuns times lingo runs on some runs, and on ten times as many.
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
	return table.Flush()
}
