package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// complete says how to complete the values of one of cmd's flags.
func complete(cmd *cobra.Command, flag string, f cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, f); err != nil {
		panic(err) // there is no such flag
	}
}

// completeExperiment offers .star files. Shells add the folders, and so the runs.
func completeExperiment(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"star"}, cobra.ShellCompDirectiveFilterFileExt
}

// peek opens the EXP on a half-typed line in silence, or returns nil.
func (f *experimentFlags) peek(args []string) *runtime.Experiment {
	if len(args) == 0 {
		return nil
	}
	e, _ := runtime.Open(args[0], f.options(nil))
	return e
}

func (f *experimentFlags) completeSplit(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if e := f.peek(args); e != nil {
		return e.Splits(), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

// completeSet offers the paths of params and, after one, its choices.
func (f *experimentFlags) completeSet(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	e := f.peek(args)
	if e == nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var offers []string
	offer := func(text, doc string) {
		if strings.HasPrefix(text, typed) {
			offers = append(offers, cobra.CompletionWithDesc(text, doc))
		}
	}
	for node := range e.Params.Nodes() {
		for _, field := range node.Class().Fields {
			assignment := params.JoinPath(params.PathOf(node).String(), field.Name) + "="
			if !strings.HasPrefix(typed, assignment) {
				offer(assignment, field.Doc)
				continue
			}
			for _, word := range field.Type.Choices {
				offer(assignment+word, "")
			}
		}
	}
	if strings.Contains(typed, "=") {
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
