package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/atomicfile"
	"github.com/lingo/lingo/internal/starfiles"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/format"
)

const stdinPath, stdinName = "-", "<stdin>"

func newFmt() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fmt [PATH...]",
		Short: "Format .star files",
		Long: `Format .star files in place, and list those that changed. A folder stands for the
files beneath it, no PATH for the working directory, and - for standard input.
A file's meaning and comments never change.`,
		Example: `  lingo fmt
  lingo fmt --check experiments
  lingo fmt - < experiment.star`,
		ValidArgsFunction: completeStarFiles,
	}
	var check bool
	cmd.Flags().BoolVar(&check, "check", false, "write nothing: list the files that would change, and exit with 1 if there are any")

	var files []string
	cmd.Args = func(_ *cobra.Command, args []string) (err error) {
		if !slices.Contains(args, stdinPath) {
			files, err = starfiles.Find(args)
		} else if len(args) > 1 {
			err = errors.New("- stands for standard input, and cannot be given with other paths")
		}
		return err
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args, stdinPath) {
			return formatStdin(cmd, check)
		}
		var failures []error
		changes := 0
		for _, name := range files {
			if changed, err := formatFile(name, check); err != nil {
				failures = append(failures, err)
			} else if changed {
				changes++
				fmt.Fprintln(cmd.OutOrStdout(), name)
			}
		}
		if check && changes > 0 && len(failures) == 0 {
			return fmt.Errorf("%s to format; run lingo fmt", counted(changes, "file", "files"))
		}
		return errors.Join(failures...)
	}
	return cmd
}

func completeStarFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"star"}, cobra.ShellCompDirectiveFilterFileExt
}

func formatFile(name string, check bool) (changed bool, err error) {
	file, err := os.Open(name)
	if err != nil {
		return false, params.ErrorAt(params.Origin{Pos: params.Pos{File: name}}, errors.Unwrap(err))
	}
	out, changed, err := formatFrom(name, file)
	_ = file.Close() // it was only read
	if changed && !check {
		if err := atomicfile.Replace(name, out); err != nil {
			return false, fmt.Errorf("%s is left as it was: %w", name, err)
		}
	}
	return changed, err
}

func formatStdin(cmd *cobra.Command, check bool) error {
	out, changed, err := formatFrom(stdinName, cmd.InOrStdin())
	switch {
	case err != nil:
		return err
	case !check:
		_, err = cmd.OutOrStdout().Write(out)
	case changed:
		fmt.Fprintln(cmd.OutOrStdout(), stdinName)
		err = errors.New("standard input is not formatted")
	}
	return err
}

func formatFrom(name string, r io.Reader) (out []byte, changed bool, err error) {
	// One byte too many is enough for Source to refuse the file.
	src, err := io.ReadAll(io.LimitReader(r, format.MaxSize+1))
	if err != nil {
		return nil, false, err
	}
	out, err = format.Source(name, src)
	return out, err == nil && !bytes.Equal(src, out), err
}
