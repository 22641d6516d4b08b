package learner

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/learner/history"
)

func init() { registry.Register(DevBasedSchedule{Window: 10_000, Decay: 0.5, MinFactor: 0.01}) }

// DevBasedSchedule decays whenever a metric has stopped improving.
type DevBasedSchedule struct {
	registry.Node `doc:"Starts at 1, and is multiplied by decay at each evaluation that is at least window steps past both the best one and the last decay."`
	History       history.MetricHistory `param:"metric_history" doc:"The metric to follow."`
	Tolerance     float64               `param:"tolerance" min:"0" doc:"A result must beat the best by more than this to be an improvement."`
	Window        int                   `param:"window" min:"1" doc:"The number of steps without an improvement after which the factor decays."`
	Decay         float64               `param:"decay" above:"0" below:"1" doc:"What each decay multiplies the factor by."`
	MinFactor     float64               `param:"min_factor" min:"0" max:"1" doc:"The factor never falls below this."`
}

// At implements Schedule. Only the evaluations so far decide the factor.
func (d *DevBasedSchedule) At(int, int) float64 {
	var best history.Result
	factor, since := 1.0, 0
	for _, r := range d.History.Results() {
		switch {
		case d.History.Improves(r, best, d.Tolerance):
			best, since = r, r.Step
		case r.Step-since >= d.Window:
			factor, since = max(d.MinFactor, factor*d.Decay), r.Step
		}
	}
	return factor
}
