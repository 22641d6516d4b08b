package learner

import "github.com/lingo/lingo/registry"

// A Schedule multiplies the learning rate.
type Schedule interface {
	// At returns the factor after that many updates and whole epochs.
	At(step, epoch int) float64
}

func init() {
	registry.Family[Schedule]("schedule")
	registry.Register(ConstantSchedule{Value: 1})
}

// ConstantSchedule never changes.
type ConstantSchedule struct {
	registry.Node `doc:"The same factor at every step."`
	Value         float64 `param:"value" min:"0" doc:"The factor."`
}

// At implements Schedule.
func (c *ConstantSchedule) At(int, int) float64 { return c.Value }
