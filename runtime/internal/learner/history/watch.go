package history

import "github.com/lingo/lingo/runtime/internal/store/summary"

// A Watch is all that follows a run's evaluations. The zero one follows none.
type Watch struct {
	Histories []*MetricHistory // those of the next two included
	EarlyStop *EarlyStop
	Best      *MetricHistory
}

// Replay gives the histories the records of a log, and no others.
func (w Watch) Replay(log []summary.Record) {
	for _, h := range w.Histories {
		h.Reset()
	}
	for _, r := range log {
		w.Add(r)
	}
}

// Add gives the histories one more record.
func (w Watch) Add(r summary.Record) {
	for _, h := range w.Histories {
		h.Add(r)
	}
}

// StopsAt reports whether the evaluation of that step ends the run.
func (w Watch) StopsAt(step int) bool { return w.EarlyStop != nil && w.EarlyStop.StopsAt(step) }

// MayStopAt reports whether the evaluation of that step ends the run unless it brings an improvement.
func (w Watch) MayStopAt(step int) bool { return w.EarlyStop != nil && w.EarlyStop.mayStopAt(step) }

// Stalled reports whether the newest result would end the run, whatever its step.
func (w Watch) Stalled() bool {
	if w.EarlyStop == nil {
		return false
	}
	results := w.EarlyStop.History.Results()
	return len(results) > 0 && w.StopsAt(results[len(results)-1].Step)
}
