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
	s.reset()
	return s
}

func (s *Sampler) reset() {
	s.keepLast(0)
	if s.opts.ByLine {
		s.Append(s.opts.EndOfLine)
	}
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
	s.candidates = s.candidates[:0]
	for id, logit := range logits[:s.opts.Vocabulary] {
		s.candidates = append(s.candidates, candidate{id: int32(id), logit: float64(logit)})
	}
	c, err := s.draw()
	if err == nil {
		s.Append(c.id)
	}
	return c.id, err
}

// Begin starts the text with a prompt that may end inside a token. For each of the prompt's
// last few ids, extensions has the longer tokens that could replace it and those after it.
// Begin draws among these endings and the prompt's own, by the probability of each as a
// whole, and returns the ids that the text then has.
func (s *Sampler) Begin(ctx context.Context, prompt []int32, extensions [][]int32) ([]int32, error) {
	first, last := len(prompt)-len(extensions), len(prompt)-1
	s.Append(prompt[:first]...)
	if len(extensions) == 0 {
		return prompt, nil
	}
	var before float64 // the log probability of the prompt's own ids so far
	s.candidates = s.candidates[:0]
	for at := first; at <= last; at++ {
		logits, err := s.feed(ctx)
		if err != nil {
			return nil, err
		}
		offset := before - logSumExp(logits[:s.opts.Vocabulary])
		for _, id := range extensions[at-first] {
			s.candidates = append(s.candidates, candidate{id, offset + float64(logits[id]), at})
		}
		if before = offset + float64(logits[prompt[at]]); at < last {
			s.Append(prompt[at])
		}
	}
	s.candidates = append(s.candidates, candidate{prompt[last], before, last})
	c, err := s.draw()
	if err != nil {
		return nil, err
	}
	if c.at < last { // A model cannot take tokens back.
		s.reset()
		s.Append(prompt[:c.at]...)
	}
	s.Append(c.id)
	return append(prompt[:c.at:c.at], c.id), nil
}

func logSumExp(logits []float32) float64 {
	var sum float64
	most := float64(slices.Max(logits))
	for _, logit := range logits {
		sum += math.Exp(float64(logit) - most)
	}
	return most + math.Log(sum)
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
	at    int // its place in the prompt, if it ends one
}

func likelierFirst(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.logit, a.logit), cmp.Compare(a.id, b.id))
}

// draw samples one of the candidates.
func (s *Sampler) draw() (candidate, error) {
	if slices.ContainsFunc(s.candidates, func(c candidate) bool { return math.IsNaN(c.logit) || math.IsInf(c.logit, 0) }) {
		return candidate{}, errors.New("the model's predictions are not finite; its training has diverged")
	}
	best := slices.MinFunc(s.candidates, likelierFirst)
	if s.opts.Temperature == 0 {
		return best, nil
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
			return c, nil
		}
	}
	return best, nil // only rounding leads here
}
