package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/data/pretrained"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/decode"
	"github.com/lingo/lingo/runtime/internal/model/family"
	"github.com/lingo/lingo/runtime/internal/store/hub"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// GenerateOptions says which model continues a text, and how.
type GenerateOptions struct {
	model.RunOptions
	Task        string  // of a MultiTask; "" if it has only one language model
	Best        bool    // use the checkpoint that train.keep_best chose, not the newest
	Prompt      string  // "" starts as after a line end
	MaxTokens   int     // how many to sample
	Temperature float64 // divides the logits; 0 takes the likeliest token
	TopK        int     // sample among this many of the likeliest; 0 for all
	Seed        int64
}

// Generate continues the prompt with the experiment's bundle or run. For each token it
// gives emit the characters that this completes.
func Generate(ctx context.Context, c model.Config, opts GenerateOptions, emit func(text string) error) error {
	how := decode.Options{MaxTokens: opts.MaxTokens, Temperature: opts.Temperature, TopK: opts.TopK, Seed: opts.Seed}
	if err := cmp.Or(checkText("--prompt", opts.Prompt), how.Validate()); err != nil {
		return err
	}
	g, err := NewGenerator(c, PredictorOptions{opts.RunOptions, opts.Task, opts.Best})
	if err != nil {
		return err
	}
	defer g.Close()
	if opts.MaxTokens > 0 {
		_, err = g.Generate(ctx, opts.Prompt, how, emit)
	}
	return err
}

func checkText(name, text string) error {
	if !utf8.ValidString(text) {
		return usage.Errorf("%s: got %.40q, which is not valid UTF-8", name, text)
	}
	return nil
}

// A Generator is a trained language model or translator, which keeps its weights
// from call to call. It is not safe for concurrent use.
type Generator struct {
	trained *model.Trained
	task    multitask.Member
	opts    model.RunOptions
	ends    []int32         // besides its tokenizer's
	engine  *model.Engine   // nil until something is computed
	decoder *decode.Decoder // likewise
	closed  bool
}

// NewGenerator finds the weights of the experiment's bundle or run.
func NewGenerator(c model.Config, opts PredictorOptions) (*Generator, error) {
	if err := model.CheckOptions(opts.RunOptions); err != nil {
		return nil, err
	}
	m, err := c.Build()
	if err != nil {
		return nil, err
	}
	name, err := chooseGenerator(m, opts.Task)
	if err != nil {
		return nil, err
	}
	trained, err := m.Trained(opts.RunOptions, opts.Best, "generate from")
	if err != nil {
		return nil, err
	}
	g := &Generator{trained: trained, opts: opts.RunOptions}
	if !trained.KeepsAdapters(g.opts) {
		g.trained, err = trained.Merged()
	}
	if err == nil {
		g.task = g.trained.Tasks.Member(name)
		g.ends, err = publishedEnds(m, opts.Log)
	}
	if err != nil {
		trained.Close()
		return nil, err
	}
	return g, nil
}

// publishedEnds returns the tokens at which transformers ends a text of a model that is used as it
// was published, and warns of the model's other settings for decoding.
func publishedEnds(m *model.Model, log io.Writer) ([]int32, error) {
	if !m.AsPublished {
		return nil, nil
	}
	source, err := hub.Open(context.Background(), m.Published[0].From.Source.Path())
	if err != nil {
		return nil, err
	}
	d, err := family.Describe(context.Background(), source)
	if err != nil {
		return nil, err
	}
	if settings := d.DecodingSettings(); settings != nil {
		usage.Logf(log, "warning: %s: its generation_config.json has %s, which transformers follows; lingo decodes only as its flags say", source, strings.Join(settings, ", "))
	}
	return d.EndTokens()
}

// start opens the device, unless that was done.
func (g *Generator) start() (err error) {
	if g.closed {
		return errors.New("the generator is closed")
	}
	if g.engine == nil {
		if g.engine, err = g.trained.Serve(g.opts, "generating"); err != nil {
			return err
		}
	}
	if g.decoder == nil {
		g.decoder, err = decode.Open(g.engine.Engine, g.task.Name, g.trained.Progress(g.task.Name))
	}
	return model.NameMisfit(g.trained.Path, err)
}

// stop frees the device.
func (g *Generator) stop() {
	if g.engine != nil {
		g.engine.Close()
	}
	g.engine, g.decoder, g.closed = nil, nil, true
}

// Close frees the generator's device, and closes its checkpoint.
func (g *Generator) Close() {
	g.stop()
	g.trained.Close()
}

// Translates reports whether the model writes a text for a source, as opposed to continuing a prompt.
func (g *Generator) Translates() bool { return task.Translates(g.task.Task) }

// Options returns those with which the experiment's eval.decoder decodes.
func (g *Generator) Options() decode.Options { return decode.OptionsOf(g.task.Task) }

// Generate continues a prompt, or translates it. If emit is not nil, it gets for each
// token the characters that this settles, which may be none. With beams, those come at the end.
func (g *Generator) Generate(ctx context.Context, prompt string, opts decode.Options, emit func(text string) error) (decode.Generation, error) {
	p, err := g.prompt(prompt)
	if err != nil {
		return decode.Generation{}, err
	}
	return g.stream(ctx, p, opts, emit)
}

// GenerateAll is Generate for many prompts, which it decodes in batches. Each has samples of its own.
func (g *Generator) GenerateAll(ctx context.Context, prompts []string, opts decode.Options) (_ []decode.Generation, err error) {
	all := make([]decode.Prompt, len(prompts))
	for i, prompt := range prompts {
		if all[i], err = g.prompt(prompt); err != nil {
			return nil, fmt.Errorf("prompt %d: %w", i+1, err)
		}
		all[i].Number, all[i].Place = i, fmt.Sprint("prompt ", i+1)
	}
	return g.decode(ctx, all, opts, nil)
}

// CheckChat returns an error unless the model can hold a chat.
func (g *Generator) CheckChat() error {
	if t := model.Vocabulary(g.task).Pretrained(); g.Translates() || t == nil || !t.HasChatTemplate() {
		return usage.Errorf("a chat needs a language model whose tokenizer has a chat template, and this one has none; give it a text to continue with --prompt")
	}
	return nil
}

// Chat is Generate for the next answer of a conversation, which the model's template spells.
func (g *Generator) Chat(ctx context.Context, messages []pretrained.Message, opts decode.Options, emit func(text string) error) (decode.Generation, error) {
	err := g.CheckChat()
	for _, m := range messages {
		err = cmp.Or(err, checkText("a message", m.Content))
	}
	if err != nil {
		return decode.Generation{}, err
	}
	tokenizer := model.Vocabulary(g.task).Pretrained()
	ids, err := tokenizer.EncodeChat(messages, true)
	if err != nil {
		return decode.Generation{}, err
	}
	end, err := tokenizer.EndOfTurn()
	if err != nil {
		return decode.Generation{}, err
	}
	opts.EndTokens = append(slices.Clip(opts.EndTokens), end)
	return g.stream(ctx, decode.Prompt{IDs: ids, Resumes: true}, opts, emit)
}

func (g *Generator) prompt(text string) (p decode.Prompt, err error) {
	if err := checkText("--prompt", text); err != nil {
		return p, err
	}
	switch vocabulary := model.Vocabulary(g.task); {
	case g.Translates():
		var source inputs.Text
		source, err = model.TextsOf(g.task).Source(text, g.task.InputLimits())
		if p.IDs = source.IDs; source.Truncated {
			usage.Logf(g.opts.Log, "warning: the source %.40q is cut to the %d tokens of its feature's max_length", text, len(p.IDs))
		}
	case vocabulary.Pretrained() != nil:
		p.IDs, err = vocabulary.Pretrained().Encode(text)
	case model.LearnsAnswers(g.task):
		p.IDs, err = vocabulary.Append([]int32{vocabulary.StartOfLine()}, []byte(text))
	default:
		p.IDs, err = vocabulary.Encode(text)
	}
	if p.Text = text; err != nil {
		return p, usage.Errorf("--prompt: %w", err)
	}
	return p, nil
}

func (g *Generator) stream(ctx context.Context, p decode.Prompt, opts decode.Options, emit func(text string) error) (decode.Generation, error) {
	results, err := g.decode(ctx, []decode.Prompt{p}, opts, func(_ int, text string) error {
		if emit == nil {
			return nil
		}
		return emit(text)
	})
	if err != nil {
		return decode.Generation{}, err
	}
	if g.Translates() && !results[0].Ended {
		usage.Logf(g.opts.Log, "warning: the text was cut short at %d tokens; see --max-tokens", len(results[0].IDs))
	}
	return results[0], nil
}

func (g *Generator) decode(ctx context.Context, prompts []decode.Prompt, opts decode.Options, emit func(int, string) error) ([]decode.Generation, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	if err := g.start(); err != nil {
		return nil, err
	}
	for _, p := range prompts {
		if g.decoder.Overflows(p.IDs, opts) {
			usage.Logf(g.opts.Log, "warning: %s has %d tokens, of which the model sees the last %d; see --context", cmp.Or(p.Place, "the prompt"), len(p.IDs), g.decoder.Context(opts))
		}
	}
	for _, id := range g.ends {
		if g.decoder.Has(id) { // A small model may have kept the ids of a large one's config.
			opts.EndTokens = append(slices.Clip(opts.EndTokens), id)
		}
	}
	results, err := g.decoder.Generate(ctx, prompts, opts, emit)
	return results, model.NameMisfit(g.trained.Path, err)
}

// chooseGenerator checks the name of a task or, given none, finds the only one that generates.
func chooseGenerator(m *model.Model, name string) (_ string, err error) {
	if m.Bundle != nil || name != "" {
		if name, err = chooseTask(m.Config, name); err != nil {
			return "", err
		}
	}
	subject, class, candidates := "the experiment", m.Tasks.Root.ClassName(), m.Tasks.Members
	if name != "" {
		t := m.Tasks.Member(name)
		subject, class, candidates = "the task "+name, t.TaskBase().ClassName(), []multitask.Member{t}
	}
	var names []string
	for _, t := range candidates {
		if task.Generates(t.Task) || task.Translates(t.Task) {
			names = append(names, t.Name)
		}
	}
	switch {
	case len(names) == 0:
		return "", usage.Errorf("%s is a %s; only a LanguageModel generates text, or a Seq2Seq", subject, class)
	case len(names) > 1:
		return "", usage.Errorf("the experiment has %d language models; choose one with --task: %s", len(names), strings.Join(names, ", "))
	case !model.ReadsText(m.Tasks.Member(names[0])):
		return "", usage.Errorf("%s's input has no tokenizer, so its ids cannot be turned into text", subject)
	}
	return names[0], nil
}
