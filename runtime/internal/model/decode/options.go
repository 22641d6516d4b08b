package decode

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/usage"
	"github.com/lingo/lingo/runtime/task"
)

// Options say how tokens are chosen, and when a text ends. The zero value takes the
// likeliest token each time. The formulas are those of transformers.
type Options struct {
	// MaxTokens bounds those of each text. 0 means 200, or for a translation twice those of its source and 20 more.
	MaxTokens int

	Temperature float64 // divides the logits; 0 takes the likeliest token
	TopK        int     // sample among this many of the likeliest; 0 for all
	TopP        float64 // sample among the fewest of the likeliest that have this probability together; 0 for all
	// Seed and a text's place among those of a call decide its samples.
	Seed int64
	// RepetitionPenalty divides the positive score of a token that the text has, and multiplies a negative one. 0 means 1.
	RepetitionPenalty float64

	Beams int // searches with so many beams, if it is above 1
	// LengthPenalty is the power of its length by which a beam's log probability is divided. nil means 1.
	LengthPenalty *float64

	Stop      []string // each ends a text, which is cut before it
	EndTokens []int32  // each ends a text, as the model's own do

	// Context is how many tokens a language model sees. 0 means all that it has positions
	// for if its weights are published, and otherwise as many as in training.
	Context int
	// BatchSize is how many texts are decoded together, which changes none of them. 0 means 32.
	BatchSize int
}

// The defaults of [Options].
const (
	defaultMaxTokens = 200
	defaultBatchSize = 32
)

// maxBeams bounds [Options.Beams].
const maxBeams = 1024

// OptionsOf returns those that a task's eval.decoder sets.
func OptionsOf(t task.Task) Options {
	d := t.TaskBase().Eval.Decoding()
	if d == nil {
		return Options{}
	}
	opts := Options{Beams: d.Beams, LengthPenalty: d.LengthPenalty, Stop: d.Stop, BatchSize: d.BatchSize}
	if d.MaxTokens != nil {
		opts.MaxTokens = *d.MaxTokens
	}
	if d.RepetitionPenalty != 1 {
		opts.RepetitionPenalty = d.RepetitionPenalty
	}
	return opts
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// Validate refuses options that are out of range, or that would have no effect. It names them as flags.
func (o Options) Validate() error {
	switch {
	case o.MaxTokens < 0:
		return usage.Errorf("--max-tokens: got %d, want at least 0", o.MaxTokens)
	case o.Temperature < 0 || !finite(o.Temperature):
		return usage.Errorf("--temperature: got %v, want a finite number of at least 0", o.Temperature)
	case o.TopK < 0:
		return usage.Errorf("--top-k: got %d, want at least 1, or 0 for all tokens", o.TopK)
	case !(o.TopP >= 0 && o.TopP <= 1):
		return usage.Errorf("--top-p: got %v, want a probability of at most 1", o.TopP)
	case o.RepetitionPenalty < 0 || !finite(o.RepetitionPenalty):
		return usage.Errorf("--repetition-penalty: got %v, want a finite number above 0; 1 is none", o.RepetitionPenalty)
	case o.Beams < 0 || o.Beams > maxBeams:
		return usage.Errorf("--beams: got %d, want 1 to %d", o.Beams, maxBeams)
	case o.Beams > 1 && (o.Temperature > 0 || o.TopK > 0 || o.TopP > 0):
		return usage.Errorf("--beams searches and does not sample, so --temperature, --top-k and --top-p have no effect; leave them out")
	case o.LengthPenalty != nil && !(math.Abs(*o.LengthPenalty) <= 10):
		return usage.Errorf("--length-penalty: got %v, want a number from -10 to 10", *o.LengthPenalty)
	case o.LengthPenalty != nil && o.Beams <= 1:
		return usage.Errorf("--length-penalty has no effect unless --beams is at least 2")
	case slices.Contains(o.Stop, ""):
		return usage.Errorf("--stop: got an empty text, which would end every text at once")
	case o.Context < 0:
		return usage.Errorf("--context: got %d, want at least 1", o.Context)
	case o.BatchSize < 0:
		return usage.Errorf("--batch-size: got %d, want at least 1", o.BatchSize)
	}
	return nil
}
