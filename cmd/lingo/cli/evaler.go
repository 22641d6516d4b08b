package cli

import (
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/runtime"
)

const evalerName = "evaler"

func newEvaler() *cobra.Command {
	cmd := &cobra.Command{
		Use:    evalerName,
		Short:  "Be the evaler job of the train command that starts this one",
		Hidden: true,
		Args:   cobra.NoArgs,
	}
	var opts runtime.RunOptions
	addRunFlags(cmd, &opts)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// These reach the trainer too, which decides when both stop.
		signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		if opts.Device == runtime.DeviceCUDA && !runtime.GPUBuild {
			opts.NoGPU = handOverToGPU(cmd)
		}
		return runtime.ServeEvaler(cmd.Context(), opts, cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return cmd
}

// evalerCommand returns how this program starts the evaler that stands beside
// train among its commands, or nil if it cannot.
func evalerCommand(train *cobra.Command) []string {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	beside, _, err := train.Parent().Find([]string{evalerName})
	if err != nil || beside.Name() != evalerName {
		return nil
	}
	return append([]string{self}, strings.Fields(beside.CommandPath())[1:]...)
}
