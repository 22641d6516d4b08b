package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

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
