package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/classdocs"
	"github.com/lingo/lingo/library"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime"
)

func newDocs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "docs [FILE.star] [CLASS]",
		Short: "List the classes, or document one",
		Example: `  lingo docs
  lingo docs Conv2D
  lingo docs layers.star SwiGLU
  lingo docs @lingo//optimizers/lion.star
  lingo docs --format json`,
		Args:              docsArgs,
		ValidArgsFunction: completeClass,
	}
	var format string
	addChoice(cmd, &format, "format", "how to print the documentation", formatText, formatMarkdown, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		classes := registry.Classes()
		known := classes
		var file params.Origin
		if len(args) == 1 && strings.HasPrefix(args[0], library.Prefix) && format == formatText {
			return printLibraryFile(cmd.OutOrStdout(), args[0])
		}
		if namesFile(args) {
			file.Pos.File = args[0]
			if classes, err = runtime.DeclaredClasses(args[0]); err != nil {
				return err
			}
			if len(classes) == 0 && len(args) == 1 {
				return &params.Error{Origin: file, Msg: "the file declares no classes; run lingo docs for the built-in ones"}
			}
			known, args = slices.Concat(known, classes), args[1:]
		}
		if len(args) == 0 {
			return printClasses(cmd.OutOrStdout(), format, classes)
		}
		class, err := findClass(known, args[0])
		if err != nil && file.IsZero() {
			class, err = findClass(withLibrary(known), args[0])
		}
		if err != nil {
			return params.ErrorAt(file, err)
		}
		return printClass(cmd.OutOrStdout(), format, class, known)
	}
	return cmd
}

func namesFile(args []string) bool { return len(args) > 0 && strings.HasSuffix(args[0], ".star") }

func docsArgs(cmd *cobra.Command, args []string) error {
	if namesFile(args) {
		return cobra.MaximumNArgs(2)(cmd, args)
	}
	err := cobra.MaximumNArgs(1)(cmd, args)
	if err == nil && len(args) == 1 {
		if _, err = findClass(registry.Classes(), args[0]); err != nil {
			_, err = findClass(withLibrary(registry.Classes()), args[0])
		}
	}
	return err
}

// withLibrary adds the classes of the library, which takes evaluating all of it.
func withLibrary(classes []*params.Class) []*params.Class {
	for _, name := range library.Names() {
		declared, _ := runtime.DeclaredClasses(name) // The library's tests hold that each file is sound.
		classes = slices.Concat(classes, declared)
	}
	return classes
}

func printLibraryFile(w io.Writer, name string) error {
	text, err := library.Read(name)
	if err != nil {
		return params.ErrorAt(params.Origin{Pos: params.Pos{File: name}}, err)
	}
	_, err = w.Write(text)
	return err
}

func printClasses(w io.Writer, format string, classes []*params.Class) (err error) {
	switch format {
	case formatText:
		_, err = io.WriteString(w, classdocs.Index(classes))
	case formatMarkdown:
		_, err = io.WriteString(w, classdocs.Reference(classes))
	case formatJSON:
		err = printIndented(w, classdocs.JSON(classes...))
	}
	return err
}

func printClass(w io.Writer, format string, class *params.Class, known []*params.Class) (err error) {
	switch format {
	case formatText:
		_, err = io.WriteString(w, classdocs.Text(class, known))
	case formatMarkdown:
		_, err = io.WriteString(w, classdocs.Markdown(class))
	case formatJSON:
		err = printIndented(w, classdocs.JSON(class)[0])
	}
	return err
}

// findClass returns the last class of a name, which shadows any others.
func findClass(classes []*params.Class, name string) (found *params.Class, _ error) {
	var names []string
	for _, c := range classes {
		if names = append(names, c.Name); c.Name == name {
			found = c
		}
	}
	if found == nil {
		return nil, fmt.Errorf("there is no class %q%s", name, params.Hint(name, names))
	}
	return found, nil
}

func completeClass(_ *cobra.Command, args []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, c := range registry.Classes() {
			offers = append(offers, cobra.CompletionWithDesc(c.Name, c.Doc))
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
