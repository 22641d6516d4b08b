package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/mpirun"
	"github.com/lingo/lingo/internal/sweep"
	"github.com/lingo/lingo/runtime"
)

func newTrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train EXP",
		Short: "Train an experiment, or resume it",
		Long: `Train an experiment, evaluating along the way and at the end.

Run again, it resumes from the newest checkpoint; a finished run prints its
results. Ctrl-C saves before it stops. With several cluster.worker.replicas,
it starts them through mpirun, unless it runs under mpirun or srun already.`,
		Example: `  lingo train experiment.star
  lingo train experiment.star --set train.learner.learning_rate=3e-4
  lingo train experiment.star --set train.max_epochs=10`,
	}
	var (
		opts    runtime.TrainOptions
		format  string
		trace   string
		profile *runtime.Profile
	)
	exp := takeExperiment(cmd)
	addRunFlags(cmd, &opts.RunOptions)
	cmd.Flags().BoolVar(&opts.Fresh, "fresh", false, "start anew in a numbered sibling of the run folder")
	cmd.Flags().StringVar(&trace, "profile", "", "print the time of each op, and write a trace for Perfetto to `FILE`")
	cmd.Flags().IntVar(&opts.PauseFrom, "pause-from", 0, "for a sweep: stop at the first evaluation from step `N` on")
	cmd.Flags().Lookup("pause-from").Hidden = true
	addChoice(cmd, &format, "format", "how to print the results", formatText, formatJSON)

	train := func(ctx context.Context, e *runtime.Experiment) error {
		ctx, stop := interruptible(ctx)
		defer stop()
		opts.EvalerCommand = evalerCommand(cmd)
		if opts.World != nil && opts.World.Rank() > 0 { // rank 0 speaks for all
			_, err := e.Train(ctx, opts)
			return err
		}
		progress := newProgress(cmd.ErrOrStderr())
		defer progress.close()
		opts.Log, opts.OnStatus, opts.OnRecord = progress, progress.update, progress.record
		results, err := e.Train(ctx, opts)
		progress.close()
		for _, r := range results {
			if err := printResult(cmd.OutOrStdout(), format, r); err != nil {
				return err
			}
		}
		if profile != nil {
			err = errors.Join(err, reportProfile(cmd, profile, trace, format))
		}
		return err
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		outliveReaders()
		if cmd.Flags().Changed("profile") {
			if err := checkTraceFile(trace); err != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "lingo: --profile:", err)
				return reported(exitUsage)
			}
			opts.OnProfile = func(p *runtime.Profile) { profile = p }
		}
		place, isRank := mpirun.Launched()
		pin, err := sweep.PinOfTrial(place.Own)
		if err != nil {
			return err
		} else if pin != nil {
			opts.Pin, exp.pinned = pin, pin.Sources
		}
		if isRank {
			return exp.beRank(cmd, args[0], place, &opts.RunOptions, train)
		}
		e, err := exp.openToRun(cmd, args[0], &opts.RunOptions)
		switch {
		case err != nil:
			return err
		case e.Distributed():
			return startRanks(cmd, e)
		}
		return train(cmd.Context(), e)
	}
	return cmd
}
