package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/checker"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/starlark/lsp"
)

func newLSP() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Serve an editor over the Language Server Protocol",
		Long: `Serve an editor over the Language Server Protocol, on standard input and output:
diagnostics, completion, hover, go to definition and formatting for .star files.
The editor starts it; see docs/editors.md.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var worker bool
	cmd.Flags().Bool("stdio", true, "the only transport; accepted because some editors pass it")
	cmd.Flags().BoolVar(&worker, "worker", false, "do one job for a server")
	cmd.Flags().Lookup("worker").Hidden = true

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if worker {
			return lsp.Work(cmd.InOrStdin(), cmd.OutOrStdout(), checkBuffer)
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		subcommand := strings.Fields(strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()))
		return lsp.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), lsp.Options{
			Worker:  append(append([]string{self}, subcommand...), "--worker"),
			Version: runtime.Version(),
		})
	}
	return cmd
}

// variantTime leaves a worker time to report on the variants that it has got to.
const variantTime = 4 * time.Second

func checkBuffer(path string, readFile func(string) ([]byte, error)) (warnings params.Errors, err error) {
	var errs params.Errors
	opts := checker.Options{Options: runtime.Options{ReadFile: readFile}, Deadline: time.Now().Add(variantTime)}
	for _, f := range checker.Check([]string{path}, opts).Findings {
		if n := len(f.Variants); n == 1 {
			f.Msg += fmt.Sprintf(" (in the variant %s)", f.Variants[0].Args)
		} else if n > 1 {
			f.Msg += fmt.Sprintf(" (in %d variants, such as %s)", n, f.Variants[0].Args)
		}
		if f.Warning {
			warnings = append(warnings, f.Error)
		} else {
			errs = append(errs, f.Error)
		}
	}
	return warnings, errs.Err()
}
