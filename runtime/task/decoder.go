package task

import (
	"slices"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/learner/textmetric"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

var defaultDecoder = Decoder{Beams: 1, RepetitionPenalty: 1, BatchSize: 32}

func init() { registry.Register(defaultDecoder) }

// Decoder says which splits are decoded, when, and how.
type Decoder struct {
	registry.Node     `doc:"Has evaluation write a text for each sample, keep those in the run folder, and log the text metrics of eval.metrics. predict decodes in the same way."`
	Splits            []string `param:"splits" minlen:"1" doc:"The splits to decode. None means all that are evaluated."`
	IntervalSteps     *int     `param:"interval_steps" min:"0" doc:"Steps between decodings, each of which comes with an evaluation. None decodes at every evaluation, and 0 only when training ends."`
	SamplesPerSummary *int     `param:"samples_per_summary" affects:"evaluation" min:"0" doc:"Samples of each split to decode, from its start. 0 means all, and None as many as are evaluated."`
	Beams             int      `param:"beams" affects:"evaluation" min:"1" max:"1024" doc:"The beams of the search. 1 takes the likeliest token each time."`
	LengthPenalty     *float64 `param:"length_penalty" affects:"evaluation" min:"-10" max:"10" doc:"The power of its length by which a beam's log probability is divided. None means 1."`
	RepetitionPenalty float64  `param:"repetition_penalty" affects:"evaluation" above:"0" doc:"Above 1, makes the tokens that a text has already less likely."`
	MaxTokens         *int     `param:"max_tokens" affects:"evaluation" min:"1" max:"16777216" doc:"The most tokens of a text. None means twice those of the source and 20 more, or 200 for a language model."`
	Stop              []string `param:"stop" affects:"evaluation" doc:"Strings that end a text, which is cut before them."`
	BatchSize         int      `param:"batch_size" min:"1" max:"65536" doc:"Samples that are decoded together. The texts are the same for any number."`
}

// Validate refuses settings that would have no effect.
func (d *Decoder) Validate() error {
	switch {
	case d.LengthPenalty != nil && d.Beams == 1:
		return d.Errorf("length_penalty", "has no effect unless beams is at least 2")
	case slices.Contains(d.Stop, ""):
		return d.Errorf("stop", "has an empty string, which would end every text at once")
	}
	return nil
}

// Decodes reports whether d, which may be nil, decodes the split of that name when it is evaluated.
func (d *Decoder) Decodes(split string) bool {
	return d != nil && (d.Splits == nil || slices.Contains(d.Splits, split))
}

// Decoding returns Decoder or, if only metrics of text call for one, the default. It is nil if nothing is decoded.
func (e *Eval) Decoding() *Decoder {
	if e.Decoder == nil && e.TextMetrics() != nil {
		return new(defaultDecoder)
	}
	return e.Decoder
}

// TextMetrics returns those of Metrics that score decoded text.
func (e *Eval) TextMetrics() (found []textmetric.Metric) {
	for _, m := range e.SplitMetrics() {
		if m, ok := m.(textmetric.Metric); ok {
			found = append(found, m)
		}
	}
	return found
}

// DecodedNames returns the names of what decoding logs.
func (e *Eval) DecodedNames() (names []string) {
	if e.Decoding() == nil {
		return nil
	}
	for _, m := range e.TextMetrics() {
		names = append(names, m.MetricBase().Name)
	}
	return append(names, summary.NumDecoded, summary.NumUnfinished)
}
