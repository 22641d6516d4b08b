package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/params"
)

func newShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show EXP",
		Short: "Print every resolved value of an experiment",
		Long: `Print every resolved value of an experiment, after checking its types, ranges
and shapes. It reads no data.`,
		Example: `  lingo show experiment.star | grep learner
  lingo show experiment.star --eval test
  lingo show experiment.star --arg filters=32 --format star > wide.star`,
	}
	var split, format string
	exp := takeExperiment(cmd)
	cmd.Flags().StringVar(&split, "eval", "", "show the values as evaluation derives them for `SPLIT`")
	complete(cmd, "eval", exp.completeSplit)
	addChoice(cmd, &format, "format", "how to print the values", formatText, formatJSON, formatStar)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		delayFirstCollection()
		e, err := exp.open(cmd, args[0])
		if err != nil {
			return err
		}
		if _, err := e.Check(); err != nil {
			return err
		}
		var uncounted []string
		if cmd.Flags().Changed("eval") {
			if e, uncounted, err = e.ForEval(split); err != nil {
				return err
			}
		}
		var out string
		switch format {
		case formatText:
			out = markUnknown(params.Text(e.Resolved()), uncounted)
		case formatJSON:
			out = params.JSON(e.Resolved())
		case formatStar:
			out = params.Star(e.Params)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), out)
		return err
	}
	return cmd
}

// markUnknown gives the paths the value ? in text, which is "path = value" lines.
func markUnknown(text string, paths []string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if i := slices.IndexFunc(paths, func(path string) bool { return strings.HasPrefix(line, path+" = ") }); i >= 0 {
			line = paths[i] + " = ?\n"
		}
		b.WriteString(line)
	}
	return b.String()
}
