package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	goruntime "runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/nvidia"
	"github.com/lingo/lingo/internal/sweep"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// maxDefaultJobs spares the memory of a machine with many cores.
const maxDefaultJobs = 4

func newSweep() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep EXP",
		Short: "Train an experiment with many values, and rank the results",
		Long: `Train an experiment with many values, and rank the results.

Give --arg or --set several values with commas between them, and every
combination is a trial. With --trials, that many are drawn at random, and a
value may be uniform(LOW,HIGH), loguniform(LOW,HIGH) or randint(LOW,HIGH).
If no flag has several values, each of the file's variants is a trial.

All trials are checked before the first starts. Ctrl-C saves those that are
running, and the same command resumes.`,
		Example: `  lingo sweep experiment.star --set train.learner.learning_rate=1e-3,1e-2 --set random_seed=1,2
  lingo sweep experiment.star --set 'train.learner.learning_rate=loguniform(1e-4,1e-1)' --trials 20`,
	}
	var (
		opts   sweep.Options
		run    runtime.RunOptions
		jobs   int
		dryRun bool
		format string
	)
	exp, flags := takeExperiment(cmd), cmd.Flags()
	addRunFlags(cmd, &run)
	flags.Lookup("arg").Usage = "try each of `name=value,...` in the experiment function (repeatable)"
	flags.Lookup("set").Usage = "try each of `path=value,...` in the result (repeatable)"
	flags.Lookup("logdir").Usage = "keep the trials' run folders in `DIR` (default runs)"
	flags.Lookup("threads").Usage = "use `N` CPU threads in each trial (default its share of the cores)"
	flags.IntVar(&opts.Trials, "trials", 0, "draw `N` trials at random (default the whole grid)")
	flags.Uint64Var(&opts.Seed, "seed", 0, "draw the trials with the seed `N`")
	flags.IntVar(&jobs, "jobs", 0, "train `N` trials at a time (default one for each core, up to 4; 1 on a GPU)")
	flags.StringVar(&opts.Metric, "metric", "loss", "rank by the metric `NAME`")
	flags.StringVar(&opts.Split, "split", "", "rank by the split `NAME` (default the one for validation, or else the first)")
	flags.IntVar(&opts.Halving.After, "halve-after", 0, "drop the losing trials at step `N`, and again at its multiples by --halve-by")
	flags.IntVar(&opts.Halving.By, "halve-by", 2, "keep one trial in `K` each time, and train those K times as far")
	flags.BoolVar(&dryRun, "dry-run", false, "check and list the trials, and train none")
	addChoice(cmd, &opts.Goal, "goal", "whether less or more of the metric is better", sweep.GoalAuto, sweep.GoalMin, sweep.GoalMax)
	addChoice(cmd, &format, "format", "how to print the ranking", formatText, formatJSON)
	for _, name := range []string{"trials", "seed", "jobs", "metric", "split", "halve-after", "halve-by"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		outliveReaders()
		switch {
		case jobs < 0 || run.Threads < 0:
			return usageError{errors.New("--jobs and --threads cannot be negative")}
		case flags.Changed("halve-after") && opts.Halving.After < 1:
			return usageError{fmt.Errorf("--halve-after: got %d, want at least 1", opts.Halving.After)}
		case opts.Halving.By < 2:
			return usageError{fmt.Errorf("--halve-by: got %d, want at least 2", opts.Halving.By)}
		case flags.Changed("halve-by") && opts.Halving.After == 0:
			return usageError{errors.New("--halve-by has no effect without --halve-after")}
		case flags.Changed("seed") && opts.Trials == 0:
			return usageError{errors.New("--seed has no effect without --trials; for the seed of training, use --set random_seed=N")}
		}
		opts.Experiment, opts.Args, opts.Sets, opts.Root, opts.Log = args[0], exp.args, exp.sets, run.Logdir, cmd.ErrOrStderr()
		opts.Variant = exp.variant
		s, err := sweep.Plan(opts)
		if err != nil {
			if _, located := errors.AsType[*params.Error](err); located {
				return err
			}
			return usageError{err}
		}
		if !dryRun {
			err = runSweep(cmd, s, run, jobs)
		}
		if format == formatJSON {
			return errors.Join(err, s.WriteJSON(cmd.OutOrStdout()))
		}
		return errors.Join(err, s.WriteTable(cmd.OutOrStdout()))
	}
	return cmd
}

// runSweep shares out the cores, and trains with the train command that stands beside cmd.
func runSweep(cmd *cobra.Command, s *sweep.Sweep, run runtime.RunOptions, jobs int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cores := goruntime.GOMAXPROCS(0)
	if run.Device == runtime.DeviceCUDA || run.Device == runtime.DeviceAuto && nvidia.Present() {
		jobs = cmp.Or(jobs, 1)
	}
	jobs = min(s.Len(), cmp.Or(jobs, min(maxDefaultJobs, max(1, cores/max(1, run.Threads)))))
	threads := cmp.Or(run.Threads, max(1, cores/jobs))
	train := append([]string{self}, strings.Fields(cmd.Parent().CommandPath())[1:]...)
	train = append(train, "train", "--device", run.Device, "--threads", strconv.Itoa(threads))

	ctx, stop := interruptible(cmd.Context())
	defer stop()
	fmt.Fprintf(cmd.ErrOrStderr(), "%s, %d at a time, with %s each\n", counted(s.Len(), "trial", "trials"), jobs, counted(threads, "thread", "threads"))
	return s.Run(ctx, train, jobs)
}
