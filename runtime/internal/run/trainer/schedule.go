package trainer

import (
	"math"
	"slices"
	"time"

	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// A Schedule says when things happen in a run. A zero turns its field off.
type Schedule struct {
	MaxSteps, MaxEpochs  int
	SummaryIntervalSteps int
	SaveIntervalSteps    int
	SaveIntervalSeconds  float64
	SaveMaxToKeep        int
	EvalIntervalSteps    int   // when off, evaluation follows each epoch
	DecodeIntervalSteps  []int // of each task that has its own; a step that is decoded is evaluated too
}

// Finished reports whether at has reached either limit.
func (s Schedule) Finished(at checkpoint.State) bool {
	return s.MaxSteps > 0 && at.Step >= s.MaxSteps || s.MaxEpochs > 0 && at.Epoch >= s.MaxEpochs
}

func (s Schedule) saveDue(at checkpoint.State) bool {
	return s.Finished(at) || every(s.SaveIntervalSteps, at.Step)
}

// overdue reports whether the clock calls for a checkpoint.
func (s Schedule) overdue(sinceSave time.Duration) bool {
	return s.SaveIntervalSeconds > 0 && sinceSave.Seconds() >= s.SaveIntervalSeconds
}

func (s Schedule) evalDue(at checkpoint.State) bool { return s.Finished(at) || s.evalRegular(at) }

// evalRegular reports whether at would be evaluated whatever the limits.
func (s Schedule) evalRegular(at checkpoint.State) bool {
	endsEpoch := at.Step > 0 && at.Batch == 0
	decodes := slices.ContainsFunc(s.DecodeIntervalSteps, func(interval int) bool { return every(interval, at.Step) })
	return decodes || every(s.EvalIntervalSteps, at.Step) || s.EvalIntervalSteps == 0 && endsEpoch
}

// totalSteps predicts the run's last step, or returns 0. An epoch has that many
// batches; if that is 0, the epochs so far tell.
func (s Schedule) totalSteps(at checkpoint.State, batches int) int {
	if s.Finished(at) {
		return at.Step // which a lowered limit is short of
	}
	if batches == 0 && at.Epoch > 0 {
		batches = (at.Step - at.Batch) / at.Epoch
	}
	if batches == 0 || s.MaxEpochs == 0 || s.MaxEpochs > math.MaxInt/batches {
		return s.MaxSteps
	}
	if s.MaxSteps == 0 {
		return s.MaxEpochs * batches
	}
	return min(s.MaxSteps, s.MaxEpochs*batches)
}

func every(interval, step int) bool { return interval > 0 && step > 0 && step%interval == 0 }
