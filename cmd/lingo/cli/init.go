package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/runtime"
)

func newInit() *cobra.Command {
	var from, label string
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter experiment",
		Long: `Write experiment.star in DIR, or in the working directory: a small image
classifier on data that is built into lingo, or with --from and --label a model
of your own table, with a fifth of its rows held out. It never overwrites a file.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			var (
				path  string
				notes []string
			)
			if cmd.Flags().Changed("from") {
				path, notes, err = runtime.InitFromTable(dir, from, label)
			} else {
				path, err = runtime.Init(dir)
			}
			if err != nil {
				return err
			}
			for _, note := range notes {
				fmt.Fprintln(cmd.ErrOrStderr(), "note:", note)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; train it with\n\n  lingo train %[1]s\n", path)
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "a CSV, TSV or Parquet `FILE` to learn from")
	cmd.Flags().StringVar(&label, "label", "", "the `COLUMN` of that file to predict")
	cmd.MarkFlagsRequiredTogether("from", "label")
	return cmd
}
