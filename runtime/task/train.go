package task

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/learner"
	"github.com/lingo/lingo/runtime/internal/learner/metric"
)

func init() {
	registry.Register(Train{SummaryIntervalSteps: 100, SaveIntervalSeconds: 600, SaveMaxToKeep: 5, ChunkLogits: true})
	registry.Register(Eval{Metrics: new([]metric.Metric)})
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
	Learner              []learner.Learner `param:"learner,oneorlist,alias" affects:"optimizer" doc:"One learner or a list. Each minimises a loss over some of the variables."`
	EMADecay             float64           `param:"ema_decay,switch" affects:"updates" min:"0" below:"1" doc:"Evaluates and generates with a moving average of each trainable variable, which keeps this much at each step. 0 is off."`
	EMASchedule          learner.Schedule  `param:"ema_schedule,switch" affects:"updates" doc:"Keeps such averages with this decay at each step, capped at 1, in the place of ema_decay and its warm-up."`
	EMADecayMovingVars   bool              `param:"ema_decay_moving_vars" doc:"Averages BatchNorm's moving statistics too."`
	VNStd                float64           `param:"vn_std" affects:"updates" min:"0" doc:"The scale of the noise that training adds to weights; see vn. 0 is off."`
	VNStartStep          int               `param:"vn_start_step" affects:"updates" min:"0" doc:"How many steps go without that noise first."`
	Recompute            []string          `param:"recompute,operational" doc:"Layers whose activations the backward pass computes again, so that they take no memory meanwhile. Each item is a class, or a name as describe lists it, in which * stands for any text. It changes no result."`
	MemoryBudgetGB       *float64          `param:"memory_budget_gb,operational" above:"0" doc:"Also recomputes as few other layers as keep the peak memory that describe counts within this many gigabytes, on each rank. None sets no limit."`
	ChunkLogits          bool              `param:"chunk_logits" affects:"precision" doc:"Whether a step with more than 2^25 logits, or on a GPU 2^30, computes them and their loss a chunk of rows at a time. That changes the order of the sums in the output layer's gradients."`
	Watch
}

// Validate checks that the run has an end, and that the settings agree. A task
// within another ends with that one.
func (t *Train) Validate() error {
	switch {
	case t.MaxSteps == nil && t.MaxEpochs == nil && t.Path() == "train":
		return t.Errorf("", "set max_steps or max_epochs, so that the run ends")
	case len(t.Learner) == 0 && t.Path() != "train":
		return t.Errorf("learner", "got no learner, want at least one")
	case t.EMASchedule != nil && t.EMADecay > 0:
		return t.Errorf("ema_decay", "cannot be used with ema_schedule, which gives the decay of every step; keep one of them")
	case t.EMADecayMovingVars && !t.averages():
		return t.Errorf("ema_decay_moving_vars", "has no effect unless ema_decay is more than 0, or ema_schedule is set")
	}
	return nil
}

func (t *Train) averages() bool { return t.EMADecay > 0 || t.EMASchedule != nil }

// Eval says when to evaluate, and on how much.
type Eval struct {
	registry.Node     `doc:"How to evaluate the splits other than \"train\"."`
	SamplesPerSummary int      `param:"samples_per_summary" affects:"evaluation" min:"0" doc:"Samples of each split to evaluate. 0 means all."`
	IntervalSteps     int      `param:"interval_steps" min:"0" doc:"Steps between evaluations. 0 means after each epoch."`
	Decoder           *Decoder `param:"decoder" doc:"Also writes a text for each sample, as BLEU and the like need. None decodes greedily if metrics has one of those, and otherwise not at all."`
	// Metrics is a pointer so that an Eval stays comparable.
	Metrics *[]metric.Metric `param:"metrics" affects:"evaluation" doc:"Metrics over a whole split, such as F1() or AUC(), which are logged beside the task's own."`
	// FinalSplits is a pointer for the same reason.
	FinalSplits *[]string `param:"final_splits" doc:"Splits that are evaluated only once, when training ends, on the checkpoint that train.keep_best chose or else on the last."`
}

// Final returns the items of FinalSplits.
func (e *Eval) Final() []string {
	if e.FinalSplits == nil {
		return nil
	}
	return *e.FinalSplits
}

// SplitMetrics returns the items of Metrics.
func (e *Eval) SplitMetrics() []metric.Metric {
	if e.Metrics == nil {
		return nil
	}
	return *e.Metrics
}
