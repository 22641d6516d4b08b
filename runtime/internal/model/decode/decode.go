// Package decode writes text with a language model or a translator. It is greedy, samples or
// searches beams, and serves generate, predict and the decoder job alike.
package decode

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// A Prompt is what a language model continues, or the source that a translator reads.
type Prompt struct {
	IDs []int32
	// Text is that of IDs, if the user wrote it and it may end inside a token.
	Text string
	// Rest is the end of the prompt that IDs leave out. Where the model begins by writing it, it is no part of the text.
	Rest string
	// Number picks the stream of its samples.
	Number int
	// Place says where it is from, for messages. It may be empty.
	Place string
	// Resumes says that it may well begin as the last such prompt and its text did, as in a chat.
	Resumes bool
}

// A Generation is what a model has written for one prompt.
type Generation struct {
	// Text has no end token, and is cut before a stop string.
	Text string
	// IDs has every token that was chosen. If the prompt ended inside a token, the first may be that whole token.
	IDs []int32
	// Ended is false if a limit on its tokens cut the text short.
	Ended bool
}

// A Decoder writes text with one task of an engine.
type Decoder struct {
	model      *engine.Decoder
	task       task.Task
	vocabulary *text.Vocabulary // of what it writes
}

// Open returns a decoder over the engine's present weights, which must be closed. Several ranks call it together.
func Open(e *engine.Engine, name string, at engine.Progress) (*Decoder, error) {
	m, err := e.Decoder(name, at)
	if err != nil {
		return nil, err
	}
	t := e.Tasks().Member(name).Task
	d := &Decoder{model: m, task: t, vocabulary: model.Vocabulary(t)}
	if task.Translates(t) {
		d.vocabulary = model.TextsOf(t).TokenizerOf(input.Labels).Vocabulary()
	}
	return d, nil
}

// Close frees the decoder's caches.
func (d *Decoder) Close() { d.model.Close() }

// Has reports whether the model has a logit for a token.
func (d *Decoder) Has(id int32) bool { return id >= 0 && int(id) < d.model.Traits().Vocabulary }

// Context returns how many tokens the model sees of the text that it writes, or 0 for all.
func (d *Decoder) Context(opts Options) int {
	switch traits := d.model.Traits(); {
	case opts.Context > 0:
		return opts.Context
	case !traits.Positional:
		return 0
	case task.Translates(d.task) || len(registry.Find[*task.Pretrained](d.task)) > 0:
		return traits.Limit
	default: // What a small model makes of positions that it never trained on is noise.
		return min(traits.Trained, cmp.Or(traits.Limit, traits.Trained))
	}
}

// Overflows reports whether the model sees only the end of a prompt.
func (d *Decoder) Overflows(prompt []int32, opts Options) bool {
	context := d.Context(opts)
	return !task.Translates(d.task) && context > 0 && len(prompt) > context
}

func (d *Decoder) newSearch(opts Options) (*search, error) {
	traits, v := d.model.Traits(), d.vocabulary
	s := &search{
		Options: opts, model: d.model, vocabulary: v.Len(), start: v.StartOfLine(),
		ends: slices.Clone(opts.EndTokens), context: d.Context(opts), positional: traits.Positional,
	}
	if v.Pretrained() != nil {
		s.vocabulary = traits.Vocabulary
	}
	switch {
	case task.Translates(d.task):
		var end int32
		s.start, end = d.task.(task.Translator).Delimiters()
		s.ends = append(s.ends, end)
	case v.Pretrained() != nil || model.LearnsAnswers(d.task):
		s.ends = append(s.ends, v.EndOfLine())
	default:
		_, s.byLine = model.InputsOf[text.Input](d.task.TaskBase().Input)[0].(text.LineInput)
	}
	s.spared = v.Pretrained() == nil && len(s.ends) > len(opts.EndTokens)
	slices.Sort(s.ends)
	s.ends = slices.Compact(s.ends)
	if i := slices.IndexFunc(opts.EndTokens, func(id int32) bool { return !d.Has(id) }); i >= 0 {
		return nil, usage.Errorf("--end-token: got %d, want an id below %d", opts.EndTokens[i], traits.Vocabulary)
	}
	switch {
	case opts.Context > 0 && task.Translates(d.task):
		return nil, usage.Errorf("--context has no effect, since a translator sees all of its text; use --max-tokens")
	case traits.Limit > 0 && opts.Context > traits.Limit:
		return nil, usage.Errorf("--context: got %d, but the model has only %d positions", opts.Context, traits.Limit)
	case opts.Beams > 1 && traits.Single != nil:
		return nil, usage.Errorf("--beams: the model can decode only one row at a time: %s", traits.Single.Error())
	}
	return s, opts.Validate()
}

// Generate writes a text for each prompt. If emit is not nil, it gets for each token the number of
// its prompt among these and the characters that it settles, which may be none. With beams, those come at the end.
func (d *Decoder) Generate(ctx context.Context, prompts []Prompt, opts Options, emit func(prompt int, text string) error) ([]Generation, error) {
	s, err := d.newSearch(opts)
	if err != nil {
		return nil, err
	}
	if emit == nil {
		emit = func(int, string) error { return nil }
	}
	size := cmp.Or(opts.BatchSize, defaultBatchSize)
	if traits := d.model.Traits(); traits.Single != nil || traits.Level && !task.Translates(d.task) {
		size = 1
	}
	// Prompts of like length waste the least on padding. The longest come first, so that what does not fit fails at once.
	order := make([]int, len(prompts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(prompts[b].IDs) - len(prompts[a].IDs) })
	results := make([]Generation, len(prompts))
	for some := range slices.Chunk(order, size) {
		rows, transcripts := make([]*row, len(some)), make([]*transcript, len(some))
		for j, i := range some {
			rows[j], transcripts[j] = d.newRow(s, prompts[i], func(text string) error { return emit(i, text) })
		}
		if err := s.run(ctx, rows); err != nil {
			if tooLong, ok := errors.AsType[*engine.SourceError](err); ok {
				tooLong.Place = prompts[some[0]].Place
			}
			return nil, err
		}
		for j, i := range some {
			if rest := transcripts[j].flush(); rest != "" {
				if err := emit(i, rest); err != nil {
					return nil, err
				}
			}
			results[i] = Generation{transcripts[j].text.String(), transcripts[j].ids, rows[j].ended}
		}
	}
	return results, nil
}

// stream returns that of a prompt's samples. With the seed 0, stream 0 begins with 0.99993, which picks one of a large
// vocabulary's last tokens, such as its end token. lingo's own vocabularies keep it, so that a seed keeps its text.
func (d *Decoder) stream(p Prompt) uint64 {
	if d.vocabulary.Pretrained() != nil {
		return uint64(p.Number) + 1
	}
	return uint64(p.Number)
}

func (d *Decoder) newRow(s *search, p Prompt, emit func(string) error) (*row, *transcript) {
	r := &row{prompt: p.IDs, resumes: p.Resumes, left: cmp.Or(s.MaxTokens, defaultMaxTokens), random: rand.New(rand.NewPCG(uint64(s.Seed), d.stream(p)))}
	after := p.Text
	if task.Translates(d.task) {
		r.prompt, r.source, after = []int32{s.start}, p.IDs, ""
		r.left = cmp.Or(s.MaxTokens, 2*len(p.IDs)+20)
		r.left = min(r.left, cmp.Or(s.context, r.left))
	} else if p.Text != "" {
		r.extensions = d.vocabulary.Extensions(p.IDs)
	}
	newTranscript := func() *transcript {
		return &transcript{characters: d.vocabulary.NewDecoder(after), published: d.vocabulary.Pretrained() != nil, stops: s.Stop, ends: s.ends, owed: p.Rest}
	}
	t := newTranscript()
	r.take = func(id int32, replaced []int32) (bool, error) {
		err := emit(t.next(id, replaced))
		return t.stopped, err
	}
	r.stops = func(ids []int32) bool {
		if len(s.Stop) == 0 {
			return false
		}
		trial := newTranscript()
		trial.held, trial.owed = t.held, t.owed
		for _, id := range ids {
			trial.next(id, nil)
		}
		return trial.stopped
	}
	return r, t
}

// run takes rows from their prompts to their ends.
func (s *search) run(ctx context.Context, rows []*row) error {
	b := &batch{search: s, rows: rows}
	if err := b.endPrompts(ctx); err != nil {
		return err
	}
	if s.Beams <= 1 {
		return b.sample(ctx)
	}
	// Beams cannot slide, so a row whose context fills keeps its best text, and is searched again from there.
	for rows = slices.Clone(rows); ; {
		if rows = slices.DeleteFunc(rows, func(r *row) bool { return !r.open() }); len(rows) == 0 {
			return nil
		}
		if err := s.searchBeams(ctx, rows); err != nil {
			return err
		}
	}
}

var lineEnds = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

// Line returns the text with a space for each line end in it, so that a file has one line for each text.
func (g Generation) Line() string { return lineEnds.Replace(g.Text) }
