package learner

import (
	"math"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func init() {
	registry.Register(OneCycleSchedule{PctStart: 0.3, DivFactor: 25, FinalDivFactor: 1e4, Anneal: "cos"})
}

// LengthField is the param of a [Stretchable] schedule that is None if it lasts as long as the run.
const LengthField = "total_steps"

// A Stretchable schedule can take its length from the run's limit.
type Stretchable interface {
	// FollowsRun reports whether it does.
	FollowsRun() bool
	// SetRunLength gives it the step at which the run ends.
	SetRunLength(steps int)
	Errorf(field, format string, args ...any) error
}

// lengthOf returns a schedule's own length, or else the run's, which is 0 until it is known.
func lengthOf(schedule *registry.Node, own *int, run int) int {
	if own != nil {
		return *own
	}
	if run == 0 {
		panic(ir.Failure{Err: schedule.Errorf(LengthField, "is None, but the run's length is not known; set it")})
	}
	return run
}

// OneCycleSchedule is the policy of Smith and Topin (2017), by the formula of PyTorch's OneCycleLR.
type OneCycleSchedule struct {
	registry.Node  `doc:"Rises from 1/div_factor to 1, then falls to 1/(div_factor·final_div_factor) at the last step. It leaves the momentum alone."`
	TotalSteps     *int    `param:"total_steps" min:"1" doc:"The length of the cycle. None means that of the run."`
	PctStart       float64 `param:"pct_start" above:"0" below:"1" doc:"The share of the cycle in which the factor rises."`
	DivFactor      float64 `param:"div_factor" min:"1" doc:"The peak over the first factor."`
	FinalDivFactor float64 `param:"final_div_factor" above:"0" doc:"The first factor over the last."`
	Anneal         string  `param:"anneal_strategy" choices:"cos,linear" doc:"The curve of each phase."`
	ThreePhase     bool    `param:"three_phase" doc:"Falls back to the first factor as fast as it rose, and from there to the last."`

	runLength int
}

// Validate checks that the phases fit.
func (o *OneCycleSchedule) Validate() error {
	if o.ThreePhase && o.PctStart >= 0.5 {
		return o.Errorf("pct_start", "got %g, want less than 0.5, to leave steps for the third phase", o.PctStart)
	}
	return nil
}

// FollowsRun implements Stretchable.
func (o *OneCycleSchedule) FollowsRun() bool { return o.TotalSteps == nil }

// SetRunLength implements Stretchable.
func (o *OneCycleSchedule) SetRunLength(steps int) { o.runLength = steps }

// At implements Schedule.
func (o *OneCycleSchedule) At(step, _ int) float64 {
	total, first := float64(lengthOf(&o.Node, o.TotalSteps, o.runLength)), 1/o.DivFactor
	ends := []point{{o.PctStart*total - 1, 1}}
	if o.ThreePhase {
		ends = append(ends, point{2*o.PctStart*total - 2, first})
	}
	from := point{0, first}
	for _, to := range append(ends, point{total - 1, first / o.FinalDivFactor}) {
		if t := float64(step); t <= to.step() && to.step() > from.step() {
			done := (t - from.step()) / (to.step() - from.step())
			if o.Anneal == "cos" {
				done = (1 - math.Cos(math.Pi*done)) / 2
			}
			return lerp(from.factor(), to.factor(), done)
		}
		from = to
	}
	return from.factor()
}
