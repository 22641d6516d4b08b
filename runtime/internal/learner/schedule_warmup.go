package learner

import (
	"cmp"
	"math"

	"github.com/lingo/lingo/registry"
)

func init() {
	registry.Register(CosineSchedule{InitialValue: 1, HalfCycle: true})
	registry.Register(TransformerSchedule{WarmupSteps: 4000, ModelDim: 512, WorkerReplicas: 1, DecayFactor: -0.5})
	rampup := LinearRampupExponentialDecaySchedule{Warmup: 300, DecayStart: 70_000, DecayEnd: 100_000, Min: 0.01, Max: 1e8}
	registry.Register(rampup)
	rampup.WarmupInit = 1
	registry.Register(LinearRampupExponentialDecayScaledByNumSplitSchedule{LinearRampupExponentialDecaySchedule: rampup})
}

// CosineSchedule is the annealing of Loshchilov and Hutter (2017), after a warm-up.
type CosineSchedule struct {
	registry.Node `doc:"Rises in a line for warmup_steps, then follows half a cosine from initial_value to final_value at total_steps."`
	InitialValue  float64 `param:"initial_value" min:"0" doc:"The factor at the end of the warm-up."`
	FinalValue    float64 `param:"final_value" min:"0" doc:"The factor at total_steps."`
	TotalSteps    *int    `param:"total_steps" min:"1" doc:"The step at which the cosine ends. It includes the warm-up. None means the run's length."`
	WarmupSteps   int     `param:"warmup_steps" min:"0" doc:"The length of the warm-up. Its step t has the factor initial_value·(t + 1)/warmup_steps."`
	Cyclical      bool    `param:"cyclical" doc:"Repeats the cosine, but not the warm-up, instead of staying at final_value."`
	HalfCycle     bool    `param:"half_cycle" doc:"A cycle jumps back to initial_value. If False, it climbs back along the cosine."`

	runLength int
}

// Validate checks the cycle. Without one, a run may be shorter than its warm-up.
func (c *CosineSchedule) Validate() error {
	switch {
	case !c.Cyclical && !c.HalfCycle:
		return c.Errorf("half_cycle", "has no effect unless cyclical = True")
	case c.Cyclical && c.TotalSteps == nil:
		return c.Errorf(LengthField, "is None, so the one cycle would last the whole run; set it, or cyclical = False")
	case c.Cyclical && c.WarmupSteps >= *c.TotalSteps:
		return c.Errorf("warmup_steps", "got %d, want fewer than total_steps (%d), to leave steps for a cycle", c.WarmupSteps, *c.TotalSteps)
	}
	return nil
}

// FollowsRun implements Stretchable.
func (c *CosineSchedule) FollowsRun() bool { return c.TotalSteps == nil }

// SetRunLength implements Stretchable.
func (c *CosineSchedule) SetRunLength(steps int) { c.runLength = steps }

// At implements Schedule.
func (c *CosineSchedule) At(step, _ int) float64 {
	elapsed, length := step-c.WarmupSteps, lengthOf(&c.Node, c.TotalSteps, c.runLength)-c.WarmupSteps
	switch {
	case elapsed < 0:
		return c.InitialValue * float64(step+1) / float64(c.WarmupSteps)
	case !c.Cyclical && elapsed >= length:
		return c.FinalValue
	case c.HalfCycle:
		elapsed %= length
	}
	return lerp(c.FinalValue, c.InitialValue, (1+math.Cos(math.Pi*float64(elapsed)/float64(length)))/2)
}

// TransformerSchedule is the schedule of Vaswani et al. (2017).
type TransformerSchedule struct {
	registry.Node  `doc:"At step t: min((t + 1)·W^(f - 1), (t + start_step + 1)^f)/√model_dim, where W = warmup_steps·worker_replicas and f = decay_factor."`
	WarmupSteps    int     `param:"warmup_steps" min:"1" doc:"Steps over which the factor rises."`
	ModelDim       int     `param:"model_dim" min:"1" doc:"The model's width."`
	WorkerReplicas int     `param:"worker_replicas" min:"1" doc:"Multiplies warmup_steps."`
	DecayEnd       *int    `param:"decay_end" min:"0" doc:"The step after which the factor stays as it is."`
	DecayFactor    float64 `param:"decay_factor" max:"0" doc:"The exponent of the decay."`
	StartStep      int     `param:"start_step" min:"0" doc:"Decays as if this many steps had gone before."`
	CyclicalStep   *int    `param:"cyclical_step" min:"1" doc:"Starts over after this many steps."`
}

// At implements Schedule.
func (t *TransformerSchedule) At(step, _ int) float64 {
	if t.CyclicalStep != nil {
		step %= *t.CyclicalStep
	}
	if t.DecayEnd != nil {
		step = min(step, *t.DecayEnd)
	}
	count, warmup := float64(step+1), float64(t.WarmupSteps)*float64(t.WorkerReplicas)
	rise, decay := count*math.Pow(warmup, t.DecayFactor-1), math.Pow(count+float64(t.StartStep), t.DecayFactor)
	return min(rise, decay) / math.Sqrt(float64(t.ModelDim))
}

// LinearRampupExponentialDecaySchedule rises, holds and decays.
type LinearRampupExponentialDecaySchedule struct {
	registry.Node `doc:"Rises in a line from warmup_init to 1, holds until decay_start, then decays exponentially to min at decay_end."`
	Warmup        int     `param:"warmup" min:"0" doc:"Steps over which the factor rises."`
	WarmupInit    float64 `param:"warmup_init" min:"0" doc:"The factor at step 0, if there is a warm-up."`
	DecayStart    int     `param:"decay_start" min:"0" doc:"The step at which the decay begins. It is never before the step after the warm-up."`
	DecayEnd      int     `param:"decay_end" min:"0" doc:"The step at which the decay ends. It is at least one step after the decay begins."`
	Min           float64 `param:"min" above:"0" doc:"The factor at the end of the decay."`
	Max           float64 `param:"max" above:"0" doc:"Caps the factor."`
}

// At implements Schedule.
func (l *LinearRampupExponentialDecaySchedule) At(step, _ int) float64 { return l.scaledBy(1, step) }

func (l *LinearRampupExponentialDecaySchedule) scaledBy(splits float64, step int) float64 {
	warmupEnd := float64(l.Warmup) * splits
	decayStart := max(warmupEnd+1, float64(l.DecayStart)/splits)
	decayEnd := max(decayStart+1, float64(l.DecayEnd)/splits)
	factor := min(splits, l.Max, exponential(point{decayStart, splits}, point{decayEnd, l.Min}, step))
	if warmupEnd > 0 {
		factor = min(factor, linear(point{0, l.WarmupInit}, point{warmupEnd, splits}, step))
	}
	return factor
}

// LinearRampupExponentialDecayScaledByNumSplitSchedule adapts its base to a larger batch.
type LinearRampupExponentialDecayScaledByNumSplitSchedule struct {
	LinearRampupExponentialDecaySchedule `doc:"LinearRampupExponentialDecaySchedule for a batch n times as large: it peaks at n, warms up n times as long, and decays n times as soon."`
	NumSplits                            int `param:"num_splits" min:"0" doc:"The number n. 0 means cluster.worker.replicas."`

	ranks int // see SetSplits
}

// SetSplits tells the schedules within a node how many ranks share each batch.
func SetSplits[T any](within T, ranks int) {
	for _, s := range registry.Find[*LinearRampupExponentialDecayScaledByNumSplitSchedule](within) {
		s.ranks = ranks
	}
}

// At implements Schedule.
func (l *LinearRampupExponentialDecayScaledByNumSplitSchedule) At(step, _ int) float64 {
	return l.scaledBy(float64(cmp.Or(l.NumSplits, l.ranks, 1)), step)
}
