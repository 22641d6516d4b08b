package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/runtime"
)

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter experiment",
		Long: `Write experiment.star in DIR, or in the working directory: a small image
classifier on data that is built into lingo. It never overwrites a file.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			path, err := runtime.Init(dir)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; train it with\n\n  lingo train %[1]s\n", path)
			return nil
		},
	}
}
