package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lingo/lingo/internal/catalog"
	"github.com/lingo/lingo/internal/download"
	"github.com/lingo/lingo/internal/units"
)

func newData() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "data",
		Short: "Fetch and check public data sets",
		Long:  "Fetch and check the public data sets that configs name as data://NAME/FILE.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newDataList(), newDataGet(), newDataVerify())
	return cmd
}

func newDataList() *cobra.Command {
	return &cobra.Command{
		Use:               "list",
		Short:             "List the data sets, and where this machine has them",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, len(gap), ' ', 0)
			fmt.Fprintln(table, "NAME\tCONTENT\tWHERE")
			for _, set := range catalog.Sets() {
				fmt.Fprintf(table, "%s\t%s\t%s\n", set.Name, set.About, whereabouts(set))
			}
			return table.Flush()
		},
	}
}

const notFetched = "not fetched"

func whereabouts(set catalog.Set) string {
	var folders []string
	for _, file := range set.Files() {
		if path := set.Locate(file); path != "" {
			folders = append(folders, filepath.Dir(path))
		}
	}
	found, all := len(folders), len(set.Files())
	slices.Sort(folders)
	where := strings.Join(slices.Compact(folders), ", ")
	if 0 < found && found < all {
		return fmt.Sprintf("%s (only %d of %d files)", where, found, all)
	}
	return cmp.Or(where, notFetched)
}

func newDataGet() *cobra.Command {
	var mirror string
	cmd := &cobra.Command{
		Use:   "get NAME...",
		Short: "Download data sets into lingo's cache folder",
		Long: `Download data sets into lingo's cache folder, where data:// finds them. Files
that are already right are kept. $HTTPS_PROXY, $HTTP_PROXY and $NO_PROXY apply.`,
		Args:      cobra.MinimumNArgs(1),
		ValidArgs: setNames(),
		RunE: func(cmd *cobra.Command, names []string) error {
			sets, err := findSets(names)
			if err != nil {
				return err
			}
			watcher := newDownloadWatcher(cmd.OutOrStdout(), cmd.ErrOrStderr())
			defer watcher.erase()
			client, err := download.NewClient(cmp.Or(mirror, os.Getenv("LINGO_DATA_MIRROR")), watcher)
			if err != nil {
				return usageError{err}
			}
			cache, err := catalog.Cache()
			if err != nil {
				return fmt.Errorf("cannot find a cache folder: %w", err)
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			for _, set := range sets {
				if err := client.Get(ctx, set, cache); err != nil {
					return err
				}
				if where := whereabouts(set); where != filepath.Join(cache, set.Name) {
					fmt.Fprintf(cmd.ErrOrStderr(), "warning: $LINGO_DATA comes first, so data://%s/ is read from %s\n", set.Name, where)
				}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&mirror, "mirror", "", "fetch `URL`/NAME/FILE instead (default $LINGO_DATA_MIRROR)")
	return cmd
}

func newDataVerify() *cobra.Command {
	return &cobra.Command{
		Use:       "verify [NAME...]",
		Short:     "Compare data sets with their checksums",
		Long:      "Compare the files that data:// finds with their checksums: those of the named\nsets, or of all that this machine has.",
		ValidArgs: setNames(),
		RunE: func(cmd *cobra.Command, names []string) error {
			sets, err := findSets(names)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if len(sets) == 0 {
				sets = slices.DeleteFunc(catalog.Sets(), func(s catalog.Set) bool { return whereabouts(s) == notFetched })
			}
			if len(sets) == 0 {
				fmt.Fprintln(out, "this machine has none of the data sets")
			}
			var faulty []string
			for _, set := range sets {
				for _, f := range download.Verify(set) {
					verdict := "ok"
					if f.Err != nil {
						verdict, faulty = f.Err.Error(), append(faulty, set.Name)
					}
					fmt.Fprintf(out, "%s: %s\n", cmp.Or(f.Path, "data://"+set.Name+"/"+f.File), verdict)
				}
			}
			if faulty != nil {
				return fmt.Errorf("not all files are right; `lingo data get %s` fetches fresh ones", strings.Join(slices.Compact(faulty), " "))
			}
			return nil
		},
	}
}

func setNames() []string {
	var names []string
	for _, set := range catalog.Sets() {
		names = append(names, set.Name)
	}
	return names
}

func findSets(names []string) ([]catalog.Set, error) {
	sets := make([]catalog.Set, len(names))
	for i, name := range names {
		var ok bool
		if sets[i], ok = catalog.Find(name); !ok {
			return nil, usageError{fmt.Errorf("got the data set %q, want one of %s", name, strings.Join(setNames(), ", "))}
		}
	}
	return sets, nil
}

// downloadWatcher prints a line for each file and, on a terminal, a bar while it arrives.
type downloadWatcher struct {
	stdout, stderr io.Writer
	width          int // 0 if there is no terminal
	drawn          time.Time
}

func newDownloadWatcher(stdout, stderr io.Writer) *downloadWatcher {
	w := &downloadWatcher{stdout: stdout, stderr: stderr}
	if f, ok := stderr.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil {
			w.width = max(width-1, 0)
		}
	}
	return w
}

func (w *downloadWatcher) Received(file string, bytes, total int64) {
	if w.width > 0 && time.Since(w.drawn) >= redrawInterval {
		w.erase()
		fmt.Fprint(w.stderr, downloadBar(file, bytes, total, w.width))
		w.drawn = time.Now()
	}
}

func (w *downloadWatcher) Retrying(err error, after time.Duration) {
	w.erase()
	fmt.Fprintf(w.stderr, "warning: %v; trying again in %v\n", err, after)
}

func (w *downloadWatcher) Ready(path string, written bool) {
	w.erase()
	verb := "kept"
	if written {
		verb = "wrote"
	}
	fmt.Fprintln(w.stdout, verb, path)
}

func (w *downloadWatcher) erase() {
	if !w.drawn.IsZero() {
		fmt.Fprintf(w.stderr, "\r%s\r", strings.Repeat(" ", w.width))
		w.drawn = time.Time{}
	}
}

func downloadBar(file string, bytes, total int64, width int) string {
	fields := []string{file, units.Scaled(bytes, "B")}
	if total > 0 {
		fields = []string{file, gauge(float64(bytes)/float64(total), maxGauge/2), fields[1] + " of " + units.Scaled(total, "B")}
	}
	return fitFields(fields, width)
}
