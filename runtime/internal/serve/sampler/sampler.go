// Package sampler draws tokens from a language model, one after another.
package sampler

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

// A Model reads a text one token at a time.
type Model interface {
	// Context returns how many tokens it can hold, or 0 if there is no limit.
	Context() int
	// Reset forgets all tokens.
	Reset()
	// Next appends a token, and returns the logits of the one after.
	Next(token int) ([]float32, error)
}

// Options says how to draw.
type Options struct {
	Vocabulary  int     // ids from this on are never drawn
	EndOfLine   int32   // what an empty text starts from
	ByLine      bool    // the model knows single lines, each after an EndOfLine
	Temperature float64 // 0 takes the likeliest token
	TopK        int     // 0 for all
	Seed        uint64
}

// A Sampler continues a text.
type Sampler struct {
	model  Model
	opts   Options
	random *rand.Rand

	text []int32 // what the model is to know
	fed  int     // how much of that it has seen

	candidates []candidate
}

// New returns a Sampler with an empty text.
func New(model Model, opts Options) *Sampler {
	s := &Sampler{model: model, opts: opts, random: rand.New(rand.NewPCG(opts.Seed, 0))}
	if opts.ByLine {
		s.Append(opts.EndOfLine)
	}
	return s
}

// Append adds tokens to the text.
func (s *Sampler) Append(ids ...int32) {
	for _, id := range ids {
		if s.opts.ByLine && id == s.opts.EndOfLine {
			s.keepLast(0)
		}
		s.text = append(s.text, id)
	}
}

// Next draws a token, and adds it to the text.
func (s *Sampler) Next(ctx context.Context) (int32, error) {
	logits, err := s.feed(ctx)
	if err != nil {
		return 0, err
	}
	id, err := s.draw(logits[:s.opts.Vocabulary])
	if err == nil {
		s.Append(id)
	}
	return id, err
}

// feed shows the model the rest of the text, and returns its last logits.
func (s *Sampler) feed(ctx context.Context) (logits []float32, err error) {
	switch limit := s.model.Context(); {
	case len(s.text) == 0:
		s.Append(s.opts.EndOfLine)
	case limit == 0 || len(s.text) <= limit:
	case s.fed == 0:
		s.keepLast(limit)
	default:
		// Sliding by one token would redo the whole context for each.
		s.keepLast(max(limit/2, 1))
	}
	if s.fed == 0 {
		s.model.Reset()
	}
	for ; s.fed < len(s.text); s.fed++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if logits, err = s.model.Next(int(s.text[s.fed])); err != nil {
			return nil, err
		}
	}
	return logits, nil
}

func (s *Sampler) keepLast(n int) {
	s.text, s.fed = slices.Delete(s.text, 0, len(s.text)-n), 0
}

type candidate struct {
	id    int32
	logit float64
}

func likelierFirst(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.logit, a.logit), cmp.Compare(a.id, b.id))
}

func (s *Sampler) draw(logits []float32) (int32, error) {
	s.candidates = s.candidates[:0]
	for id, logit := range logits {
		c := candidate{int32(id), float64(logit)}
		if math.IsNaN(c.logit) || math.IsInf(c.logit, 0) {
			return 0, errors.New("the model's predictions are not finite; its training has diverged")
		}
		s.candidates = append(s.candidates, c)
	}
	best := slices.MinFunc(s.candidates, likelierFirst)
	if s.opts.Temperature == 0 {
		return best.id, nil
	}
	if k := s.opts.TopK; 0 < k && k < len(s.candidates) {
		slices.SortFunc(s.candidates, likelierFirst)
		s.candidates = s.candidates[:k]
	}
	weight := func(c candidate) float64 { return math.Exp((c.logit - best.logit) / s.opts.Temperature) }
	var total float64
	for _, c := range s.candidates {
		total += weight(c)
	}
	left := total * s.random.Float64()
	for _, c := range s.candidates {
		if left -= weight(c); left < 0 {
			return c.id, nil
		}
	}
	return best.id, nil // only rounding leads here
}
