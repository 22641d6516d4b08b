// Package cli is lingo's command line. A program with classes of its own
// imports their packages and has the same main function as lingo:
//
//	func main() { os.Exit(cli.Run(cli.New())) }
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// Exit statuses.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// reported is the exit status of a command that has said all there is to say.
type reported int

func (r reported) Error() string { return fmt.Sprint("exit status ", int(r)) }

// A usageError is a [runtime.UsageError] that the command line finds itself.
type usageError struct{ error }

// New returns the root command, with all the others beneath it.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:   "lingo",
		Short: "Train neural networks from experiments written in Starlark",
		Long: `Train neural networks from experiments written in Starlark.

EXP, in any command, is a .star file or a run folder. To begin:

  lingo init
  lingo train experiment.star`,
		Version:       runtime.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("lingo {{.Version}}\n")
	root.AddCommand(newTrain(), newSweep(), newEval(), newEvaler(), newGenerate(), newPredict(), newTokenize(), newExport(), newInspect(), newProbe(), newRuns(), newReport(), newShow(), newDiff(), newDescribe(), newExplain(), newCheck(), newFmt(), newDocs(), newLSP(), newInit(), newData(), newDevices())
	return root
}

// Run executes root, reports any error, and returns the exit status.
func Run(root *cobra.Command) (status int) {
	stderr := root.ErrOrStderr()
	defer func() {
		if fault := recover(); fault != nil {
			status = exitFailed
			fmt.Fprintf(stderr, "lingo: internal error: %v\nThis is a bug in lingo %s; please report it. LINGO_DEBUG=1 shows where it happened.\n", fault, runtime.Version())
			if os.Getenv("LINGO_DEBUG") != "" {
				fmt.Fprintf(stderr, "\n%s", debug.Stack())
			}
		}
	}()

	tightenBuiltins(root)
	parsed := false // until then, any error is cobra's, about the command line
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	cmd, err := root.ExecuteC()
	switch {
	case err == nil:
		return 0
	case !parsed:
		fmt.Fprintf(stderr, "lingo: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		return exitUsage
	}
	return report(stderr, err)
}

// report prints a command's error, and returns the exit status for it.
func report(stderr io.Writer, err error) int {
	if errors.Is(err, runtime.ErrPaused) {
		fmt.Fprintln(stderr, err)
		return exitInterrupted
	}
	if errors.Is(err, context.Canceled) {
		fmt.Fprintln(stderr, interruption(err))
		return exitInterrupted
	}
	if status, ok := errors.AsType[reported](err); ok {
		return int(status)
	}
	if _, ok := errors.AsType[*params.Error](err); ok {
		fmt.Fprintln(stderr, err) // it begins with its place, as editors expect
		return exitUsage
	}
	fmt.Fprintf(stderr, "lingo: %v\n", err)
	if _, ok := errors.AsType[*runtime.UsageError](err); ok || errors.As(err, new(usageError)) {
		return exitUsage
	}
	return exitFailed
}

// tightenBuiltins makes cobra's own commands refuse an argument that they do
// not know. Left alone, they print some help and succeed.
func tightenBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = helpTopic
		case "completion": // cobra checks the arguments only of a command that runs
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

func helpTopic(help *cobra.Command, args []string) error {
	_, rest, err := help.Root().Find(args)
	if err == nil && len(rest) > 0 {
		return fmt.Errorf("unknown help topic %q", strings.Join(args, " "))
	}
	return err
}
