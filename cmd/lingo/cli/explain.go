package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/codetree"
	"github.com/lingo/lingo/internal/review"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

func newExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain EXP PATH",
		Short: "Say what a value means, and where it came from",
		Long: `Print a param's documentation, type, default and value, and each line, flag or
rule that set it, in order. It reads no data.`,
		Example: `  lingo explain experiment.star train.learning_rate
  lingo explain experiment.star layers.conv2d_0.random_seed
  lingo explain experiment.star eval.samples_per_summary --eval test`,
	}
	var split, format string
	exp := takeExperiment(cmd)
	cmd.Flags().StringVar(&split, "eval", "", "explain the value as evaluation derives it for `SPLIT`")
	complete(cmd, "eval", exp.completeSplit)
	addChoice(cmd, &format, "format", "how to print the explanation", formatText, formatJSON)
	cmd.ValidArgsFunction = exp.completeExplain
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 2 {
			return errors.New("want EXP and one PATH, such as: lingo explain experiment.star train.max_steps")
		}
		return nil
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e, err := exp.survey(cmd, args[0])
		if err != nil {
			return err
		}
		var x *runtime.Explanation
		if cmd.Flags().Changed("eval") {
			x, err = e.ExplainForEval(args[1], split)
		} else {
			x, err = e.Explain(args[1])
		}
		if err != nil {
			return err
		}
		constantOf := constantsIn(e)
		if format == formatJSON {
			return printIndented(cmd.OutOrStdout(), explanationAsJSON(x, constantOf))
		}
		_, err = io.WriteString(cmd.OutOrStdout(), explanationText(x, constantOf))
		return err
	}
	return cmd
}

// completeExplain offers an EXP, and then the paths of its params.
func (f *experimentFlags) completeExplain(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return completeExperiment(cmd, args, typed)
	}
	var offers []string
	if e := f.peek(args); e != nil {
		for node := range e.Params.Nodes() {
			for _, name := range node.Class().ParamNames() {
				place, err := node.Find(name)
				if path := params.JoinPath(params.PathOf(node).String(), name); err == nil && strings.HasPrefix(path, typed) {
					offers = append(offers, cobra.CompletionWithDesc(path, place.Field().Doc))
				}
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

// A constantFinder returns the line of the constant whose value was set at an origin, if any was.
type constantFinder func(params.Origin) (params.Pos, bool)

func constantsIn(e review.Side) constantFinder {
	var files codetree.Forest
	files.Add(e.Survey.Sources)
	return func(o params.Origin) (params.Pos, bool) {
		if constant := files.Constant(o, e.Defaults); constant != nil {
			return constant.Target().Pos(), true
		}
		return params.Pos{}, false
	}
}

func explanationText(x *runtime.Explanation, constantOf constantFinder) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s = %s\n\n  %s\n  type:    %s\n", x.Path, formatOrUnknown(x.Value), x.Doc, x.Type)
	if x.Default != nil {
		fmt.Fprintf(&b, "  default: %s\n", params.Format(x.Default))
	} else if x.Required {
		fmt.Fprint(&b, "  default: none, as it is required\n")
	}
	switch from := x.Inherited; {
	case from != nil && from.From == "":
		fmt.Fprintf(&b, "\n%s is inherited: nothing above sets it, so it has the root's default.\n", from.Path)
	case from != nil:
		fmt.Fprintf(&b, "\n%s is inherited from %s.\n", from.Path, from.From)
	case len(x.Assignments) == 0 && x.Default != nil && params.Equal(x.Value, x.Default):
		fmt.Fprint(&b, "\nNothing assigns to it, so it has its default.\n")
	}
	writeAssignments(&b, "Assignments", x.Assignments, constantOf)
	for _, h := range x.Enclosing {
		writeAssignments(&b, "Assignments to "+h.Path+", which holds it", h.Assignments, constantOf)
	}
	if len(x.Derived) > 0 {
		fmt.Fprint(&b, "\nDerived by the eval rule, from num_samples and eval.samples_per_summary:\n")
	}
	for _, d := range x.Derived {
		fmt.Fprintf(&b, "  for %s: %s", d.Split, formatOrUnknown(d.Value))
		if d.Value == nil {
			fmt.Fprint(&b, " (the samples are counted when the run starts)")
		}
		fmt.Fprintln(&b)
	}
	return b.String()
}

func formatOrUnknown(v params.Value) string {
	if v == nil {
		return "?"
	}
	return params.Format(v)
}

func writeAssignments(b *strings.Builder, title string, assignments []params.Assignment, constantOf constantFinder) {
	const indent = "       "
	if len(assignments) > 0 {
		fmt.Fprintf(b, "\n%s, oldest first:\n", title)
	}
	for i, a := range assignments {
		fmt.Fprintf(b, "%3d. %s  from %s\n", i+1, a.Value, a.Origin)
		if line := strings.TrimSpace(a.Origin.Pos.Text); line != "" {
			fmt.Fprintln(b, indent+line)
		}
		if pos, ok := constantOf(a.Origin); ok {
			fmt.Fprintf(b, "%swith the constant at %s\n%[1]s%[3]s\n", indent, pos, strings.TrimSpace(pos.Text))
		}
		for _, call := range callsOf(a.Origin) {
			if call.Function == "" {
				fmt.Fprintf(b, "%sloaded from %s\n", indent, call.from)
			} else {
				fmt.Fprintf(b, "%sin %s, called from %s\n", indent, call.Function, call.from)
			}
		}
	}
}
