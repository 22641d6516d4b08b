package task

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/learner"
)

func init() {
	registry.Register(Train{SummaryIntervalSteps: 100, SaveIntervalSeconds: 600, SaveMaxToKeep: 5})
	registry.Register(Eval{})
}

// Train says how long to train, how, and what to keep.
type Train struct {
	registry.Node        `doc:"How to train. Learner's params may be given here too, for the single learner."`
	MaxSteps             *int              `param:"max_steps,operational" min:"1" doc:"Stop after this many updates."`
	MaxEpochs            *int              `param:"max_epochs,operational" min:"1" doc:"Stop after this many passes over the training data."`
	SummaryIntervalSteps int               `param:"summary_interval_steps,operational" min:"1" doc:"Steps between records of the training loss."`
	SaveIntervalSteps    int               `param:"save_interval_steps,operational" min:"0" doc:"Steps between checkpoints. 0 is off."`
	SaveIntervalSeconds  float64           `param:"save_interval_seconds,operational" min:"0" doc:"Seconds between checkpoints. 0 is off."`
	SaveMaxToKeep        int               `param:"save_max_to_keep,operational" min:"1" doc:"How many of the newest checkpoints are kept."`
	Learner              []learner.Learner `param:"learner,oneorlist,alias" doc:"Minimises the loss."`
}

// Validate checks that the run has an end and a learner.
func (t *Train) Validate() error {
	switch {
	case t.MaxSteps == nil && t.MaxEpochs == nil:
		return t.Errorf("", "set max_steps or max_epochs, so that the run ends")
	case len(t.Learner) != 1:
		return t.Errorf("learner", "got %d learners, want 1: lingo trains with a single learner", len(t.Learner))
	}
	return nil
}

// Eval says when to evaluate, and on how much.
type Eval struct {
	registry.Node     `doc:"How to evaluate the splits other than \"train\"."`
	SamplesPerSummary int `param:"samples_per_summary" min:"0" doc:"Samples of each split to evaluate. 0 means all."`
	IntervalSteps     int `param:"interval_steps" min:"0" doc:"Steps between evaluations. 0 means after each epoch."`
}
