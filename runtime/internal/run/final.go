package run

import (
	"context"
	"slices"

	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func (s *session) isFinal(split trainer.Split) bool {
	return s.config.IsFinal(model.Split{Task: split.Task, Name: split.Name})
}

// end evaluates the final splits of a run that has trained, and stores all its results.
func (s *session) end(ctx context.Context, t *trainer.Trainer, last []summary.Record) ([]summary.Record, error) {
	tested, err := s.testFinalSplits(ctx, *t.State())
	if err != nil {
		return last, &trainer.StoppedError{Step: t.State().Step, Cause: err}
	}
	if err := trainer.CheckFinite(tested); err != nil {
		return slices.Concat(last, tested), err
	}
	results := last
	for i := range tested {
		for _, r := range last {
			tested[i].Elapsed = max(tested[i].Elapsed, r.Elapsed)
		}
	}
	err = s.ranks.Lead(func() (err error) {
		results, err = s.folder.end(t.State(), last, tested)
		return err
	})
	return slices.Concat(results, tested), err
}

// A choice is the checkpoint on which the final splits are evaluated.
type choice struct {
	At     checkpoint.State
	Tested []summary.Record // its results, if the run has them already
}

// testFinalSplits returns a record of each, for the best checkpoint or else the last.
// It leaves the engine with those weights.
func (s *session) testFinalSplits(ctx context.Context, last checkpoint.State) (tested []summary.Record, err error) {
	if !slices.ContainsFunc(s.data.splits, s.isFinal) {
		return nil, nil
	}
	defer s.folder.closeWeights()
	chosen, err := coordinator.Share(s.ranks, func() (choice, error) { return s.folder.choose(last) })
	if err != nil || chosen.Tested != nil {
		return chosen.Tested, err
	}
	if chosen.At.Step != last.Step {
		if err := s.engine.SetState(s.folder.weights); err != nil {
			return nil, err
		}
	}
	for _, split := range s.data.splits {
		if !s.isFinal(split) {
			continue
		}
		r, err := split.Evaluate(ctx, s.engine.Engine, chosen.At)
		if err != nil {
			return nil, err
		}
		tested = append(tested, r)
	}
	return tested, nil
}

// choose returns the best checkpoint, whose weights it opens, or else the last.
func (f *folder) choose(last checkpoint.State) (choice, error) {
	c := choice{At: last}
	if followed := f.model.Watch().Best; followed != nil {
		_, best, err := model.BestKept(f.Dir, followed, nil) // end gives its warning
		if err != nil {
			return c, err
		}
		if best != nil {
			whole, err := f.model.Complete(f.Dir, best)
			if err != nil {
				best.Close()
				return c, err
			}
			c.At, f.weights = best.State, whole
		}
	}
	if tested := f.tested(); len(tested) > 0 && tested[0].Step == c.At.Step {
		c.Tested = tested
	}
	return c, nil
}

// tested returns the stored results of the final splits. A step, or a change of config or data, removes them.
func (f *folder) tested() []summary.Record {
	if info, err := f.Info(); err == nil && info.Final != nil {
		return info.Final.Tested
	}
	return nil
}
