package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
)

// A tableSize is that of a table of numbers with six decimals, and a label.
type tableSize struct{ rows, columns, classes int }

// benchTables shows what ten times the rows, columns or classes cost init, train and predict.
func benchTables(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("bench tables", flag.ExitOnError)
	percent := flags.Int("size", 100, "the size of the tables, in percent")
	rounds, err := parseRounds(flags, args, 3)
	if err != nil {
		return err
	}
	w, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()

	fmt.Printf("%s\nmedians of --rounds %d; train is one epoch\n\n", machine(), rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ten times the\tfrom\tcommand\tms\tthen ms\tgrowth\tCPU growth\tpeak MB\tthen MB\tgrowth")
	of := func(n int) int { return max(n**percent/100, 2) }
	for _, series := range []struct {
		name  string
		sizes [2]tableSize
	}{
		{"rows", [2]tableSize{{of(50_000), 10, 2}, {10 * of(50_000), 10, 2}}},
		{"columns", [2]tableSize{{200, of(1000), 2}, {200, 10 * of(1000), 2}}},
		{"classes", [2]tableSize{{20 * of(500), 10, of(500)}, {20 * of(500), 10, 10 * of(500)}}},
	} {
		var probes [2][3]*probe
		for i, size := range series.sizes {
			if probes[i], err = w.measureTable(ctx, rounds, size); err != nil {
				return err
			}
		}
		for command, small := range probes[0] {
			large, from := probes[1][command], series.sizes[0]
			peak, largePeak := slices.Max(small.peakBytes)/1e6, slices.Max(large.peakBytes)/1e6
			fmt.Fprintf(table, "%s\t%dx%d, %d classes\t%s\t%.0f\t%.0f\t%.1f\t%.1f\t%.0f\t%.0f\t%.1f\n", series.name, from.rows, from.columns, from.classes, small.command[1],
				median(small.ms), median(large.ms), median(large.ms)/median(small.ms), median(large.cpuMs)/median(small.cpuMs), peak, largePeak, largePeak/peak)
		}
	}
	fmt.Fprintln(table, "\nThe targets are a growth of at most 12 in time, and of at most 2 in predict's memory.")
	return table.Flush()
}

// measureTable returns the measured probes of init, train and predict.
func (w *workspace) measureTable(ctx context.Context, rounds int, size tableSize) (probes [3]*probe, err error) {
	dir := filepath.Join(w.scratch, "table")
	file, config, run := filepath.Join(w.scratch, "table.csv"), filepath.Join(dir, "experiment.star"), filepath.Join(dir, "run")
	var header strings.Builder
	for column := range size.columns {
		fmt.Fprintf(&header, "x%d,", column)
	}
	random := rand.New(rand.NewPCG(1, 2))
	err = writeLines(file, header.String()+"y\n", size.rows, func(row int) string {
		var line []byte
		for range size.columns {
			line = fmt.Appendf(line, "%.6f,", random.NormFloat64())
		}
		return fmt.Sprintf("%sclass%d\n", line, row%size.classes)
	})
	if err != nil {
		return probes, err
	}
	probes = [3]*probe{
		{command: []string{w.lingo, "init", dir, "--from", file, "--label", "y"}, want: "wrote", before: func() error { return os.RemoveAll(dir) }},
		{command: []string{w.lingo, "train", config, "--logdir", run, "--device", cpu, "--set", "train.max_epochs=1"}, want: "accuracy"},
		{command: []string{w.lingo, "predict", run, file, "--device", cpu, "--output", filepath.Join(dir, "predictions.csv")}},
	}
	return probes, measure(ctx, rounds, probes[:]...)
}
