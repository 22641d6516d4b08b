package trainer

import (
	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// A Watch is all that follows a run's evaluations. The zero one follows none.
type Watch struct {
	Histories []*history.MetricHistory // those of the next two included
	EarlyStop *history.EarlyStop
	Best      *history.MetricHistory
}

// Replay gives the histories the records of a log, and no others.
func (w Watch) Replay(log []summary.Record) {
	for _, h := range w.Histories {
		h.Reset()
	}
	for _, r := range log {
		w.add(r)
	}
}

func (w Watch) add(r summary.Record) {
	for _, h := range w.Histories {
		h.Add(r)
	}
}

// StopsAt reports whether the evaluation of that step ends the run.
func (w Watch) StopsAt(step int) bool { return w.EarlyStop != nil && w.EarlyStop.StopsAt(step) }

// closing reports whether an evaluation of this step is one for histories to pass over.
func (t *Trainer) closing() bool {
	return len(t.Watch.Histories) > 0 && !t.Schedule.evalRegular(t.state)
}

// saveIfChosen saves a step whose evaluation makes it the last or the best. If
// a kill comes first, a resume drops that evaluation and arrives at it again.
func (t *Trainer) saveIfChosen() error {
	if !t.Schedule.evalDue(t.state) {
		return nil
	}
	best, err := t.bestStep()
	switch keep := t.Schedule.SaveMaxToKeep; {
	case err != nil:
		return err
	case best != t.state.Step && !t.Watch.StopsAt(t.state.Step):
		return nil
	case t.savedStep != t.state.Step:
		return t.save(keep)
	default:
		return t.Store.Prune(keep, best) // the former best
	}
}

// bestStep returns the best of the saved steps and this one, or 0.
func (t *Trainer) bestStep() (int, error) {
	if t.Watch.Best == nil {
		return 0, nil
	}
	steps, err := t.Store.Steps()
	return t.Watch.Best.BestAmong(append(steps, t.state.Step)).Step, err
}
