package model

import (
	"slices"
	"sort"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// IdleSteps warns of each task whose learning rates are all 0 for more than the last 1% of
// the run. stepsPerEpoch is 0 if it is not known, or if the model has several tasks.
func (m *Model) IdleSteps(stepsPerEpoch int) (warnings params.Errors) {
	end := lastStep(m.Tasks.Root.Train, stepsPerEpoch)
	for _, t := range m.Tasks.Members {
		if end == 0 || !t.Trains || m.Tasks.Progress(&checkpoint.State{}, t.Name).OwnSteps {
			continue
		}
		learners, first := t.TaskBase().Train.Learner, 0
		idle := func(step int) bool {
			epoch := 0
			if stepsPerEpoch > 0 {
				epoch = step / stepsPerEpoch
			}
			return !slices.ContainsFunc(learners, func(l learner.Learner) bool { return l.Rate(step, epoch) != 0 })
		}
		// A schedule that fails does so in training too, where that is reported.
		_ = ir.Catch(func() {
			if idle(end - 1) {
				first = sort.Search(end, idle)
			}
		})
		if first > 0 && end-first > max(1, end/100) {
			warnings = AddWarnings(warnings, learners[0].Errorf("lr_schedule",
				"is 0 from step %d on, so the last %d of the run's %d steps change no weight; stretch the schedule, or set max_steps = %[1]d", first, end-first, end))
		}
	}
	return warnings
}

// StepsPerEpoch returns those of the training data of a single task, or 0 if they are not known.
func StepsPerEpoch(training map[string]*feed.Feed) int {
	if data := training[""]; data != nil {
		return data.Size().Batches
	}
	return 0
}
