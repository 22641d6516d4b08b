package layers

import (
	"fmt"
	"math"

	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/layer"
)

// RoPE is the rotary position embedding of Su et al. (2021).
type RoPE struct {
	layer.Base  `doc:"Turns pairs of elements along the last axis of a sequence by angles that grow with the position, so that dot products depend on distances."`
	Theta       float64       `param:"base" above:"1" doc:"Of n pairs, pair i turns by base^(-i/n) for each position."`
	Interleaved bool          `param:"interleaved" doc:"Pairs each element with its neighbour, and not the first half with the second."`
	Dims        *int          `param:"dims" min:"2" doc:"How many of the first elements turn. None means all."`
	Scaling     RotaryScaling `param:"scaling" doc:"Slows the turning, for texts that are longer than those of pre-training."`
}

// A RotaryScaling stretches RoPE over more positions.
type RotaryScaling interface {
	// stretch changes the frequencies that came from a base, and the gain.
	stretch(r *graph.Rotary, base float64)
}

func init() {
	registry.Family[RotaryScaling]("rotary scaling")
	registry.Register(RoPE{Theta: 10000})
	registry.Register(LinearScaling{})
	registry.Register(Llama3Scaling{LowFreqFactor: 1, HighFreqFactor: 4})
	registry.Register(YarnScaling{BetaFast: 32, BetaSlow: 1, Truncate: true})
}

// Forward implements layer.Layer.
func (r *RoPE) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if x.Rank() < 3 {
		s.Fail(fmt.Errorf("got input of shape %v, want [batch, time, width] or [batch, time, heads, width]", x))
	}
	width := x.Dim(-1)
	dims := valueOr(r.Dims, width)
	if dims%2 != 0 || dims > width {
		s.Fail(r.Errorf("dims", "got %d, want an even number that is at most the width of a head (%d)", dims, width))
	}
	dim := x.Size() / x.Dim(0) / x.Dim(1)
	rotary := graph.Rotary{Heads: dim / width, Frequencies: ir.RotaryFrequencies(r.Theta, dims/2), Interleaved: r.Interleaved}
	if r.Scaling != nil {
		r.Scaling.stretch(&rotary, r.Theta)
	}
	return rotary.Apply(x.Reshape(x.Dim(0), x.Dim(1), dim), s.Sequence(x).Positions(x)).Reshape(x.Shape()...)
}

// slow divides each frequency by factor, to the extent that share gives for it, within [0, 1].
func slow(frequencies []float64, factor float64, share func(i int, frequency float64) float64) {
	for i, f := range frequencies {
		part := min(max(share(i, f), 0), 1)
		frequencies[i] = part*f/factor + (1-part)*f
	}
}

// LinearScaling is the position interpolation of Chen et al. (2023).
type LinearScaling struct {
	registry.Node `doc:"Divides all of RoPE's frequencies by a factor."`
	Factor        float64 `param:"factor,required" above:"0" doc:"How many times longer the texts may be."`
}

func (l *LinearScaling) stretch(r *graph.Rotary, _ float64) {
	slow(r.Frequencies, l.Factor, func(int, float64) float64 { return 1 })
}

// Llama3Scaling is the scaling of Llama 3.1.
type Llama3Scaling struct {
	registry.Node  `doc:"Divides RoPE's low frequencies by a factor, keeps the high ones, and blends those between, as Llama 3.1 does."`
	Factor         float64 `param:"factor,required" above:"0" doc:"Divides the low frequencies."`
	OriginalMaxLen int     `param:"original_max_len,required" min:"1" doc:"The length of the texts in pre-training."`
	LowFreqFactor  float64 `param:"low_freq_factor" above:"0" doc:"A frequency is low if it makes fewer turns than this in that length."`
	HighFreqFactor float64 `param:"high_freq_factor" above:"0" doc:"A frequency is high if it makes more turns than this."`
}

// Validate implements registry.Validator.
func (l *Llama3Scaling) Validate() error {
	if l.HighFreqFactor <= l.LowFreqFactor {
		return l.Errorf("high_freq_factor", "got %v, want more than low_freq_factor (%v)", l.HighFreqFactor, l.LowFreqFactor)
	}
	return nil
}

func (l *Llama3Scaling) stretch(r *graph.Rotary, _ float64) {
	slow(r.Frequencies, l.Factor, func(_ int, frequency float64) float64 {
		turns := float64(l.OriginalMaxLen) * frequency / (2 * math.Pi)
		return (l.HighFreqFactor - turns) / (l.HighFreqFactor - l.LowFreqFactor)
	})
}

// YarnScaling is YaRN (Peng et al., 2023).
type YarnScaling struct {
	registry.Node   `doc:"Divides RoPE's low frequencies by a factor, keeps the high ones, and sharpens attention, as YaRN does."`
	Factor          float64  `param:"factor,required" above:"0" doc:"Divides the low frequencies."`
	OriginalMaxLen  int      `param:"original_max_len,required" min:"1" doc:"The length of the texts in pre-training."`
	BetaFast        float64  `param:"beta_fast" above:"0" doc:"A frequency is high if it makes more turns than this in that length."`
	BetaSlow        float64  `param:"beta_slow" above:"0" doc:"A frequency is low if it makes fewer turns than this."`
	AttentionFactor *float64 `param:"attention_factor" above:"0" doc:"Multiplies the elements that turn. None means 1 + 0.1·log(factor), and at least 1."`
	Truncate        bool     `param:"truncate" doc:"Widens the range between high and low to whole pairs."`
}

// Validate implements registry.Validator.
func (y *YarnScaling) Validate() error {
	if y.BetaFast < y.BetaSlow {
		return y.Errorf("beta_fast", "got %v, want at least beta_slow (%v)", y.BetaFast, y.BetaSlow)
	}
	return nil
}

func (y *YarnScaling) stretch(r *graph.Rotary, base float64) {
	n := float64(len(r.Frequencies))
	pairThatMakes := func(turns float64) float64 {
		return n * math.Log(float64(y.OriginalMaxLen)/(2*math.Pi*turns)) / math.Log(base)
	}
	low, high := pairThatMakes(y.BetaFast), pairThatMakes(y.BetaSlow)
	if y.Truncate {
		low, high = math.Floor(low), math.Ceil(high)
	}
	if low, high = max(low, 0), min(high, 2*n-1); low == high {
		high += 0.001
	}
	slow(r.Frequencies, y.Factor, func(i int, _ float64) float64 { return (float64(i) - low) / (high - low) })
	r.Gain = valueOr(y.AttentionFactor, 1+0.1*math.Log(max(y.Factor, 1)))
}
