package engine

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/learner"
)

// ErrNotFinite reports a training step that was not applied.
var ErrNotFinite = errors.New("the loss or a gradient is not finite")

// ErrNegativeWeight reports a batch that cannot be weighed. No step is applied for it.
var ErrNegativeWeight = errors.New(`the task gave a negative "weight" to its loss or to a metric, want 0 or more; to reward a sample, negate its loss`)

// checkWeight reads the first outputs of a step, which are those of the loss.
func checkWeight(outputs []float32) error {
	if math.IsInf(float64(outputs[lossWeight]), -1) {
		return ErrNegativeWeight
	}
	return nil
}

// A StepResult describes an update.
type StepResult struct {
	Loss, Weight float64 // the batch's mean, and its weight among batches
	Skipped      bool    // something was not finite, and nothing has changed
	Learners     []LearnerResult
	Metrics      []Metric // those that the task logs in training
}

type startedStep struct {
	*step
	at Progress
}

// A LearnerResult is one learner's part in an update.
type LearnerResult struct {
	Name         string  // empty for the only learner
	Loss, Weight float64 // of the metric that it minimises
	GradNorm     float64 // before clipping
	LearningRate float64
}

// Start begins an update, which the device may go on with after the call. It
// does not keep b, and allocates only for a batch of a new shape.
func (e *Engine) Start(b *input.Batch, at Progress) error {
	s, err := e.stepFor(training, b, at)
	if err != nil {
		return err
	}
	if err := s.start(at, b.Features); err != nil {
		return err
	}
	e.started = append(e.started, startedStep{s.step, at})
	if e.profiler != nil {
		e.profile.Add(at.Step+1, e.executed(s), e.profiler.Stamps())
	}
	return nil
}

// Full reports whether Finish must be called before another update is started.
func (e *Engine) Full() bool { return len(e.started) >= e.device.Depth() }

// Finish waits for the updates that were started, and returns their results,
// which are valid until its next call. With ErrNotFinite or ErrNegativeWeight it returns
// those before the update at fault; neither that one nor any later has changed the state.
func (e *Engine) Finish() ([]StepResult, error) {
	started := e.started
	e.started, e.results = started[:0], e.results[:0]
	reports, err := e.device.Collect()
	if err != nil {
		return nil, err
	}
	for _, s := range started {
		if reports[finite] == 0 {
			return e.results, cmp.Or(checkWeight(reports), ErrNotFinite)
		}
		reports = e.addResult(s, reports)
	}
	return e.results, nil
}

// addResult reads the outputs of one step, and returns those that follow.
func (e *Engine) addResult(s startedStep, outputs []float32) []float32 {
	learners, at := s.member.TaskBase().Train.Learner, s.at
	// Each result reuses the slice of the one that was in its place.
	n := len(e.results)
	e.results = slices.Grow(e.results, 1)[:n+1]
	result := &e.results[n]
	result.Loss, result.Weight = meanLoss(outputs)
	result.Skipped, result.Learners = outputs[taken] == 0, result.Learners[:0]
	outputs = outputs[taskOutputs:]
	for i := range learners {
		part := LearnerResult{Name: LearnerName(learners, i), GradNorm: float64(outputs[gradNorm]), LearningRate: learners[i].Rate(at.Clock(), at.Epoch)}
		part.Loss, part.Weight = meanLoss(outputs)
		result.Learners, outputs = append(result.Learners, part), outputs[learnerOutputs:]
	}
	result.Metrics = s.readMetrics(result.Metrics[:0], outputs)
	return outputs[2*len(s.metrics):]
}

// LearnerName returns the name that the i-th of a task's learners has in results.
func LearnerName(learners []learner.Learner, i int) string {
	if len(learners) == 1 {
		return ""
	}
	return learners[i].DefaultedName()
}

func meanLoss(row []float32) (loss, weight float64) {
	weight = float64(row[lossWeight])
	return float64(row[lossSum]) / weight, weight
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
