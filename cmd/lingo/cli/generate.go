package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lingo/lingo/runtime"
)

// searchFlags are those of the commands that decode text.
type searchFlags struct {
	cmd           *cobra.Command
	opts          runtime.DecodeOptions
	lengthPenalty float64
}

// takeSearch adds the flags. Where maxTokens is 0, the limit follows from the source.
func takeSearch(cmd *cobra.Command, maxTokens int) *searchFlags {
	f, flags := &searchFlags{cmd: cmd}, cmd.Flags()
	limit := "write at most `N` tokens"
	if maxTokens == 0 {
		limit += " (default twice the source's and 20 more)"
	}
	flags.IntVar(&f.opts.MaxTokens, "max-tokens", maxTokens, limit)
	flags.IntVar(&f.opts.Beams, "beams", 1, "search with `N` beams")
	flags.Float64Var(&f.lengthPenalty, "length-penalty", 1, "divide a beam's log probability by its length to the power `P`")
	flags.Float64Var(&f.opts.RepetitionPenalty, "repetition-penalty", 1, "above 1, `P` makes the tokens that the text has already less likely")
	flags.StringArrayVar(&f.opts.Stop, "stop", nil, "end the text before `STRING`; may be repeated")
	for _, name := range []string{"max-tokens", "beams", "length-penalty", "repetition-penalty", "stop"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
	return f
}

// over returns opts with the flags that were given, and the name of one of those.
func (f *searchFlags) over(opts runtime.DecodeOptions) (_ runtime.DecodeOptions, given string) {
	has := func(name string) bool {
		if f.cmd.Flags().Changed(name) {
			given = name
		}
		return given == name
	}
	if has("max-tokens") {
		opts.MaxTokens = f.opts.MaxTokens
	}
	if has("beams") {
		if opts.Beams = f.opts.Beams; opts.Beams == 1 {
			opts.LengthPenalty = nil
		}
	}
	if has("length-penalty") {
		opts.LengthPenalty = &f.lengthPenalty
	}
	if has("repetition-penalty") {
		opts.RepetitionPenalty = f.opts.RepetitionPenalty
	}
	if has("stop") {
		opts.Stop = f.opts.Stop
	}
	return opts, given
}

// A generateCommand holds the flags of generate.
type generateCommand struct {
	cmd            *cobra.Command
	model          runtime.PredictorOptions
	search         *searchFlags
	own            runtime.DecodeOptions // from the flags that predict lacks
	prompt, system string
	chat           bool
	format         string
}

func newGenerate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate EXP",
		Short: "Continue a text with a trained language model",
		Long: `Continue a text with the newest checkpoint of a language model, hold a chat
with it, or translate one text with a Seq2Seq, which searches as its eval.decoder
says, and samples only if a flag for that is given.

It needs only the run folder, and works while the run is training. EXP may also
be a bundle from 'lingo export'.`,
		Example: `  lingo generate runs/NAME-HASH --prompt "ROMEO:"
  lingo generate experiment.star --max-tokens 1000 --temperature 0.8 --top-k 20 --seed 7
  lingo generate runs/NAME-HASH --chat --top-p 0.9`,
	}
	c, flags := &generateCommand{cmd: cmd}, cmd.Flags()
	exp := takeExperiment(cmd)
	exp.bundles = true
	addRunFlags(cmd, &c.model.RunOptions)
	addFrozenFlag(cmd, &c.model.RunOptions)
	c.search = takeSearch(cmd, 200)
	flags.StringVar(&c.prompt, "prompt", "", "the `TEXT` to continue (default a line end)")
	flags.StringVar(&c.model.Task, "task", "", "generate with the task `NAME` of a MultiTask")
	flags.Float64Var(&c.own.Temperature, "temperature", 1, "divide the logits by `T`; 0 always takes the likeliest token")
	flags.IntVar(&c.own.TopK, "top-k", 0, "sample among the `K` likeliest tokens (default all)")
	flags.Float64Var(&c.own.TopP, "top-p", 0, "sample among the likeliest tokens that have the probability `P` together (default all)")
	flags.Int64Var(&c.own.Seed, "seed", 0, "seed the samples with `N` (default 0)")
	flags.Int32SliceVar(&c.own.EndTokens, "end-token", nil, "also end the text at the tokens `ID,...`")
	flags.IntVar(&c.own.Context, "context", 0, "let the model see `N` tokens (default as in training, or all that a published model can)")
	flags.BoolVar(&c.chat, "chat", false, "answer --prompt, or else each line of the standard input, through the model's chat template")
	flags.StringVar(&c.system, "system", "", "begin the chat with the system message `TEXT`")
	for _, name := range []string{"prompt", "task", "temperature", "top-k", "top-p", "seed", "end-token", "context", "system"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
	addBestFlag(cmd, &c.model.Best)
	addChoice(cmd, &c.format, "format", "how to print the text", formatText, formatJSON)
	cmd.PreRun = func(*cobra.Command, []string) { delayFirstCollection() }
	cmd.RunE = exp.running(&c.model.RunOptions, c.run)
	return cmd
}

// options returns those of the flags. A language model samples unless it is told to search, and a Seq2Seq the other way round.
func (c *generateCommand) options(g *runtime.Generator) runtime.DecodeOptions {
	var opts runtime.DecodeOptions
	changed := c.cmd.Flags().Changed
	samples := changed("temperature") || changed("top-k") || changed("top-p")
	if g.Translates() && !samples {
		opts = g.Options()
	}
	opts, _ = c.search.over(opts)
	opts.MaxTokens = cmp.Or(opts.MaxTokens, c.search.opts.MaxTokens)
	if changed("temperature") || opts.Beams <= 1 && (samples || !g.Translates()) {
		opts.Temperature = c.own.Temperature
	}
	opts.TopK, opts.TopP, opts.Seed, opts.EndTokens, opts.Context = c.own.TopK, c.own.TopP, c.own.Seed, c.own.EndTokens, c.own.Context
	return opts
}

func (c *generateCommand) run(ctx context.Context, e *runtime.Experiment) error {
	early, _ := c.search.over(c.own)
	if early.Beams, early.LengthPenalty = 0, nil; c.system != "" && !c.chat {
		return usageError{errors.New("--system has no effect without --chat")}
	} else if c.cmd.Flags().Changed("top-p") && c.own.TopP == 0 {
		return usageError{errors.New("--top-p: got 0, want more than that; --temperature 0 takes the likeliest token, and --top-p 1 allows all")}
	} else if err := early.Validate(); err != nil { // What is out of range shows before any run is looked for.
		return err
	}
	g, err := e.Generator(c.model)
	if err != nil {
		return err
	}
	defer g.Close()
	opts := c.options(g)
	if c.chat {
		return c.holdChat(ctx, g, opts)
	}
	echo := c.prompt
	if g.Translates() {
		if echo = ""; !c.cmd.Flags().Changed("prompt") {
			return usageError{errors.New("a Seq2Seq needs a text to translate; give one with --prompt, or a file to 'lingo predict'")}
		}
	}
	_, err = c.print(c.prompt, echo, func(emit func(string) error) (runtime.Generation, error) {
		return g.Generate(ctx, c.prompt, opts, emit)
	})
	return err
}

// holdChat answers the prompt, or else each line of the input.
func (c *generateCommand) holdChat(ctx context.Context, g *runtime.Generator, opts runtime.DecodeOptions) error {
	if err := g.CheckChat(); err != nil {
		return err
	}
	var messages []runtime.Message
	if c.system != "" {
		messages = append(messages, runtime.Message{Role: "system", Content: c.system})
	}
	answer := func(question string) error {
		messages = append(messages, runtime.Message{Role: "user", Content: question})
		result, err := c.print(question, "", func(emit func(string) error) (runtime.Generation, error) {
			return g.Chat(ctx, messages, opts, emit)
		})
		messages = append(messages, runtime.Message{Role: "assistant", Content: result.Text})
		return err
	}
	if c.cmd.Flags().Changed("prompt") {
		return answer(c.prompt)
	}
	for in := bufio.NewReader(c.cmd.InOrStdin()); ; {
		if file, ok := c.cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			fmt.Fprint(c.cmd.ErrOrStderr(), "> ")
		}
		line, err := readLine(ctx, in)
		if line = strings.TrimSpace(line); line != "" {
			if err := answer(line); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readLine gives up when ctx ends, so that Ctrl-C works while it waits.
func readLine(ctx context.Context, in *bufio.Reader) (string, error) {
	var line string
	read := make(chan error, 1)
	go func() {
		var err error
		line, err = in.ReadString('\n')
		read <- err
	}()
	select {
	case err := <-read:
		return line, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// print writes one generation: as JSON, or else as it comes, after echo and with a line end.
func (c *generateCommand) print(prompt, echo string, generate func(emit func(string) error) (runtime.Generation, error)) (result runtime.Generation, err error) {
	w := c.cmd.OutOrStdout()
	if c.cmd.Flags().Changed("max-tokens") && c.search.opts.MaxTokens == 0 {
		generate = func(func(string) error) (runtime.Generation, error) { return runtime.Generation{IDs: []int32{}}, nil }
	}
	if c.format == formatJSON {
		if result, err = generate(nil); err != nil {
			return result, err
		}
		return result, writeJSONLine(w, jsonText{&prompt, result.Text, result.IDs})
	}
	midLine := false
	emit := func(text string) error { // The echo waits for the first token, so that a refusal prints no text.
		if text, echo = echo+text, ""; text == "" {
			return nil
		}
		midLine = !strings.HasSuffix(text, "\n")
		_, err := io.WriteString(w, text)
		return err
	}
	if result, err = generate(emit); err == nil {
		err = emit("")
	}
	if midLine {
		fmt.Fprintln(w)
	}
	return result, err
}

type jsonText struct {
	Prompt *string `json:"prompt,omitempty"`
	Text   string  `json:"text"`
	IDs    []int32 `json:"ids"`
}

func writeJSONLine(w io.Writer, text jsonText) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // for the sake of <unk>
	return encoder.Encode(text)
}
