package trainer

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/task"
)

// tally adds an update to what a task's next train records are made of.
func tally(own *checkpoint.State, result engine.StepResult) {
	own.Unlogged++
	if result.Skipped {
		own.Skipped++
		return
	}
	if finite(result.Loss) { // no learner need depend on it
		own.LossSum += result.Loss * result.Weight
		own.LossWeight += result.Weight
	}
	for _, part := range result.Learners {
		sums := own.Learners.Ensure(part.Name)
		if finite(part.Loss) {
			sums.LossSum += part.Loss * part.Weight
			sums.LossWeight += part.Weight
		}
		sums.GradNorm, sums.LearningRate = part.GradNorm, part.LearningRate
	}
	for _, m := range result.Metrics {
		if mean := own.Metrics.Ensure(m.Name); finite(m.Sum + m.Weight) {
			mean.Sum, mean.Weight = mean.Sum+m.Sum, mean.Weight+m.Weight
		}
	}
}

// unlogged reports whether a state has steps that no regular record covers.
func unlogged(s *checkpoint.State) bool {
	for name := range s.Tasks {
		if unlogged(s.Of(name)) {
			return true
		}
	}
	return s.Unlogged > 0 || s.LossWeight > 0
}

// recordIfDue logs a record for each learner of each task that has made a step since its last.
func (t *Trainer) recordIfDue() error {
	regular := every(t.Schedule.SummaryIntervalSteps, t.state.Step)
	if !regular && !t.Schedule.Finished(t.state) {
		return nil
	}
	perStep := (t.status.StepTime - t.recorded.StepTime) / time.Duration(t.status.StepsTaken-t.recorded.StepsTaken)
	for _, member := range t.Engine.Tasks().Members {
		own := t.state.Of(member.Name)
		if own.Unlogged == 0 {
			continue
		}
		if weightless(own) && (own.Unlogged >= fewestWeightless || t.Schedule.Finished(t.state)) {
			return fmt.Errorf("in the first %d steps on %s, %w", own.Step, summary.Record{Task: member.Name, Split: task.TrainSplit}.Source(), errNoWeight)
		}
		for _, name := range learnerNames(member) {
			if err := t.log(t.trainRecord(member.Name, name, perStep)); err != nil {
				return err
			}
		}
		if regular {
			own.Unlogged, own.LossSum, own.LossWeight, t.recorded = 0, 0, 0, t.status
			clear(own.Learners)
			clear(own.Metrics)
		}
	}
	return nil
}

// fewestWeightless is how many steps without weight are taken for a mistake, and not for sparse labels.
const fewestWeightless = 50

// weightless reports whether a task has yet to log, and has had nothing to learn from.
func weightless(own *checkpoint.State) bool {
	for _, sums := range own.Learners {
		if sums.LossWeight != 0 || sums.GradNorm != 0 {
			return false
		}
	}
	return own.Unlogged == own.Step && own.Skipped == 0 && own.LossWeight == 0
}

// learnerNames returns the names that a task's learners have in records.
func learnerNames(member multitask.Member) (names []string) {
	if !member.Trains {
		return nil
	}
	learners := member.TaskBase().Train.Learner
	for i := range learners {
		names = append(names, engine.LearnerName(learners, i))
	}
	return names
}

func (t *Trainer) trainRecord(name, learner string, perStep time.Duration) summary.Record {
	own := t.state.Of(name)
	r := summary.Record{
		Step:    t.state.Step,
		Mode:    summary.Train,
		Task:    name,
		Split:   task.TrainSplit,
		Learner: learner,
		Loss:    own.LossSum / own.LossWeight,
		Epoch:   own.Epoch,
	}
	add := func(name string, value float64) {
		r.Metrics = append(r.Metrics, summary.Metric{Name: name, Value: value})
	}
	for _, name := range slices.Sorted(maps.Keys(own.Metrics)) {
		add(name, own.Metrics[name].Sum/own.Metrics[name].Weight)
	}
	if sums := own.Learners[learner]; sums != nil { // or else every step was skipped
		if learner != "" {
			r.Loss = sums.LossSum / sums.LossWeight
		}
		add(summary.GradNorm, sums.GradNorm)
		add(summary.LearningRate, sums.LearningRate)
	}
	add(summary.StepMS, float64(perStep.Microseconds())/1e3)
	if name != "" {
		add(summary.TaskStep, float64(own.Step))
	}
	if own.Skipped > 0 {
		add(summary.SkippedSteps, float64(own.Skipped))
	}
	return r
}
