package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/runs"
	"github.com/lingo/lingo/runtime"
)

func newRuns() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runs [DIR...]",
		Short: "List runs with their state, the params that differ, and their results",
		Long: `List runs with their state, the params in which they differ, and their results.

Each DIR is a run folder, or a folder of those; the default is runs. A NAME is
state, step, run, a result such as valid/accuracy, or a param's path or its end.
It reads no data and no weights, and works while runs are training.`,
		Example: `  lingo runs --where state=finished --sort -valid/accuracy
  lingo runs --where 'learning_rate<0.01' --format csv
  lingo runs --best --group --metric test/accuracy --format latex`,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	var (
		query  runs.Query
		best   bool
		format string
	)
	flags := cmd.Flags()
	flags.StringArrayVar(&query.Where, "where", nil, "list only runs with `NAME=VALUE`, or with !=, <, <=, > or >= (repeatable)")
	flags.StringArrayVar(&query.Sort, "sort", nil, "sort by `NAME`, or from the greatest down by -NAME (repeatable)")
	flags.StringArrayVar(&query.Metrics, "metric", nil, "show only the result `NAME`, such as accuracy or test/accuracy (repeatable)")
	flags.BoolVar(&query.Group, "group", false, "join runs that differ only in random_seed, as mean ± standard deviation")
	addBestFlag(cmd, &best)
	addChoice(cmd, &format, "format", "how to print the table", runs.Text, runs.JSON, runs.CSV, runs.Markdown, runs.LaTeX)
	for _, name := range []string{"where", "sort", "metric"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			args = []string{"runs"}
		}
		warn := func(message string) { fmt.Fprintln(cmd.ErrOrStderr(), "warning:", message) }
		found, err := runs.Read(runtime.RunReader{}, args, best, warn)
		if err != nil {
			return usageError{err}
		}
		table, err := runs.NewTable(found, query, warn)
		if err != nil {
			return usageError{err}
		}
		table.WarnOfLastResults(warn)
		return table.Write(cmd.OutOrStdout(), format)
	}
	return cmd
}
