package trainer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// A Split is data that is evaluated.
type Split struct {
	Task      string // within a MultiTask
	Name      string
	Data      *feed.Feed
	Ranks     coordinator.Coordinator // the ranks that share each batch
	Samples   int                     // how many to evaluate, skipped ones included
	Available int                     // how many there are, or 0 if that is not known
	TrainedOn int                     // how many of those that are evaluated have trained the model
	Decoding  *Decoding               // nil if it is not decoded
}

// Source returns the [summary.Record.Source] of the split's records.
func (s Split) Source() string { return summary.Record{Task: s.Task, Split: s.Name}.Source() }

// Evaluate measures e, whose state is at, on the split. Each sample counts once.
func (s Split) Evaluate(ctx context.Context, e *engine.Engine, at checkpoint.State) (summary.Record, error) {
	s.begin()
	evaluation, samples, skipped := e.Evaluate(e.Tasks().Progress(&at, s.Task)), 0, 0
	for {
		batch, _, err := nextTogether(ctx, s.Ranks, s.Data, false)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return summary.Record{}, err
		}
		if err := evaluation.Add(batch); err != nil {
			return summary.Record{}, lone(s.Ranks, fmt.Errorf("evaluating %s: %w", s.Source(), err))
		}
		samples += batch.Samples
		skipped += batch.Skipped
	}
	totals, err := evaluation.Metrics()
	if err != nil {
		// Not wrapped: it is the data that is at fault.
		return summary.Record{}, fmt.Errorf("evaluating %s: %s", s.Source(), err.Error())
	}
	if loss := totals[0]; loss.Weight == 0 && !finite(loss.Value()) {
		return summary.Record{}, fmt.Errorf("evaluating %s: %w", s.Source(), errNoWeight)
	}
	if s.Decoding != nil && finite(totals[0].Value()) { // A model that has diverged has nothing to say.
		decoded, err := s.decode(ctx, e, at)
		if err != nil {
			return summary.Record{}, err
		}
		totals = append(totals, decoded...)
	}
	return s.record(at, totals, samples, skipped), nil
}

// begin starts a pass over the samples that are evaluated.
func (s Split) begin() {
	if s.Samples == s.Available && !s.Data.Size().Endless {
		s.Data.Eval(0) // only reading to the end shows a num_samples that is too low
	} else {
		s.Data.Eval(s.Samples)
	}
}

// record turns totals, of which the loss is the first, into a record.
func (s Split) record(at checkpoint.State, totals []engine.Metric, samples, skipped int) summary.Record {
	r := summary.Record{Step: at.Step, Mode: summary.Eval, Task: s.Task, Split: s.Name, Loss: totals[0].Value(), Epoch: at.Of(s.Task).Epoch}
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
	if s.TrainedOn > 0 && !slices.ContainsFunc(r.Metrics, func(m summary.Metric) bool { return m.Name == summary.NumTrainedOn }) {
		add(summary.NumTrainedOn, float64(s.TrainedOn))
	}
	if samples+skipped < s.Available {
		add(summary.NumAvailable, float64(s.Available))
	}
	return r
}
