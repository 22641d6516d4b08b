package cli

import (
	"context"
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
	formatHF     = "hf"
	formatPEFT   = "peft"
)

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export EXP",
		Short: "Write a trained model as a bundle, as ONNX, or for transformers",
		Long: `Write the newest checkpoint without the optimizer's state.

A bundle has the weights, the config and what was learned from the data.
'lingo predict', 'lingo generate' and Go programs need nothing else.

The format hf is a folder that transformers loads, for a model that started
from published weights. Like a bundle and ONNX, it has any LoRA merged. The
format peft is a folder with the adapters alone, for PEFT.`,
		Example: `  lingo export runs/NAME-HASH --best --output model.lingo
  lingo export model.lingo --format onnx
  lingo export experiment.star --format hf --output tuned`,
	}
	var (
		format, output string
		length         int
	)
	trained := takePredictor(cmd)
	addChoice(cmd, &format, "format", "what to write", formatBundle, formatONNX, formatHF, formatPEFT)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`; FILE.onnx implies that format (default model.lingo or model.onnx)")
	cmd.Flags().IntVar(&length, "length", 0, "in ONNX, give rows of text `N` tokens (default as in training)")
	complete(cmd, "length", cobra.NoFileCompletions)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		onnx := format == formatONNX || !cmd.Flags().Changed("format") && filepath.Ext(output) == "."+formatONNX
		switch {
		case length != 0 && !onnx:
			return usageError{errors.New("--length has no effect, since a bundle takes rows of any length; add --format onnx")}
		case output == "" && (format == formatHF || format == formatPEFT):
			return usageError{fmt.Errorf("--format %s writes a folder; name it with --output", format)}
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
		switch folder := map[string]func(context.Context, string) error{formatHF: p.ExportHF, formatPEFT: p.ExportPEFT}[format]; {
		case folder != nil:
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			err = folder(ctx, output)
		case onnx:
			err = writeWhole(output, args, func(w io.Writer) error { return p.ExportONNX(w, length) })
		default:
			err = writeWhole(output, args, p.Export)
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "wrote", output)
		return nil
	}
	return cmd
}
