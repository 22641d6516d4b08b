package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/catalog"
	"github.com/lingo/lingo/internal/download"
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
