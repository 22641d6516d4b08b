package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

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

func checkBuffer(path string, readFile func(string) ([]byte, error)) (params.Errors, error) {
	e, err := runtime.Open(path, runtime.Options{ReadFile: readFile})
	if err != nil {
		return nil, err
	}
	return e.Lint()
}
