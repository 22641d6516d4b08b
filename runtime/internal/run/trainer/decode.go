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

// At returns the split as a run with that schedule evaluates it at a state: without its decoding, unless that is due.
func (s Split) At(schedule Schedule, at checkpoint.State) Split {
	if d := s.Decoding; d != nil && d.Config.IntervalSteps != nil && !every(*d.Config.IntervalSteps, at.Step) && !schedule.Finished(at) {
		s.Decoding = nil
	}
	return s
}

// decode writes and keeps the split's texts, and returns their metrics.
func (s Split) decode(ctx context.Context, e *engine.Engine, step int) ([]engine.Metric, error) {
	results, err := s.decodeTogether(ctx, e)
	if err != nil {
		return nil, fmt.Errorf("decoding %s: %w", s.Source(), err)
	}
	var lines strings.Builder
	written, right, unfinished := make([]string, len(results)), make([]string, len(results)), 0
	for i, result := range results {
		written[i], right[i] = result.Text, s.Decoding.Texts[i].Reference
		if lines.WriteString(result.Line() + "\n"); !result.Ended {
			unfinished++
		}
	}
	if err := s.Ranks.Lead(func() error {
		if s.Decoding.Keep == nil {
			return nil
		}
		return s.Decoding.Keep(step, lines.String())
	}); err != nil {
		return nil, err
	}
	var metrics []engine.Metric
	add := func(name string, value float64) {
		metrics = append(metrics, engine.Metric{Name: name, Sum: value, Report: task.ReportSum})
	}
	for _, m := range e.Tasks().Member(s.Task).TaskBase().Eval.TextMetrics() {
		add(m.MetricBase().Name, textmetric.Measure(m, written, right))
	}
	add(summary.NumDecoded, float64(len(results)))
	add(summary.NumUnfinished, float64(unfinished))
	return metrics, nil
}

// decodeTogether deals the texts out among the ranks, and gives each rank all the results.
func (s Split) decodeTogether(ctx context.Context, e *engine.Engine) ([]decode.Generation, error) {
	d, err := decode.Open(e, s.Task)
	if err != nil {
		return nil, lone(s.Ranks, err)
	}
	defer d.Close()
	texts, ranks := s.Decoding.Texts, s.Ranks.Size()
	var prompts []decode.Prompt
	for i := s.Ranks.Rank(); i < len(texts); i += ranks {
		prompts = append(prompts, decode.Prompt{IDs: texts[i].IDs, Number: i, Place: texts[i].Place})
	}
	opts := decode.OptionsOf(e.Tasks().Member(s.Task).Task)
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
