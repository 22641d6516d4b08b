package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/runtime"
)

func newGenerate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate EXP",
		Short: "Continue a text with a trained language model",
		Long: `Continue a text with the newest checkpoint of a language model.

It needs only the run folder, and works while the run is training. EXP may also
be a bundle from 'lingo export'.`,
		Example: `  lingo generate runs/NAME-HASH --prompt "ROMEO:"
  lingo generate experiment.star --max-tokens 1000 --temperature 0.8 --top-k 20 --seed 7`,
	}
	var (
		opts   runtime.GenerateOptions
		format string
	)
	exp := takeExperiment(cmd)
	exp.bundles = true
	addRunFlags(cmd, &opts.RunOptions)
	cmd.Flags().StringVar(&opts.Prompt, "prompt", "", "the `TEXT` to continue (default a line end)")
	cmd.Flags().StringVar(&opts.Task, "task", "", "generate with the task `NAME` of a MultiTask")
	cmd.Flags().IntVar(&opts.MaxTokens, "max-tokens", 200, "draw `N` tokens")
	cmd.Flags().Float64Var(&opts.Temperature, "temperature", 1, "divide the logits by `T`; 0 always takes the likeliest token")
	cmd.Flags().IntVar(&opts.TopK, "top-k", 0, "draw among the `K` likeliest tokens (default all)")
	cmd.Flags().Int64Var(&opts.Seed, "seed", 0, "seed the draws with `N` (default 0)")
	for _, name := range []string{"prompt", "task", "max-tokens", "temperature", "top-k", "seed"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
	addBestFlag(cmd, &opts.Best)
	addChoice(cmd, &format, "format", "how to print the text", formatText, formatJSON)

	cmd.RunE = exp.running(&opts.RunOptions, func(ctx context.Context, e *runtime.Experiment) error {
		if format == formatJSON {
			return generateJSON(ctx, cmd.OutOrStdout(), e, opts)
		}
		return generateText(ctx, cmd.OutOrStdout(), e, opts)
	})
	return cmd
}

// generateText streams the prompt and what follows it, and ends the last line.
func generateText(ctx context.Context, w io.Writer, e *runtime.Experiment, opts runtime.GenerateOptions) error {
	// The prompt waits for the first token, so that a refusal prints no text.
	waiting, midLine := opts.Prompt, false
	emit := func(text string) error {
		if text, waiting = waiting+text, ""; text == "" {
			return nil
		}
		midLine = !strings.HasSuffix(text, "\n")
		_, err := io.WriteString(w, text)
		return err
	}
	err := e.Generate(ctx, opts, emit)
	if err == nil {
		err = emit("")
	}
	if midLine {
		fmt.Fprintln(w)
	}
	return err
}

func generateJSON(ctx context.Context, w io.Writer, e *runtime.Experiment, opts runtime.GenerateOptions) error {
	var all strings.Builder
	err := e.Generate(ctx, opts, func(text string) error {
		_, err := all.WriteString(text)
		return err
	})
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // for the sake of <unk>
	return encoder.Encode(map[string]string{"prompt": opts.Prompt, "text": all.String()})
}
