package learner

import (
	"math"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// clipper returns a function that gives the gradient of the i-th param as the
// optimizer gets it.
func (gs *gradients) clipper(s *graph.Scope, taken condition) func(i int) graph.Tensor {
	jointFactor := clipFactor(gs.norm, gs.ClipNorm)
	var accepted condition
	if gs.ClipToZero > 0 {
		accepted = accepted.and(s.Const(gs.ClipToZero).Greater(gs.norm))
	}
	if gs.Tracker != nil {
		s.Within(TrackerScope, s.Settings(), func(s *graph.Scope) {
			accepted = accepted.and(gs.Tracker.accepts(s, gs.norm, taken))
		})
	}
	return func(i int) graph.Tensor {
		grad := gs.params[i].Grad
		switch {
		case gs.ClipNorm > 0:
			grad = grad.Mul(jointFactor)
		case gs.ClipSingleNorm > 0:
			grad = grad.Mul(clipFactor(gs.squares[i].Sqrt(), gs.ClipSingleNorm))
		}
		return accepted.choose(grad, s.Const(0))
	}
}

func clipFactor(norm graph.Tensor, limit float64) graph.Tensor {
	return norm.Const(limit).Div(norm.Maximum(norm.Const(limit)))
}

// TrackerScope is the name of the scope that holds the state of a [GradNormTracker].
const TrackerScope = "grad_norm_tracker"

// GradNormTracker rejects outliers among gradient norms.
type GradNormTracker struct {
	registry.Node `doc:"Follows the mean and deviation of ln(1 + gradient norm), and zeroes the gradients of a step that lies far above that mean."`
	Decay         float64 `param:"decay" affects:"updates" above:"0" below:"1" doc:"How much of the statistics is kept at each step. No step is rejected until decay^steps is below 0.25."`
	LowerCap      float64 `param:"grad_norm_lower_cap" affects:"updates" min:"0" doc:"A smaller norm is raised to this value."`
	ClipThreshold float64 `param:"clip_threshold" affects:"updates" above:"0" doc:"How many standard deviations above the mean are accepted."`
	ClipCapMin    float64 `param:"grad_norm_clip_cap_min" affects:"updates" min:"0" doc:"Norms up to this are always accepted."`
	DryRun        bool    `param:"dry_run" affects:"updates" doc:"Counts the rejections, but accepts every step."`
}

func init() { registry.Register(GradNormTracker{Decay: 0.995, LowerCap: 0.01, ClipThreshold: 4}) }

// accepts returns 0 for an outlier and otherwise 1, and adds the norm to the statistics.
func (t *GradNormTracker) accepts(s *graph.Scope, norm graph.Tensor, taken condition) graph.Tensor {
	const tiny, enoughWeight = 1e-6, 0.75
	sum, squares, weight := s.State("log_mean", 0), s.State("log_mean_squared", 0), s.State("total_weight", 0)
	rejections := s.State("total_rejections", 0)

	divisor := weight.Maximum(s.Const(tiny))
	mean := sum.Div(divisor)
	deviation := squares.Div(divisor).Sub(mean.Mul(mean)).Maximum(s.Const(tiny)).Sqrt()
	limit := mean.Add(deviation.Times(t.ClipThreshold)).Maximum(s.Const(math.Log1p(t.ClipCapMin)))
	x := norm.Maximum(s.Const(t.LowerCap)).Plus(1).Log()
	rejected := x.Greater(limit).Mul(weight.Greater(s.Const(enoughWeight)))

	capped := x.Minimum(limit)
	taken.update(s, sum, sum.Lerp(capped, 1-t.Decay))
	taken.update(s, squares, squares.Lerp(capped.Mul(capped), 1-t.Decay))
	taken.update(s, weight, weight.Lerp(s.Const(1), 1-t.Decay))
	taken.update(s, rejections, rejections.Add(rejected))
	if t.DryRun {
		return s.Const(1)
	}
	return s.Const(1).Sub(rejected)
}
