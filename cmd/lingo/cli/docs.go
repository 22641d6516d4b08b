package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/classdocs"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
)

func newDocs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "docs [CLASS]",
		Short: "List the classes, or document one",
		Example: `  lingo docs
  lingo docs Conv2D
  lingo docs --format json`,
		Args:              cobra.MatchAll(cobra.MaximumNArgs(1), knownClass),
		ValidArgsFunction: completeClass,
	}
	var format string
	addChoice(cmd, &format, "format", "how to print the documentation", formatText, formatMarkdown, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return printClasses(cmd.OutOrStdout(), format)
		}
		class, _ := registry.Lookup(args[0])
		return printClass(cmd.OutOrStdout(), format, class)
	}
	return cmd
}

func printClasses(w io.Writer, format string) (err error) {
	switch classes := registry.Classes(); format {
	case formatText:
		_, err = io.WriteString(w, classdocs.Index(classes))
	case formatMarkdown:
		_, err = io.WriteString(w, classdocs.Reference(classes))
	case formatJSON:
		err = printIndented(w, classdocs.JSON(classes...))
	}
	return err
}

func printClass(w io.Writer, format string, class *params.Class) (err error) {
	switch format {
	case formatText:
		_, err = io.WriteString(w, classdocs.Text(class, registry.Classes()))
	case formatMarkdown:
		_, err = io.WriteString(w, classdocs.Markdown(class))
	case formatJSON:
		err = printIndented(w, classdocs.JSON(class)[0])
	}
	return err
}

func knownClass(_ *cobra.Command, args []string) error {
	for _, name := range args {
		if _, ok := registry.Lookup(name); !ok {
			var names []string
			for _, c := range registry.Classes() {
				names = append(names, c.Name)
			}
			return fmt.Errorf("there is no class %q%s", name, params.Hint(name, names))
		}
	}
	return nil
}

func completeClass(_ *cobra.Command, args []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, c := range registry.Classes() {
			offers = append(offers, cobra.CompletionWithDesc(c.Name, c.Doc))
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
