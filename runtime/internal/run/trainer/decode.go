package trainer

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/learner/textmetric"
	"github.com/lingo/lingo/runtime/internal/model/decode"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/task"
)

// A Decoding is the rows of a split that evaluation also writes a text for.
type Decoding struct {
	Config *task.Decoder
	Texts  []inputs.Text
	// Keep, unless it is nil, is given a line for each text. It is called on rank 0 alone.
	Keep func(step int, lines string) error
}

// At returns the split as it is evaluated at a step: without its decoding, unless that is due or the step may be the run's last.
func (s Split) At(step int, last bool) Split {
	if d := s.Decoding; d != nil && d.Config.IntervalSteps != nil && !every(*d.Config.IntervalSteps, step) && !last {
		s.Decoding = nil
	}
	return s
}

// decode writes and keeps the split's texts, and returns their metrics.
func (s Split) decode(ctx context.Context, e *engine.Engine, at checkpoint.State) ([]engine.Metric, error) {
	d, err := decode.Open(e, s.Task, e.Tasks().Progress(&at, s.Task))
	if err != nil {
		return nil, lone(s.Ranks, fmt.Errorf("decoding %s: %w", s.Source(), err))
	}
	defer d.Close()
	t := e.Tasks().Member(s.Task).Task
	opts := decode.OptionsOf(t)
	results, err := s.decodeTogether(ctx, d, opts)
	if err != nil {
		return nil, fmt.Errorf("decoding %s: %w", s.Source(), err)
	}
	var lines strings.Builder
	written, right, unfinished, truncated := make([]string, len(results)), make([]string, len(results)), 0, 0
	for i, result := range results {
		row := s.Decoding.Texts[i]
		if written[i], right[i] = result.Text, row.Reference; row.Truncated || d.Overflows(row.IDs, opts) {
			truncated++
		}
		if lines.WriteString(result.Line() + "\n"); !result.Ended {
			unfinished++
		}
	}
	if err := s.Ranks.Lead(func() error {
		if s.Decoding.Keep == nil {
			return nil
		}
		return s.Decoding.Keep(at.Step, lines.String())
	}); err != nil {
		return nil, err
	}
	var metrics []engine.Metric
	add := func(name string, value float64) {
		metrics = append(metrics, engine.Metric{Name: name, Sum: value, Report: task.ReportSum})
	}
	for _, m := range t.TaskBase().Eval.TextMetrics() {
		add(m.MetricBase().Name, textmetric.Measure(m, written, right))
	}
	add(summary.NumDecoded, float64(len(results)))
	add(summary.NumUnfinished, float64(unfinished))
	if truncated > 0 {
		add(summary.NumTruncated, float64(truncated))
	}
	return metrics, nil
}

// decodeTogether deals the texts out among the ranks, and gives each rank all the results.
func (s Split) decodeTogether(ctx context.Context, d *decode.Decoder, opts decode.Options) ([]decode.Generation, error) {
	texts, ranks := s.Decoding.Texts, s.Ranks.Size()
	var prompts []decode.Prompt
	for i := s.Ranks.Rank(); i < len(texts); i += ranks {
		prompts = append(prompts, decode.Prompt{IDs: texts[i].IDs, Rest: texts[i].Rest, Number: i, Place: texts[i].Place})
	}
	if len(texts) > 0 {
		opts.EndTokens = texts[0].Ends
	}
	own, err := d.Generate(ctx, prompts, opts, nil)
	if s.Ranks.Alone() {
		return own, err
	}
	var payload []byte
	if err == nil {
		payload, err = json.Marshal(own)
	}
	payloads, err := s.Ranks.Gather(payload, err)
	if err != nil {
		return nil, err
	}
	all := make([]decode.Generation, len(texts))
	for rank, payload := range payloads {
		var theirs []decode.Generation
		if err := json.Unmarshal(payload, &theirs); err != nil {
			return nil, err
		}
		for i, result := range theirs {
			all[rank+i*ranks] = result
		}
	}
	return all, nil
}
