package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/checker"
	"github.com/lingo/lingo/internal/starfiles"
	"github.com/lingo/lingo/runtime"
)

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Check experiments, and warn of settings that have no effect",
		Long: `Check the types, ranges and shapes of experiments, and warn of settings that have
no effect. A PATH is a .star file, a run folder or a tree; the default is the
working directory. Each of a file's variants is checked too. Libraries
and templates pass if they evaluate.`,
		Example: `  lingo check experiments
  lingo check --data experiment.star
  lingo check --gradients experiment.star`,
	}
	var (
		data, gradients bool
		format          string
		files           []string
	)
	exp := takeExperiment(cmd)
	cmd.Flags().BoolVar(&data, "data", false, "also open the data, as a run would")
	cmd.Flags().BoolVar(&gradients, "gradients", false, "also compare each layer's forward mode, reverse mode and finite differences")
	addChoice(cmd, &format, "format", "how to print the report", formatText, formatJSON)
	cmd.ValidArgsFunction = completeStarFiles
	cmd.Args = func(_ *cobra.Command, args []string) (err error) {
		if files, err = starfiles.Find(args); err == nil && len(files) == 0 {
			err = errors.New("found no .star file to check")
		}
		return err
	}

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		report := checker.Check(files, checker.Options{Options: exp.options(nil), Data: data})
		if format == formatText {
			printFindings(cmd.ErrOrStderr(), report.Findings)
		}
		var checks gradientReport
		if gradients {
			if checks, err = checkGradients(cmd, exp, report.Files); err != nil {
				return err
			}
		}
		if format == formatJSON {
			err = printIndented(cmd.OutOrStdout(), checkAsJSON(report, checks))
		} else {
			_, err = fmt.Fprint(cmd.OutOrStdout(), checks.tables(), checkSummary(report), checks.summary(), "\n")
		}
		switch {
		case err != nil:
			return err
		case report.Count(checker.Failed) > 0:
			return reported(exitUsage)
		case checks.count(runtime.GradientsWrong) > 0:
			return reported(exitFailed)
		}
		return nil
	}
	return cmd
}

func printFindings(w io.Writer, findings []checker.Finding) {
	const named = 3
	for _, f := range findings {
		fmt.Fprintln(w, f.Error)
		switch names := f.Affected(); {
		case len(names) > named+1:
			fmt.Fprintf(w, "    affects %s and %d more\n", strings.Join(names[:named], ", "), len(names)-named)
		case !slices.Equal(names, []string{f.Origin.Pos.File}):
			fmt.Fprintf(w, "    affects %s\n", strings.Join(names, ", "))
		}
	}
}

func checkSummary(report checker.Report) string {
	var kinds []string
	for _, kind := range []struct {
		status    checker.Status
		one, many string
	}{
		{checker.Sound, "ok", "ok"},
		{checker.Library, "library", "libraries"},
		{checker.Template, "template", "templates"},
		{checker.Failed, "failed", "failed"},
	} {
		if n := report.Count(kind.status); n > 0 {
			kinds = append(kinds, counted(n, kind.one, kind.many))
		}
	}
	checked, variants := counted(len(report.Files), "file", "files"), 0
	for _, f := range report.Files {
		variants += len(f.Variants)
	}
	if variants > 0 {
		checked += " and " + counted(variants, "further variant", "further variants")
	}
	summary := fmt.Sprintf("checked %s: %s", checked, strings.Join(kinds, ", "))
	errs, warnings := report.Totals()
	if errs > 0 {
		summary += "; " + counted(errs, "error", "errors")
	}
	if warnings > 0 {
		summary += "; " + counted(warnings, "warning", "warnings")
	}
	return summary
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

type checkJSON struct {
	Files    []checker.File `json:"files"`
	Errors   []findingJSON  `json:"errors"`
	Warnings []findingJSON  `json:"warnings"`
	Notes    []findingJSON  `json:"notes,omitempty"`

	Gradients gradientReport `json:"gradients,omitempty"`
}

type findingJSON struct {
	placeJSON
	Path    string   `json:"path,omitempty"`
	Message string   `json:"message"`
	Affects []string `json:"affects"`

	Variants []checker.Variant `json:"variants,omitempty"`
}

func checkAsJSON(report checker.Report, checks gradientReport) checkJSON {
	out := checkJSON{Files: report.Files, Errors: []findingJSON{}, Warnings: []findingJSON{}, Gradients: checks}
	for _, f := range report.Findings {
		entry := findingJSON{placeAsJSON(f.Origin), f.Path, f.Msg, f.Files, f.Variants}
		switch {
		case f.Note:
			out.Notes = append(out.Notes, entry)
		case f.Warning:
			out.Warnings = append(out.Warnings, entry)
		default:
			out.Errors = append(out.Errors, entry)
		}
	}
	return out
}
