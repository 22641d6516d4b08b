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
		model, target string
		opts          runtime.ModelOptions
	)
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter experiment",
		Long: `Write experiment.star in DIR, or in the working directory: a small image
classifier on data that is built into lingo, or with --from and --label a model
of your own table, with a fifth of its rows held out. With --from and --target
it is a translator of one file's lines into another's. It never overwrites a file.

With --model it tunes a published model instead. --from is then a table with a
--label, a folder with a folder of images for each class, a text, or a file with
the columns text; prompt and completion; instruction, input and output; messages;
or prompt, chosen and rejected.`,
		Example: `  lingo init --from flowers.csv --label species
  lingo init --model hf://distilbert/distilbert-base-uncased --from reviews.tsv --label stars
  lingo init --model hf://openai-community/gpt2 --from instructions.json --lora 8`,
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
			switch given := cmd.Flags().Changed; {
			case given("target"):
				path, err = initTranslator(cmd, dir, opts.From, target, opts.Encoding)
			case given("from") != given("label") && !given("model"):
				err = usageError{errors.New("--from goes with --label, for a table, or with --target, for a translator, or with --model")}
			case !given("from") && given("label"):
				err = usageError{errors.New("--label names a column of the file of --from; give that too")}
			case !given("from") && (opts.Columns != nil || opts.Encoding+opts.Decimal != ""):
				err = usageError{errors.New("--columns, --encoding and --decimal say how to read the file of --from; give that too")}
			case given("lora") && opts.LoRA == 0:
				err = usageError{errors.New("--lora: got 0, want a rank of at least 1; to train the whole model, leave it out")}
			case given("model"):
				opts.Log = cmd.ErrOrStderr()
				path, notes, err = runtime.InitFromModel(cmd.Context(), dir, model, opts)
			case given("lora"):
				err = usageError{errors.New("--lora adapts a published model; name one with --model")}
			case given("from"):
				path, notes, err = runtime.InitFromTableWith(dir, opts.From, opts.Label, opts.TableOptions)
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
	cmd.Flags().StringVar(&model, "model", "", "the published `MODEL` to tune: hf://ORG/NAME, or a folder")
	cmd.Flags().IntVar(&opts.LoRA, "lora", 0, "freeze that model, and train adapters of this `RANK`")
	cmd.Flags().StringVar(&opts.From, "from", "", "a CSV, TSV, Parquet or JSON `FILE` to learn from")
	cmd.Flags().StringVar(&opts.Label, "label", "", "the `COLUMN` of that file to predict")
	cmd.Flags().StringSliceVar(&opts.Columns, "columns", nil, "the `NAMES` of its columns, separated by commas, if it has no header")
	cmd.Flags().StringVar(&opts.Encoding, "encoding", "", "the `NAME` of its encoding, such as windows-1251, if that is not UTF-8")
	cmd.Flags().StringVar(&opts.Decimal, "decimal", "", "its decimal `MARK`, a point or a comma, if its numbers could be read either way")
	cmd.Flags().StringVar(&target, "target", "", "a text `FILE` with the translation of each line of --from")
	complete(cmd, "lora", cobra.NoFileCompletions)
	return cmd
}

func initTranslator(cmd *cobra.Command, dir, source, target, encoding string) (path string, err error) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && !slices.Contains([]string{"from", "target", "encoding"}, f.Name) {
			err = usageError{fmt.Errorf("--%s does not go with --target", f.Name)}
		}
	})
	if cmd.Flags().Changed("model") {
		err = usageError{errors.New("--model does not go with --target; give --from a CSV or JSON file with the columns prompt and completion")}
	}
	if source == "" {
		err = usageError{errors.New("--target needs --from, the file of the lines to translate")}
	}
	if err != nil {
		return "", err
	}
	return runtime.InitTranslator(dir, source, target, encoding)
}
