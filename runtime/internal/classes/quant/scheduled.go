package quant

import (
	"math"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// A ClippingSchedule narrows tensors to a range that depends on the step alone.
type ClippingSchedule interface {
	clipper(s *graph.Scope) func(graph.Tensor) graph.Tensor
}

func init() {
	fake := FakeQuantizationSchedule{ClipEnd: 15000, QuantStart: 15000, StartCap: 8, EndCap: 1, Bits: 8}
	registry.Family[ClippingSchedule]("clipping schedule")
	registry.Register(fake)
	registry.Register(LinearClippingCapSchedule{End: 15000, StartCap: 8, EndCap: 1})
	registry.Register(SymmetricScheduledClipQDomain{Schedule: &fake})
}

// SymmetricScheduledClipQDomain is a domain without state.
type SymmetricScheduledClipQDomain struct {
	registry.Node `doc:"Passes weights and activations through a schedule, which narrows them to one range around 0. It has no state."`
	Schedule      ClippingSchedule `param:"cc_schedule" doc:"Gives the range at each step."`
}

// Validate demands a schedule.
func (d *SymmetricScheduledClipQDomain) Validate() error {
	if d.Schedule == nil {
		return d.Errorf("cc_schedule", "got None, want a clipping schedule; to quantize nothing, use IdentityQDomain()")
	}
	return nil
}

func (d *SymmetricScheduledClipQDomain) weight(s *graph.Scope, w graph.Tensor) graph.Tensor {
	return d.Schedule.clipper(s)(w)
}

func (d *SymmetricScheduledClipQDomain) activation(s *graph.Scope, _ string) Quantizer {
	clip := d.Schedule.clipper(s)
	return func(x, _ graph.Tensor) graph.Tensor { return clip(x) }
}

// FakeQuantizationSchedule first leaves tensors alone, then clips them, and then quantizes them.
type FakeQuantizationSchedule struct {
	registry.Node `doc:"Leaves tensors alone at first, then clips them to a cap that moves linearly, then quantizes them. The range is [-cap, cap·(1 - 2^(1-bits))]."`
	ClipStart     int     `param:"clip_start_step" affects:"precision" min:"0" doc:"The step at which clipping begins, at start_cap."`
	ClipEnd       int     `param:"clip_end_step" affects:"precision" min:"0" doc:"The step at which the cap reaches end_cap."`
	QuantStart    int     `param:"quant_start_step" affects:"precision" min:"0" doc:"The step at which rounding begins."`
	StartCap      float64 `param:"start_cap" affects:"precision" above:"0" doc:"The first cap."`
	EndCap        float64 `param:"end_cap" affects:"precision" above:"0" doc:"The last cap."`
	Bits          int     `param:"bits" affects:"precision" min:"2" max:"16" doc:"There are 2^bits values."`
}

// Validate demands that the steps are in order.
func (f *FakeQuantizationSchedule) Validate() error {
	switch {
	case f.ClipEnd < f.ClipStart:
		return f.Errorf("clip_end_step", "got %d, want at least clip_start_step (%d)", f.ClipEnd, f.ClipStart)
	case f.QuantStart < f.ClipEnd:
		return f.Errorf("quant_start_step", "got %d, want at least clip_end_step (%d)", f.QuantStart, f.ClipEnd)
	}
	return nil
}

func (f *FakeQuantizationSchedule) clipper(s *graph.Scope) func(graph.Tensor) graph.Tensor {
	top := 1 - math.Ldexp(1, 1-f.Bits)
	ramp := LinearClippingCapSchedule{Start: f.ClipStart, End: f.ClipEnd, StartCap: f.StartCap, EndCap: f.EndCap}
	limit := scheduled(s, func(step int) float64 {
		if step < f.ClipStart {
			return math.Inf(1)
		}
		return ramp.at(step)
	})
	low, high, rounding := limit.Neg(), limit.Times(top), from(s, f.QuantStart)
	return func(x graph.Tensor) graph.Tensor {
		return graph.Where(rounding, fakeQuantize(x, x.Const(-f.EndCap), x.Const(f.EndCap*top), f.Bits), clamp(x, low, high))
	}
}

// LinearClippingCapSchedule clips, and never rounds.
type LinearClippingCapSchedule struct {
	registry.Node `doc:"Clips tensors to ±cap, and does not round them. The cap moves linearly between two steps, and is constant outside them."`
	Start         int     `param:"start_step" affects:"precision" min:"0" doc:"The last step at start_cap."`
	End           int     `param:"end_step" affects:"precision" min:"0" doc:"The step at which the cap reaches end_cap."`
	StartCap      float64 `param:"start_cap" affects:"precision" above:"0" doc:"The first cap."`
	EndCap        float64 `param:"end_cap" affects:"precision" above:"0" doc:"The last cap."`
}

// Validate demands that the steps are in order.
func (l *LinearClippingCapSchedule) Validate() error {
	if l.End < l.Start {
		return l.Errorf("end_step", "got %d, want at least start_step (%d)", l.End, l.Start)
	}
	return nil
}

func (l *LinearClippingCapSchedule) at(step int) float64 {
	switch {
	case step >= l.End:
		return l.EndCap
	case step <= l.Start:
		return l.StartCap
	}
	return l.StartCap + (l.EndCap-l.StartCap)*float64(step-l.Start)/float64(l.End-l.Start)
}

func (l *LinearClippingCapSchedule) clipper(s *graph.Scope) func(graph.Tensor) graph.Tensor {
	high := scheduled(s, l.at)
	low := high.Neg()
	return func(x graph.Tensor) graph.Tensor { return clamp(x, low, high) }
}

// scheduled returns f of the step. Text is generated as at the schedule's end.
func scheduled(s *graph.Scope, f func(step int) float64) graph.Tensor {
	if s.Decoding() {
		return s.Const(f(math.MaxInt))
	}
	return s.Scheduled(func(step, _ int) float64 { return f(step) })
}

// from returns 0 before a step, and 1 from then on.
func from(s *graph.Scope, first int) graph.Tensor {
	return scheduled(s, func(step int) float64 {
		if step < first {
			return 0
		}
		return 1
	})
}
