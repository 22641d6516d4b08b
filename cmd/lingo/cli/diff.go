package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lingo/lingo/internal/review"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
)

// When to use color.
const (
	colorAuto   = "auto"
	colorAlways = "always"
	colorNever  = "never"
)

// exitDiffers is what status 1 means for diff, whose failures all give status 2.
const exitDiffers = 1

type diffFlags struct {
	*experimentFlags
	base, head, format, color string
	both, paths               bool
}

func newDiff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff {A B | --base REV [--head REV] [PATH...]}",
		Short: "Say what changed in experiments, and to what effect",
		Long: `Compare the resolved values of two experiments, A and B, and say what the changes
do to the parameters, FLOPs, memory and existing runs. --arg, --variant and --set
apply to B. With --both, or if A is a template, --arg and --variant apply to A too.

With --base, do so for every experiment and variant under the paths, between a
git revision and the work tree, and list the changed lines that they do not
cover. --arg then applies to both sides. It reads no data and writes nothing.

The exit status is 0 if nothing changed, 1 if something did or is not covered,
and 2 if an experiment broke or the comparison failed.`,
		Example: `  lingo diff lenet5.star lenet5_wide.star
  lingo diff runs/lenet5-1a2b3c4d lenet5.star
  lingo diff --base HEAD
  lingo diff --base main...
  lingo diff --base main --head my-branch experiments --format markdown`,
	}
	f := diffFlags{experimentFlags: takeExperiment(cmd)}
	cmd.Args = f.checkArgs
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeExperiment(cmd, nil, typed)
	}
	cmd.Flags().StringVar(&f.base, "base", "", "compare every experiment with itself at the git revision `REV`")
	cmd.Flags().StringVar(&f.head, "head", "", "with --base, read the new side from `REV` (default the work tree)")
	cmd.Flags().BoolVar(&f.both, "both", false, "give --arg and --variant to A as well as B")
	cmd.Flags().BoolVar(&f.paths, "paths", false, "show every path and effect, in place of one row for each edited line")
	complete(cmd, "base", cobra.NoFileCompletions)
	complete(cmd, "head", cobra.NoFileCompletions)
	addChoice(cmd, &f.format, "format", "how to print the changes", formatText, formatMarkdown, formatJSON)
	addChoice(cmd, &f.color, "color", "when to color the text", colorAuto, colorAlways, colorNever)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		compare := f.compareTwo
		if f.base != "" {
			compare = f.compareTree
		}
		status, err := compare(cmd, args)
		if _, located := errors.AsType[*params.Error](err); located {
			return err
		} else if err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "lingo: %v\n", err)
			return reported(exitUsage)
		} else if status != 0 {
			return reported(status)
		}
		return nil
	}
	return cmd
}

func (f *diffFlags) checkArgs(cmd *cobra.Command, args []string) error {
	given := cmd.Flags().Changed
	switch {
	case given("base") && f.base == "", given("head") && f.head == "":
		return errors.New("the revision is empty; give a branch, a tag or a commit, such as HEAD")
	case given("base") && (given("variant") || given("set")):
		return errors.New("--set and --variant apply to B in `lingo diff A B`, and cannot go with --base")
	case given("base"):
		return nil
	case given("head"):
		return errors.New("--head needs --base")
	case len(args) < 2:
		return errors.New("give two experiments, A and B; or --base REV, such as --base HEAD, to compare with a git revision")
	case len(args) > 2:
		return fmt.Errorf("got %d arguments, want two experiments", len(args))
	}
	return nil
}

func (f *diffFlags) compareTwo(cmd *cobra.Command, args []string) (status int, err error) {
	var none experimentFlags
	shared := experimentFlags{args: f.args, variant: f.variant}
	first := &none
	if f.both {
		first = &shared
	}
	a, errA := first.survey(cmd, args[0])
	if errors.Is(errA, starlark.ErrTemplate) && !f.both {
		a, errA = shared.survey(cmd, args[0])
	}
	if errA != nil && args[0] == args[1] {
		return 0, errA
	}
	b, errB := f.survey(cmd, args[1])
	if err := errors.Join(errA, errB); err != nil {
		return 0, err
	}
	c, errModel := review.Compare(a, b)
	switch out := cmd.OutOrStdout(); f.format {
	case formatText:
		_, err = io.WriteString(out, c.Text(args[0], args[1], f.layout(out)))
	case formatMarkdown:
		_, err = io.WriteString(out, c.Markdown(args[0], args[1], f.layout(out)))
	case formatJSON:
		err = diffEncoder(out).Encode(c)
	}
	if len(c.Changes) > 0 {
		status = exitDiffers
	}
	return status, errors.Join(errModel, err)
}

func (f *diffFlags) compareTree(cmd *cobra.Command, paths []string) (status int, err error) {
	// Each experiment leaves much garbage and little else, so at the default pace
	// the collector would take a third of the time.
	defer slowCollector()()
	r, err := review.Since(review.Options{Base: f.base, Head: f.head, Paths: paths, Args: f.args})
	if err != nil {
		return 0, err
	}
	switch out := cmd.OutOrStdout(); f.format {
	case formatText:
		_, err = io.WriteString(out, r.Text(f.layout(out)))
	case formatMarkdown:
		_, err = io.WriteString(out, r.Markdown(f.layout(out)))
	case formatJSON:
		err = diffEncoder(out).Encode(r)
	}
	if r.Count(review.Broken) > 0 {
		status = exitUsage
	} else if r.Differs() {
		status = exitDiffers
	}
	return status, err
}

func (f *diffFlags) layout(w io.Writer) review.Layout {
	return review.Layout{Paths: f.paths, Color: f.colors(w)}
}

func (f *diffFlags) colors(w io.Writer) bool {
	if f.color != colorAuto {
		return f.color == colorAlways
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func diffEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder
}
