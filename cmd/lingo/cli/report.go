package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/atomicfile"
	page "github.com/lingo/lingo/internal/report"
	"github.com/lingo/lingo/internal/runs"
)

// The scales of a figure.
const (
	scaleAuto   = "auto"
	scaleLinear = "linear"
	scaleLog    = "log"
)

// reportFiles says what report writes.
type reportFiles struct {
	html, svg, latex string // their paths, or ""
	figure           page.Figure
	metrics          []string // of the table
}

func newReport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report RUN... {--output FILE | --serve | --svg FILE | --latex FILE}",
		Short: "Compare runs in one HTML page, or in a figure and a table for a paper",
		Long: `Make one self-contained HTML page with a table of the runs, their curves, and the
samples that each predicts worst. For a paper, --svg draws one chart and --latex
writes the table, both with the mean and the standard deviation over seeds.

Each RUN is a run folder, or a folder of those. It writes nothing to them, so it
works while they are training.`,
		Example: `  lingo report runs --output report.html
  lingo report runs --serve
  lingo report runs --svg curves.svg --chart valid/loss --latex table.tex --metric test/accuracy`,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	var (
		r              page.Report
		files          reportFiles
		address, scale string
		serve          bool
	)
	flags := cmd.Flags()
	flags.StringVarP(&files.html, "output", "o", "", "write the page to `FILE`")
	flags.BoolVar(&serve, "serve", false, "serve a page that keeps itself up to date")
	flags.StringVar(&address, "listen", "127.0.0.1:6007", "with --serve, listen on `HOST:PORT`")
	flags.StringArrayVar(&r.Where, "where", nil, "show only runs with `NAME=VALUE`, as lingo runs does (repeatable)")
	flags.StringVar(&r.Options.Split, "split", "", "show the mistakes only on the split `S` (default all but train)")
	flags.BoolVar(&r.Options.Best, "best", false, "show the results and mistakes of the checkpoint that train.keep_best chose")
	addThreadsFlag(cmd, &r.Options.Threads)
	flags.StringVar(&files.svg, "svg", "", "draw one chart in `FILE`")
	flags.StringVar(&files.figure.Chart, "chart", "", "with --svg, draw `NAME`, such as valid/accuracy (default the loss on validation)")
	flags.IntVar(&files.figure.Smooth, "smooth", 0, "with --svg, smooth the curves over `N` steps")
	addChoice(cmd, &scale, "scale", "with --svg, the scale of the values", scaleAuto, scaleLinear, scaleLog)
	flags.StringVar(&files.latex, "latex", "", "write the table of results to `FILE`")
	flags.StringArrayVar(&files.metrics, "metric", nil, "with --latex, show only the result `NAME`, such as test/accuracy (repeatable)")
	for _, name := range []string{"listen", "where", "split", "chart", "smooth", "metric"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}

	cmd.Args = func(_ *cobra.Command, args []string) error {
		hasPage := serve || files.html != ""
		switch {
		case len(args) == 0:
			return errors.New("missing RUN: give one or more run folders, or the folder that holds them")
		case serve == (files.html != "" || files.svg != "" || files.latex != ""):
			return errors.New("give either --output FILE or --serve; --svg and --latex go with --output, or stand alone")
		case flags.Changed("listen") && !serve:
			return errors.New("--listen needs --serve")
		case (flags.Changed("chart") || flags.Changed("smooth") || flags.Changed("scale")) && files.svg == "":
			return errors.New("--chart, --smooth and --scale need --svg")
		case flags.Changed("metric") && files.latex == "":
			return errors.New("--metric needs --latex")
		case flags.Changed("split") && !hasPage:
			return errors.New("--split needs --output or --serve")
		case files.figure.Smooth < 0:
			return fmt.Errorf("--smooth: got %d, want at least 0", files.figure.Smooth)
		case address == "": // which would mean every network
			return errors.New("--listen is empty; give HOST:PORT")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		if scale != scaleAuto {
			files.figure.Log = new(scale == scaleLog)
		}
		r.Paths = args
		r.Warn = func(message string) { fmt.Fprintln(cmd.ErrOrStderr(), "warning:", message) }
		if !page.IsLoopback(address) {
			r.Warn(fmt.Sprintf("the page has no password, so anyone who can reach %q can read it, with the samples of your data that it shows", address))
		}
		reading, err := r.Read()
		if err != nil {
			return usageError{err}
		}
		if !serve {
			return files.write(ctx, reading, r.Warn)
		}
		if _, err := reading.HTML(ctx); err != nil { // so that a mistake shows here
			return err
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

// write writes no file until it has made them all.
func (f reportFiles) write(ctx context.Context, reading *page.Reading, warn func(string)) error {
	contents := map[string][]byte{}
	for _, file := range []struct {
		path string
		make func() ([]byte, error)
	}{
		{f.latex, func() ([]byte, error) { return f.table(reading, warn) }},
		{f.svg, func() ([]byte, error) { return f.chart(reading) }},
		{f.html, func() ([]byte, error) { return reading.HTML(ctx) }},
	} {
		if file.path == "" {
			continue
		}
		if contents[file.path] != nil {
			return usageError{fmt.Errorf("%s is given for two files", file.path)}
		}
		err := atomicfile.Check(file.path)
		if err == nil {
			contents[file.path], err = file.make()
		}
		if err != nil {
			return err
		}
	}
	for path, content := range contents {
		if err := atomicfile.Write(path, content); err != nil {
			return err
		}
	}
	return nil
}

func (f reportFiles) table(reading *page.Reading, warn func(string)) ([]byte, error) {
	table, err := reading.Table(f.metrics)
	if err != nil {
		return nil, usageError{err}
	}
	table.WarnOfLastResults(warn)
	var out bytes.Buffer
	err = table.Write(&out, runs.LaTeX)
	return out.Bytes(), err
}

func (f reportFiles) chart(reading *page.Reading) ([]byte, error) {
	svg, err := reading.SVG(f.figure)
	if err != nil {
		return nil, usageError{fmt.Errorf("--svg: %w", err)}
	}
	return svg, nil
}
