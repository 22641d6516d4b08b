package history

import (
	"fmt"

	"github.com/lingo/lingo/registry"
)

func init() { registry.Register(EarlyStop{}) }

// EarlyStop ends a run whose metric has stopped improving.
type EarlyStop struct {
	registry.Node `doc:"Ends the run at an evaluation that is more than window steps past the best one."`
	History       MetricHistory `param:"metric_history" doc:"The metric to follow."`
	Window        int           `param:"window,required" min:"1" doc:"Steps that may pass without an improvement."`
	Tolerance     float64       `param:"tolerance" min:"0" doc:"A result must beat the best by more than this to be an improvement."`
	MinSteps      int           `param:"min_steps" min:"0" doc:"The run is not stopped before this step."`
}

// best returns the last result that was an improvement.
func (e *EarlyStop) best() (best Result) {
	for _, r := range e.History.Results() {
		if e.History.Improves(r, best, e.Tolerance) {
			best = r
		}
	}
	return best
}

// StopsAt reports whether the newest result is from that step, and ends the run.
func (e *EarlyStop) StopsAt(step int) bool {
	results := e.History.Results()
	return len(results) > 0 && results[len(results)-1].Step == step && e.mayStopAt(step)
}

// mayStopAt reports whether a result at that step ends the run unless it is an improvement.
func (e *EarlyStop) mayStopAt(step int) bool {
	best := e.best()
	return best.Step > 0 && e.History.dueAt(step) && step >= e.MinSteps && step-best.Step > e.Window
}

// Reason says why the run stops.
func (e *EarlyStop) Reason() string {
	margin := ""
	if e.Tolerance > 0 {
		margin = fmt.Sprintf(" by more than %g", e.Tolerance)
	}
	best := e.best()
	return fmt.Sprintf("%s has not improved%s since step %d (%.6g), and the window is %d steps",
		&e.History, margin, best.Step, best.Value, e.Window)
}
