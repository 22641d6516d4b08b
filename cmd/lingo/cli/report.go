package cli

import (
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/atomicfile"
	page "github.com/lingo/lingo/internal/report"
)

func newReport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report RUN... {--output FILE | --serve}",
		Short: "Compare runs in one HTML page",
		Long: `Make one self-contained HTML page with the curves of the runs, the differences
between their configs, their layers, and a confusion matrix for each classifier.

It writes nothing to the run folders, so it works while they are training.`,
		Example: `  lingo report runs/* --output report.html
  lingo report runs/* --serve`,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	var (
		r               page.Report
		output, address string
		serve           bool
	)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the page to `FILE`")
	cmd.Flags().BoolVar(&serve, "serve", false, "serve a page that keeps itself up to date")
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:6007", "with --serve, listen on `HOST:PORT`")
	cmd.Flags().StringVar(&r.Options.Split, "split", "", "make a confusion matrix only of the split `S` (default all but train)")
	cmd.Flags().BoolVar(&r.Options.Best, "best", false, "make it from the checkpoint that train.keep_best chose, not the newest")
	addThreadsFlag(cmd, &r.Options.Threads)
	complete(cmd, "listen", cobra.NoFileCompletions)
	complete(cmd, "split", cobra.NoFileCompletions)

	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return errors.New("missing RUN: give one or more run folders")
		case serve == (output != ""):
			return errors.New("give either --output FILE or --serve")
		case cmd.Flags().Changed("listen") && !serve:
			return errors.New("--listen needs --serve")
		case address == "": // which would mean every network
			return errors.New("--listen is empty; give HOST:PORT")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		if !serve {
			if err := atomicfile.Check(output); err != nil {
				return err
			}
		}
		r.Folders = args
		r.Warn = func(folder, message string) {
			fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s has %s\n", folder, message)
		}
		html, err := r.HTML(ctx) // before serving too, so that a mistake shows here
		if err != nil {
			return err
		}
		if !serve {
			return atomicfile.Write(output, html)
		}
		l, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return fmt.Errorf("%w; choose another address with --listen", err)
		}
		r.Warn = nil // or each refresh would repeat them
		fmt.Fprintf(cmd.OutOrStdout(), "serving http://%s/ until Ctrl-C\n", l.Addr())
		return r.Serve(ctx, l)
	}
	return cmd
}
