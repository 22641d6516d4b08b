package model

import (
	"math"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/task"
)

// lastStep returns the step at which the limits end a run, or 0 if that is not known.
func lastStep(train *task.Train, stepsPerEpoch int) int {
	switch {
	case train == nil, train.MaxEpochs == nil && train.MaxSteps == nil:
		return 0
	case train.MaxEpochs == nil:
		return *train.MaxSteps
	}
	end := min(*train.MaxEpochs, math.MaxInt/max(stepsPerEpoch, 1)) * stepsPerEpoch
	if train.MaxSteps != nil {
		end = min(end, *train.MaxSteps)
	}
	return end
}

// runFollowers returns the schedules within root that take their length from the run.
func runFollowers[T any](root T) []learner.Stretchable {
	return slices.DeleteFunc(registry.Find[learner.Stretchable](root), func(s learner.Stretchable) bool { return !s.FollowsRun() })
}

// checkRunFollowers refuses the schedules that could never learn the run's length.
func (m *Model) checkRunFollowers() error {
	inTrain := runFollowers(registry.Find[*task.Train](m.Root))
	for _, s := range runFollowers(m.Root) {
		if !slices.Contains(inTrain, s) {
			return s.Errorf(learner.LengthField, "is None, but only a schedule within train can take its length from the run; set it")
		}
	}
	root := m.Tasks.Root.Train
	for _, t := range m.Tasks.Members {
		if own := t.TaskBase().Train; t.Trains && root != nil && own != root && (m.Tasks.OwnSteps || root.MaxEpochs != nil) {
			if followers := runFollowers(own); len(followers) > 0 {
				return followers[0].Errorf(learner.LengthField, "is None, but with task_global_step or max_epochs, "+
					"the steps of one task among several are not known beforehand; set it")
			}
		}
	}
	return nil
}

// SetRunLength gives the run's length to the schedules that follow it. That must wait for the
// data, since max_epochs needs stepsPerEpoch, which is 0 if the data does not tell.
func (m *Model) SetRunLength(stepsPerEpoch int) error {
	end := lastStep(m.Tasks.Root.Train, stepsPerEpoch)
	for _, t := range m.Tasks.Members {
		if !t.Trains {
			continue
		}
		for _, s := range runFollowers(t.TaskBase().Train) {
			if end == 0 {
				return s.Errorf(learner.LengthField, "is None, but the training input does not know how many steps an epoch has; "+
					"set it, or end the run by max_steps alone")
			}
			s.SetRunLength(end)
		}
	}
	return nil
}

// followsRun reports whether an experiment trains with a schedule that takes its length from the run.
func followsRun(root *params.Params) bool {
	for node := range root.Nodes() {
		class := node.Class()
		if class.Code == nil && slices.Contains(class.Families, "schedule") && class.Field(learner.LengthField) != nil && !Sets(node, learner.LengthField) {
			if _, inTask := withinTask(params.PathOf(node)); under(inTask, "train") {
				return true
			}
		}
	}
	return false
}

func isLimit(path params.Path) bool {
	return path.String() == "train.max_steps" || path.String() == "train.max_epochs"
}
