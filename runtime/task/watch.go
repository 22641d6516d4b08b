package task

import "github.com/lingo/lingo/runtime/internal/learner/history"

// Watch holds the params of Train that concern the run as a whole: where it
// starts from, and how it follows its evaluations.
type Watch struct {
	WarmStart []WarmStart            `param:"warm_start" affects:"start" doc:"Other runs to take the first weights from. Of two that have a variable, the earlier gives it."`
	EarlyStop *history.EarlyStop     `param:"early_stop,operational" doc:"Ends the run once a metric has stopped improving."`
	KeepBest  *history.MetricHistory `param:"keep_best,operational" doc:"Saves the step at which this metric is best, and never removes its checkpoint."`
}
