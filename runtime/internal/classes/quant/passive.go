package quant

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
)

// PassiveAsymQDomain follows the ranges that tensors have, as in Jacob et al. (2018).
type PassiveAsymQDomain struct {
	registry.Node `doc:"Quantizes each tensor over its own range. An activation's is the batch's in training, and a moving average of those in evaluation."`
	Bits          int     `param:"bits" affects:"precision" min:"2" max:"16" doc:"There are 2^bits values."`
	EMADecay      float64 `param:"ema_decay" affects:"precision" min:"0" max:"1" doc:"The share of a stored range that each training step keeps."`
	DefaultMin    float64 `param:"default_min" affects:"precision" max:"0" doc:"Where the lower end of a stored range starts."`
	DefaultMax    float64 `param:"default_max" affects:"precision" min:"0" doc:"Where the upper end of a stored range starts."`
	WeightEpsilon float64 `param:"quantize_weight_epsilon" affects:"precision" min:"0" doc:"A weight's range reaches at least this far on both sides of 0."`
	DelayStart    int     `param:"delay_start_steps" affects:"precision" min:"-1" doc:"The step from which training quantizes; -1 is never. Ranges are recorded, and evaluation quantizes, regardless."`
	Freeze        bool    `param:"freeze" affects:"precision" doc:"Leaves the stored ranges as they are."`
}

func init() {
	registry.Register(PassiveAsymQDomain{Bits: 8, EMADecay: 0.99, DefaultMin: -1, DefaultMax: 1})
}

// Validate refuses an empty range.
func (d *PassiveAsymQDomain) Validate() error {
	if d.DefaultMin >= d.DefaultMax {
		return d.Errorf("default_max", "got %v, want more than default_min (%v)", d.DefaultMax, d.DefaultMin)
	}
	return nil
}

func (d *PassiveAsymQDomain) weight(s *graph.Scope, w graph.Tensor) graph.Tensor {
	low, high := extent(w.StopGradient(), d.WeightEpsilon)
	return d.rounder(s)(w, low, high)
}

func (d *PassiveAsymQDomain) activation(s *graph.Scope, name string) Quantizer {
	storedLow, storedHigh := s.State(name+"_min", d.DefaultMin), s.State(name+"_max", d.DefaultMax)
	quantize := d.rounder(s)
	if !s.Training() || !s.Trainable() {
		return func(x, _ graph.Tensor) graph.Tensor { return quantize(x, storedLow, storedHigh) }
	}
	seen := s.Accumulator(name, storedLow.Zeros(3))
	if !d.Freeze {
		s.AfterStep(func(s *graph.Scope) {
			all := observationIn(seen)
			seen.Reset()
			s.Update(storedLow, graph.Where(all.count, storedLow.Lerp(all.low, 1-d.EMADecay).Minimum(s.Const(0)), storedLow))
			s.Update(storedHigh, graph.Where(all.count, storedHigh.Lerp(all.high, 1-d.EMADecay).Maximum(s.Const(0)), storedHigh))
		})
	}
	return func(x, mask graph.Tensor) graph.Tensor {
		low, high := extent(graph.Where(mask, x.StopGradient(), x.Const(0)), 0)
		observation{mask.Max(), low, high}.addTo(seen)
		return quantize(x, low, high)
	}
}

// rounder returns fakeQuantize, with what training changes about it.
func (d *PassiveAsymQDomain) rounder(s *graph.Scope) func(x, low, high graph.Tensor) graph.Tensor {
	if !s.Training() {
		return func(x, low, high graph.Tensor) graph.Tensor { return fakeQuantize(x, low, high, d.Bits) }
	}
	if d.DelayStart < 0 {
		return func(x, _, _ graph.Tensor) graph.Tensor { return x }
	}
	started := from(s, d.DelayStart)
	return func(x, low, high graph.Tensor) graph.Tensor {
		y := fakeQuantize(x, low, high, d.Bits)
		isNumber := y.Abs().Greater(y.Const(-1)) // Only NaN fails this.
		return graph.Where(isNumber.Mul(started), y, x)
	}
}

// extent returns the least range that holds x and ±margin.
func extent(x graph.Tensor, margin float64) (low, high graph.Tensor) {
	return x.Neg().Max().Maximum(x.Const(margin)).Neg(), x.Max().Maximum(x.Const(margin))
}

// An observation is the range of a number of tensors. An accumulator holds it as a vector.
type observation struct{ count, low, high graph.Tensor }

func observationIn(a *graph.Accumulator) observation {
	at := func(i int) graph.Tensor { return a.Value().Slice(0, i, i+1).Reshape() }
	return observation{at(0), at(1), at(2)}
}

func (o observation) addTo(a *graph.Accumulator) {
	old := observationIn(a)
	a.Set(graph.Concat(0, old.count.Add(o.count).Reshape(1), old.low.Minimum(o.low).Reshape(1), old.high.Maximum(o.high).Reshape(1)))
}
