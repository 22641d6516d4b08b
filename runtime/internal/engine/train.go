package engine

import (
	"errors"

	"github.com/lingo/lingo/runtime/input"
)

// ErrNotFinite reports a training step that was not applied.
var ErrNotFinite = errors.New("the loss or a gradient is not finite")

// A StepResult describes an update.
type StepResult struct {
	Loss, Weight float64 // the batch's mean, and its weight among batches
	GradNorm     float64 // before clipping
	LearningRate float64
}

// Start begins an update, which the device may go on with after the call. It
// does not keep b, and allocates only for a batch of a new shape.
func (e *Engine) Start(b *input.Batch, at Progress) error {
	s, err := e.start(training, b, at)
	if err != nil {
		return err
	}
	e.started = append(e.started, at)
	if e.profiler != nil {
		e.profile.Add(at.Step+1, s.launches(), e.profiler.Stamps())
	}
	return nil
}

// Full reports whether Finish must be called before another update is started.
func (e *Engine) Full() bool { return len(e.started) >= e.device.Depth() }

// Finish waits for the updates that were started, and returns their results,
// which are valid until its next call. With ErrNotFinite it returns those before
// the update at fault; neither that one nor any later has changed the state.
func (e *Engine) Finish() ([]StepResult, error) {
	started := e.started
	e.started, e.results = started[:0], e.results[:0]
	reports, err := e.device.Collect()
	if err != nil {
		return nil, err
	}
	for i, at := range started {
		report := reports[i*trainingOutputs:]
		if report[finite] == 0 {
			return e.results, ErrNotFinite
		}
		weight := float64(report[lossWeight])
		rate := e.task.TaskBase().Train.Learner[0].Rate(at.Step, at.Epoch)
		e.results = append(e.results, StepResult{float64(report[lossSum]) / weight, weight, float64(report[gradNorm]), rate})
	}
	return e.results, nil
}

// Train makes one update, and waits for it.
func (e *Engine) Train(b *input.Batch, at Progress) (StepResult, error) {
	if err := e.Start(b, at); err != nil {
		return StepResult{}, err
	}
	results, err := e.Finish()
	if err != nil {
		return StepResult{}, err
	}
	return results[len(results)-1], nil
}
