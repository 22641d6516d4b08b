package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/runtime"
)

func newEval() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval EXP",
		Short: "Evaluate the newest checkpoint of a run",
		Long: `Evaluate the newest checkpoint of a run.

It works while the run is training, and writes nothing to the run folder but the
texts that it decodes, as decoded/SPLIT-STEP-eval.txt.`,
		Example: `  lingo eval experiment.star
  lingo eval experiment.star --split train --set eval.samples_per_summary=1000
  lingo eval experiment.star --watch --format json`,
	}
	var (
		opts   runtime.EvalOptions
		format string
	)
	exp := takeExperiment(cmd)
	addRunFlags(cmd, &opts.RunOptions)
	cmd.Flags().StringVar(&opts.Split, "split", "", "evaluate only the split `S`, or TASK/S of a MultiTask (default all but train)")
	complete(cmd, "split", exp.completeSplit)
	cmd.Flags().BoolVar(&opts.Watch, "watch", false, "evaluate each new checkpoint, until the run has finished")
	addBestFlag(cmd, &opts.Best)
	addChoice(cmd, &format, "format", "how to print the results", formatText, formatJSON)

	cmd.RunE = exp.running(&opts.RunOptions, func(ctx context.Context, e *runtime.Experiment) error {
		return e.Evaluate(ctx, opts, func(r runtime.Record) error {
			return printResult(cmd.OutOrStdout(), format, r)
		})
	})
	return cmd
}
