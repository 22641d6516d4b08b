package learner

import (
	"math"
	"slices"

	"github.com/lingo/lingo/registry"
)

// A Schedule multiplies the learning rate.
type Schedule interface {
	// At returns the factor after that many steps and whole epochs. It may
	// fail as the building of a graph does, but then always at that step.
	At(step, epoch int) float64
}

func init() {
	registry.Family[Schedule]("schedule")
	registry.Register(ConstantSchedule{Value: 1})
	registry.Register(PiecewiseConstantSchedule{})
	registry.Register(StepwiseExponentialSchedule{Decay: 0.99, StepsPerDecay: 1000})
	registry.Register(EpochDecaySchedule{})
	registry.Register(ContinuousSchedule{InitialValue: 1, StartStep: 400_000, HalfLifeSteps: 100_000, Min: 0.01})
	registry.Register(CombinedMinimumSchedule{})
}

// ConstantSchedule never changes.
type ConstantSchedule struct {
	registry.Node `doc:"The same factor at every step."`
	Value         float64 `param:"value" min:"0" doc:"The factor."`
}

// At implements Schedule.
func (c *ConstantSchedule) At(int, int) float64 { return c.Value }

// PiecewiseConstantSchedule is a staircase.
type PiecewiseConstantSchedule struct {
	registry.Node `doc:"A factor that moves on to the next value at each boundary."`
	Boundaries    []int     `param:"boundaries,required" min:"0" doc:"The steps at which the factor changes, in rising order."`
	Values        []float64 `param:"values,required" min:"0" doc:"The factors: one more than there are boundaries."`
}

// Validate checks that the boundaries separate the values.
func (p *PiecewiseConstantSchedule) Validate() error {
	if !slices.IsSorted(p.Boundaries) {
		return p.Errorf("boundaries", "are out of order; list them from the first step to the last")
	}
	if want := len(p.Boundaries) + 1; len(p.Values) != want {
		return p.Errorf("values", "has length %d, want %d, one more than boundaries", len(p.Values), want)
	}
	return nil
}

// At implements Schedule.
func (p *PiecewiseConstantSchedule) At(step, _ int) float64 {
	passed, _ := slices.BinarySearch(p.Boundaries, step+1)
	return p.Values[passed]
}

// StepwiseExponentialSchedule decays at even intervals.
type StepwiseExponentialSchedule struct {
	registry.Node `doc:"Starts at 1, and is multiplied by decay every num_steps_per_decay steps."`
	Decay         float64 `param:"decay" above:"0" doc:"What each drop multiplies the factor by."`
	StepsPerDecay int     `param:"num_steps_per_decay" min:"1" doc:"Steps between drops."`
}

// At implements Schedule.
func (s *StepwiseExponentialSchedule) At(step, _ int) float64 {
	return math.Pow(s.Decay, float64(step/s.StepsPerDecay))
}

// EpochDecaySchedule is the schedule of Zaremba et al. (2014).
type EpochDecaySchedule struct {
	registry.Node `doc:"In epoch e, counted from 1: decay^max(e - flat_epochs, 0)."`
	FlatEpochs    int     `param:"flat_epochs,required" min:"0" doc:"Epochs at the full learning rate."`
	Decay         float64 `param:"decay,required" above:"0" doc:"What each later epoch multiplies the factor by."`
}

// At implements Schedule.
func (e *EpochDecaySchedule) At(_, epoch int) float64 {
	return math.Pow(e.Decay, float64(max(epoch+1-e.FlatEpochs, 0)))
}

// ContinuousSchedule decays smoothly, by a half-life.
type ContinuousSchedule struct {
	registry.Node `doc:"Holds initial_value until start_step, then halves smoothly every half_life_steps."`
	InitialValue  float64 `param:"initial_value" min:"0" doc:"The factor until the decay begins."`
	StartStep     int     `param:"start_step" min:"0" doc:"The step at which the decay begins."`
	HalfLifeSteps int     `param:"half_life_steps" min:"1" doc:"Steps in which the factor halves."`
	Min           float64 `param:"min" above:"0" below:"1" doc:"The fraction of initial_value at which the decay stops."`
}

// At implements Schedule.
func (c *ContinuousSchedule) At(step, _ int) float64 {
	halvings := float64(max(step-c.StartStep, 0)) / float64(c.HalfLifeSteps)
	return c.InitialValue * max(c.Min, math.Exp2(-halvings))
}

// CombinedMinimumSchedule joins schedules, such as a warm-up and a decay.
type CombinedMinimumSchedule struct {
	registry.Node `doc:"The least of several schedules at each step."`
	Schedules     []Schedule `param:"schedules,required" minlen:"1" doc:"The schedules to compare."`
}

// At implements Schedule.
func (c *CombinedMinimumSchedule) At(step, epoch int) float64 {
	least := math.Inf(1)
	for _, s := range c.Schedules {
		least = min(least, s.At(step, epoch))
	}
	return least
}
