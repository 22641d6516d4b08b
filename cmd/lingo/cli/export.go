package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/runtime"
)

const (
	formatBundle = "bundle"
	formatONNX   = "onnx"
)

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export EXP",
		Short: "Write a trained model as one file: a bundle, or ONNX",
		Long: `Write the newest checkpoint as one file, without the optimizer's state.

A bundle has the weights, the config and what was learned from the data.
'lingo predict', 'lingo generate' and Go programs need nothing else.`,
		Example: `  lingo export runs/NAME-HASH --best --output model.lingo
  lingo export model.lingo --format onnx`,
	}
	var (
		format, output string
		length         int
	)
	trained := takePredictor(cmd)
	addChoice(cmd, &format, "format", "what to write", formatBundle, formatONNX)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`; FILE.onnx implies that format (default model.lingo or model.onnx)")
	cmd.Flags().IntVar(&length, "length", 0, "in ONNX, give rows of text `N` tokens (default as in training)")
	complete(cmd, "length", cobra.NoFileCompletions)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		onnx := format == formatONNX || !cmd.Flags().Changed("format") && filepath.Ext(output) == "."+formatONNX
		switch {
		case length != 0 && !onnx:
			return usageError{errors.New("--length has no effect, since a bundle takes rows of any length; add --format onnx")}
		case output == "" && onnx:
			output = "model." + formatONNX
		case output == "":
			output = "model" + runtime.BundleExtension
		}
		p, err := trained.open(cmd, args[0])
		if err != nil {
			return err
		}
		defer p.Close()
		export := p.Export
		if onnx {
			export = func(w io.Writer) error { return p.ExportONNX(w, length) }
		}
		if err := writeWhole(output, args, export); err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "wrote", output)
		return nil
	}
	return cmd
}
