package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/runtime"
)

func newProbe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "probe EXP",
		Short: "Measure the curvature of the loss at a checkpoint",
		Long: `Report the largest eigenvalues and the trace of the Hessian of the loss, at the
newest checkpoint of a run and over a fixed set of batches.

It writes nothing to the run folder, so it works while the run is training.`,
		Example: `  lingo probe runs/NAME-HASH
  lingo probe experiment.star --split test --batches 16 --top 10 --iterations 80`,
	}
	var (
		opts   runtime.ProbeOptions
		format string
	)
	exp := takeExperiment(cmd)
	addRunFlags(cmd, &opts.RunOptions)
	cmd.Flags().StringVar(&opts.Split, "split", "", "draw the batches from the split `S` (default train)")
	complete(cmd, "split", exp.completeSplit)
	cmd.Flags().StringVar(&opts.Task, "task", "", "probe the task `NAME` of a MultiTask")
	cmd.Flags().IntVar(&opts.Batches, "batches", 4, "take the loss over `N` batches")
	cmd.Flags().IntVar(&opts.Top, "top", 3, "report the `K` largest eigenvalues")
	cmd.Flags().IntVar(&opts.Iterations, "iterations", 40, "give Lanczos at most `N` products")
	cmd.Flags().IntVar(&opts.TraceSamples, "trace-samples", 20, "estimate the trace from `N` products; 0 leaves it out")
	cmd.Flags().Uint32Var(&opts.Seed, "seed", 0, "seed the batches and the vectors with `N` (default 0)")
	for _, name := range []string{"task", "batches", "top", "iterations", "trace-samples", "seed"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
	addBestFlag(cmd, &opts.Best)
	addChoice(cmd, &format, "format", "how to print the results", formatText, formatJSON)

	cmd.RunE = exp.running(&opts.RunOptions, func(ctx context.Context, e *runtime.Experiment) error {
		c, err := e.Probe(ctx, opts)
		if err != nil {
			return err
		}
		if format == formatJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(c)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), curvatureText(c))
		return err
	})
	return cmd
}

func curvatureText(c *runtime.Curvature) string {
	var b strings.Builder
	fmt.Fprintf(&b, "step %d, %s: loss %.4g over %s samples, %s parameters\n\n", c.Step,
		runtime.Record{Task: c.Task, Split: c.Split}.Source(), c.Loss, units.Count(int64(c.Samples)), units.Count(int64(c.Parameters)))
	for i, e := range c.Eigenvalues {
		fmt.Fprintf(&b, "eigenvalue %-3d %10.5g  residual %.2g", i+1, e.Value, e.Residual)
		if !e.Converged {
			b.WriteString("  (not converged; raise --iterations)")
		}
		b.WriteByte('\n')
	}
	if t := c.Trace; t != nil {
		fmt.Fprintf(&b, "%-14s %10.5g  standard error %.2g, from %d samples\n", "trace", t.Value, t.StandardError, t.Samples)
	}
	return b.String()
}
