package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/runs"
	"github.com/lingo/lingo/runtime"
)

func newEval() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval EXP...",
		Short: "Evaluate the newest checkpoint of a run",
		Long: `Evaluate the newest checkpoint of a run.

It works while the run is training, and writes nothing to the run folder but the
texts that it decodes, as decoded/SPLIT-STEP-eval.txt. Given several runs, or a
folder of runs, it evaluates each in turn, and names it in each result.`,
		Example: `  lingo eval experiment.star
  lingo eval experiment.star --split train --set eval.samples_per_summary=1000
  lingo eval experiment.star --watch --format json
  lingo eval runs --best --split test`,
	}
	var (
		opts   runtime.EvalOptions
		format string
	)
	exp := takeExperiment(cmd)
	addRunFlags(cmd, &opts.RunOptions)
	addFrozenFlag(cmd, &opts.RunOptions)
	cmd.Flags().StringVar(&opts.Split, "split", "", "evaluate only the split `S`, or TASK/S of a MultiTask (default all but train)")
	complete(cmd, "split", exp.completeSplit)
	cmd.Flags().BoolVar(&opts.Watch, "watch", false, "evaluate each new checkpoint, until the run has finished")
	addBestFlag(cmd, &opts.Best)
	addChoice(cmd, &format, "format", "how to print the results", formatText, formatJSON)

	cmd.Args = func(cmd *cobra.Command, args []string) error {
		for _, arg := range args[min(1, len(args)):] {
			if _, err := os.Stat(arg); err != nil && strings.Contains(arg, "=") {
				return oneExperiment(cmd, []string{args[0], arg})
			}
		}
		if n := len(runs.Expand(args)); n > 1 && (opts.Watch || opts.Logdir != "") {
			return fmt.Errorf("--watch and --logdir are for one EXP, and got %d", n)
		}
		return oneExperiment(cmd, args[:min(1, len(args))])
	}
	one := exp.running(&opts.RunOptions, func(ctx context.Context, e *runtime.Experiment) error {
		return e.Evaluate(ctx, opts, func(r runtime.Record) error {
			return printResult(cmd.OutOrStdout(), format, r)
		})
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args = runs.Expand(args); len(args) == 1 {
			return one(cmd, args)
		}
		return evalEach(cmd, exp, args, opts, format)
	}
	return cmd
}

// evalEach evaluates several experiments. One that fails does not stop the next.
func evalEach(cmd *cobra.Command, exp *experimentFlags, paths []string, opts runtime.EvalOptions, format string) error {
	// All are opened before any result is printed, since the GPU build may take over and start again.
	experiments, errs := make([]*runtime.Experiment, len(paths)), make([]error, len(paths))
	for i, path := range paths {
		experiments[i], errs[i] = exp.openToRun(cmd, path, &opts.RunOptions)
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	opts.Log = cmd.ErrOrStderr()
	failed := 0
	for i, path := range paths {
		err := errs[i]
		if err == nil {
			err = experiments[i].Evaluate(ctx, opts, func(r runtime.Record) error {
				return printResultOf(cmd.OutOrStdout(), format, path, r)
			})
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failed++
			fmt.Fprintf(opts.Log, "warning: %s: %v\n", path, err)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d evaluations failed", failed, len(paths))
	}
	return nil
}
