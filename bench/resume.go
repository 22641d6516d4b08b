package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"text/tabwriter"
)

// benchResume measures the memory of starting, resuming and evaluating a model of 50 M parameters.
func benchResume(ctx context.Context, args []string) (err error) {
	b := trainBench{device: cpu, models: []model{deepModel}}
	flags := flag.NewFlagSet("bench resume", flag.ExitOnError)
	flags.StringVar(&b.prebuilt, "lingo", "", "the lingo `program` to measure, in place of a fresh build")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if err := b.open(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	m := b.models[0]
	m.args = []string{"depth=49"}
	planned, err := outputAs[struct {
		Parameters int     `json:"parameters"`
		PeakBytes  float64 `json:"peak_bytes"`
	}](b.experimentCommand(ctx, "describe", m))
	if err != nil {
		return err
	}
	logdir, err := os.MkdirTemp(b.scratch, m.name)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\n%d parameters\n\n\tpeak MB\nplanned by describe\t%.0f\n", machine(), planned.Parameters, planned.PeakBytes/1e6)
	for _, stage := range []struct {
		name, verb string
		steps      int
		flags      []string
	}{{"start", "train", 2, nil}, {"resume", "train", 4, nil}, {"evaluate", "eval", 4, []string{"--split", "train"}}} {
		limited := m.with("train.max_epochs=None", fmt.Sprint("train.max_steps=", stage.steps), "eval.samples_per_summary=1")
		cmd := b.experimentCommand(ctx, stage.verb, limited, append(stage.flags, "--logdir", logdir, "--device", cpu)...)
		if _, err := output(cmd); err != nil {
			return err
		}
		fmt.Fprintf(table, "%s\t%.0f\n", stage.name, peakMemory(cmd.ProcessState)/1e6)
	}
	fmt.Fprintf(table, "\nThe target for a resume is 1.1 times the plan plus 50 MB, which is %.0f MB.\n", 1.1*planned.PeakBytes/1e6+50)
	return table.Flush()
}
