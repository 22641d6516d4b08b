package cli

import (
	"errors"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lingo/lingo/runtime"
)

func newInit() *cobra.Command {
	var (
		from, label, target string
		opts                runtime.TableOptions
	)
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter experiment",
		Long: `Write experiment.star in DIR, or in the working directory: a small image
classifier on data that is built into lingo, or with --from and --label a model
of your own table, with a fifth of its rows held out. With --from and --target
it is a translator of one file's lines into another's. It never overwrites a file.`,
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
			switch {
			case cmd.Flags().Changed("target"):
				path, err = initTranslator(cmd, dir, from, target, opts.Encoding)
			case cmd.Flags().Changed("from") != cmd.Flags().Changed("label"):
				err = usageError{errors.New("--from goes with --label, for a table, or with --target, for a translator")}
			case cmd.Flags().Changed("from"):
				path, notes, err = runtime.InitFromTableWith(dir, from, label, opts)
			case opts.Columns != nil || opts.Encoding+opts.Decimal != "":
				err = usageError{errors.New("--columns, --encoding and --decimal say how to read the file of --from; give that too")}
			default:
				path, err = runtime.Init(dir)
			}
			if err != nil {
				return err
			}
			for _, note := range notes {
				fmt.Fprintln(cmd.ErrOrStderr(), "note:", note)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; train it with\n\n  lingo train %s\n", path, shellescape.Quote(path))
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "a CSV, TSV, Parquet or JSON `FILE` to learn from")
	cmd.Flags().StringVar(&label, "label", "", "the `COLUMN` of that file to predict")
	cmd.Flags().StringSliceVar(&opts.Columns, "columns", nil, "the `NAMES` of its columns, separated by commas, if it has no header")
	cmd.Flags().StringVar(&opts.Encoding, "encoding", "", "the `NAME` of its encoding, such as windows-1251, if that is not UTF-8")
	cmd.Flags().StringVar(&opts.Decimal, "decimal", "", "its decimal `MARK`, a point or a comma, if its numbers could be read either way")
	cmd.Flags().StringVar(&target, "target", "", "a text `FILE` with the translation of each line of --from")
	return cmd
}

func initTranslator(cmd *cobra.Command, dir, source, target, encoding string) (path string, err error) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && !slices.Contains([]string{"from", "target", "encoding"}, f.Name) {
			err = usageError{fmt.Errorf("--%s does not go with --target", f.Name)}
		}
	})
	if source == "" {
		err = usageError{errors.New("--target needs --from, the file of the lines to translate")}
	}
	if err != nil {
		return "", err
	}
	return runtime.InitTranslator(dir, source, target, encoding)
}
