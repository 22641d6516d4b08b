// Command release writes what a release ships beside the binary: the man page
// and the shells' completion scripts. Both are made from lingo's own commands.
//
//	go run ./release OUT_DIR
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/cmd/lingo/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./release OUT_DIR")
		os.Exit(2)
	}
	if err := writeAll(os.Args[1], cli.New()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func writeAll(dir string, root *cobra.Command) error {
	root.InitDefaultCompletionCmd()
	files := map[string]func(io.Writer) error{
		"completions/lingo.bash": func(w io.Writer) error { return root.GenBashCompletionV2(w, true) },
		"completions/lingo.fish": func(w io.Writer) error { return root.GenFishCompletion(w, true) },
		"completions/lingo.ps1":  root.GenPowerShellCompletionWithDesc,
		"completions/_lingo":     root.GenZshCompletion,
		"man/lingo.1.gz": func(w io.Writer) error {
			packed := gzip.NewWriter(w)
			_, err := io.WriteString(packed, manPage(root))
			return errors.Join(err, packed.Close())
		},
	}
	for name, write := range files {
		var content bytes.Buffer
		if err := write(&content); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
