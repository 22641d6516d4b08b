package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/review"
	"github.com/lingo/lingo/runtime"
)

// Output formats.
const (
	formatText     = "text"
	formatJSON     = "json"
	formatStar     = "star"
	formatMarkdown = "markdown"
)

// experimentFlags are the flags of every command that takes an EXP.
type experimentFlags struct {
	args, sets []string
	variant    string
	bundles    bool              // EXP may be one
	pinned     map[string][]byte // in a sweep's trial, the .star files as the sweep read them
}

// takeExperiment gives cmd an EXP argument, and the flags that go with it.
func takeExperiment(cmd *cobra.Command) *experimentFlags {
	var f experimentFlags
	cmd.Args = oneExperiment
	cmd.ValidArgsFunction = completeExperiment
	cmd.Flags().StringArrayVar(&f.args, "arg", nil, "pass `name=value` to the experiment function (repeatable)")
	cmd.Flags().StringArrayVar(&f.sets, "set", nil, "change one value of the result, as `path=value` (repeatable)")
	cmd.Flags().StringVar(&f.variant, "variant", "", "call the experiment function with `ARGS`, as diff and check name a variant")
	complete(cmd, "variant", cobra.NoFileCompletions)
	complete(cmd, "arg", cobra.NoFileCompletions)
	complete(cmd, "set", f.completeSet)
	return &f
}

func oneExperiment(_ *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return errors.New("missing EXP: give a .star file or a run folder")
	case len(args) > 1 && strings.Contains(args[1], "="):
		return fmt.Errorf("unexpected argument %q; did you mean --set %[1]s?", args[1])
	case len(args) > 1:
		return fmt.Errorf("got %d arguments, want one EXP", len(args))
	}
	return nil
}

// options returns what the flags say. The log gets what a file prints, and its warnings.
func (f *experimentFlags) options(log io.Writer) runtime.Options {
	return runtime.Options{Args: f.args, Sets: f.sets, Variant: f.variant, Pinned: f.pinned, Log: log}
}

// survey is [experimentFlags.open] for a command that looks into the files too.
func (f *experimentFlags) survey(cmd *cobra.Command, path string) (s review.Side, err error) {
	opts := f.options(cmd.ErrOrStderr())
	opts.Survey, s.Defaults = &s.Survey, len(f.args) == 0 && f.variant == ""
	s.Experiment, err = runtime.Open(path, opts)
	return s, err
}

// open opens the experiment, and shows what its file prints and its warnings.
func (f *experimentFlags) open(cmd *cobra.Command, path string) (*runtime.Experiment, error) {
	open := runtime.Open
	if f.bundles {
		open = runtime.OpenTrained
	}
	return open(path, f.options(cmd.ErrOrStderr()))
}

// running returns a command's RunE, which opens EXP on its device and calls run until an interrupt.
func (f *experimentFlags) running(opts *runtime.RunOptions, run func(context.Context, *runtime.Experiment) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		e, err := f.openToRun(cmd, args[0], opts)
		if err != nil {
			return err
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		opts.Log = cmd.ErrOrStderr()
		return run(ctx, e)
	}
}

// addRunFlags adds the flags that say where a run is kept and where it computes.
func addRunFlags(cmd *cobra.Command, opts *runtime.RunOptions) {
	addLogdirFlag(cmd, &opts.Logdir)
	addChoice(cmd, &opts.Device, "device", "where to compute", runtime.DeviceAuto, runtime.DeviceCPU, runtime.DeviceCUDA)
	addThreadsFlag(cmd, &opts.Threads)
}

func addLogdirFlag(cmd *cobra.Command, logdir *string) {
	cmd.Flags().Func("logdir", "the run folder `DIR` (default runs/NAME-HASH)", func(dir string) error {
		if dir == "" { // most likely a shell variable that is not set
			return errors.New("want a folder; for the default, leave the flag out")
		}
		*logdir = dir
		return nil
	})
	complete(cmd, "logdir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
}

func addTaskFlag(cmd *cobra.Command, task *string) {
	cmd.Flags().StringVar(task, "task", "", "use the task `NAME` of a MultiTask")
	complete(cmd, "task", cobra.NoFileCompletions)
}

func addThreadsFlag(cmd *cobra.Command, threads *int) {
	cmd.Flags().IntVar(threads, "threads", 0, "use `N` CPU threads (default one for each core)")
	complete(cmd, "threads", cobra.NoFileCompletions)
}

func addBestFlag(cmd *cobra.Command, best *bool) {
	cmd.Flags().BoolVar(best, "best", false, "use the checkpoint that train.keep_best chose, not the newest")
}

// choice is a flag that takes one of a few words.
type choice struct {
	value *string
	words []string
}

// addChoice adds such a flag. The first word is its default.
func addChoice(cmd *cobra.Command, value *string, name, usage string, words ...string) {
	*value = words[0]
	cmd.Flags().Var(choice{value, words}, name, usage)
	complete(cmd, name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.words, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("want one of %s", strings.Join(c.words, ", "))
	}
	*c.value = word
	return nil
}

func addFrozenFlag(cmd *cobra.Command, opts *runtime.RunOptions) {
	cmd.Flags().StringVar(&opts.FrozenDtype, "frozen-dtype", "", "hold all matrices as `TYPE`: float32, bfloat16 or int8 (default as frozen_dtype says)")
	complete(cmd, "frozen-dtype", cobra.FixedCompletions([]string{"float32", "bfloat16", "int8"}, cobra.ShellCompDirectiveNoFileComp))
}
