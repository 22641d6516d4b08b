package trainer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lingo/lingo/runtime/internal/checkpoint"
	"github.com/lingo/lingo/runtime/internal/engine"
	"github.com/lingo/lingo/runtime/internal/feed"
	"github.com/lingo/lingo/runtime/internal/summary"
)

// A Split is data that is evaluated.
type Split struct {
	Name      string
	Data      *feed.Feed
	Samples   int // how many to evaluate, skipped ones included
	Available int // how many there are, or 0 if that is not known
}

// Evaluate measures e, whose state is at, on the split. Each sample counts once.
func (s Split) Evaluate(ctx context.Context, e *engine.Engine, at checkpoint.State) (summary.Record, error) {
	if s.Samples == s.Available {
		s.Data.Eval(0) // only reading to the end shows a num_samples that is too low
	} else {
		s.Data.Eval(s.Samples)
	}
	var (
		totals           []engine.Metric
		samples, skipped int
	)
	for ctx.Err() == nil {
		batch, err := s.Data.Next()
		if errors.Is(err, io.EOF) {
			return s.record(at, totals, samples, skipped), nil
		}
		if err != nil {
			return summary.Record{}, err
		}
		metrics, err := e.Eval(batch, progress(at))
		if err != nil {
			return summary.Record{}, fmt.Errorf("evaluating %s: %w", s.Name, err)
		}
		for i, m := range metrics {
			if i == len(totals) {
				totals = append(totals, engine.Metric{Name: m.Name, Report: m.Report})
			}
			totals[i].Sum += m.Sum
			totals[i].Weight += m.Weight
		}
		samples += batch.Samples
		skipped += batch.Skipped
	}
	return summary.Record{}, ctx.Err()
}

// record turns totals, of which the loss is the first, into a record.
func (s Split) record(at checkpoint.State, totals []engine.Metric, samples, skipped int) summary.Record {
	r := summary.Record{Step: at.Step, Mode: summary.Eval, Split: s.Name, Loss: totals[0].Value(), Epoch: at.Epoch}
	add := func(name string, value float64) {
		r.Metrics = append(r.Metrics, summary.Metric{Name: name, Value: value})
	}
	for _, m := range totals[1:] {
		add(m.Name, m.Value())
	}
	add(summary.NumSamples, float64(samples))
	if skipped > 0 {
		add(summary.NumSkipped, float64(skipped))
	}
	if samples+skipped < s.Available {
		add(summary.NumAvailable, float64(s.Available))
	}
	return r
}
