package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/runtime"
)

func newTokenize() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tokenize MODEL FILE",
		Short: "Print the token ids of a text file",
		Long: `Print the ids of the whole file as one JSON array, with the special tokens that a
published model expects around a text.

MODEL is hf://ORG/NAME or a model's folder. It may also be a run or a bundle.`,
		Example: `  lingo tokenize hf://openai-community/gpt2 story.txt
  lingo tokenize runs/NAME-HASH story.txt`,
	}
	var opts runtime.TokenizerOptions
	experiment := takeExperiment(cmd)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 2 {
			return fmt.Errorf("got %d arguments, want MODEL and FILE: a published model, a run folder or a bundle, and the text", len(args))
		}
		return nil
	}
	cmd.ValidArgsFunction = nil // any file
	addLogdirFlag(cmd, &opts.Logdir)
	addTaskFlag(cmd, &opts.Task)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts.Options = experiment.options(cmd.ErrOrStderr())
		t, err := runtime.OpenTokenizer(cmd.Context(), args[0], opts)
		if err != nil {
			return err
		}
		ids, err := t.EncodeFile(args[1])
		if err != nil {
			return err
		}
		if ids == nil {
			ids = []int32{} // which is not null
		}
		return json.NewEncoder(cmd.OutOrStdout()).Encode(ids)
	}
	return cmd
}
