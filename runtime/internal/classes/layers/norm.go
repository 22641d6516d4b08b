package layers

import (
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/layer"
)

// LayerNorm is the normalisation of Ba et al. (2016).
type LayerNorm struct {
	layer.Base `doc:"Gives each vector along the last axis mean 0 and variance 1, then a learned scale and bias."`
	Epsilon    float64 `param:"epsilon" above:"0" doc:"Added to the variance."`
}

// RMSNorm is the normalisation of Zhang and Sennrich (2019).
type RMSNorm struct {
	layer.Base `doc:"Divides each vector along the last axis by its root mean square, then applies a learned scale."`
	Epsilon    float64 `param:"epsilon" above:"0" doc:"Added to the mean square. The default is float32's machine epsilon."`
}

func init() {
	registry.Register(LayerNorm{Epsilon: 1e-5})
	registry.Register(RMSNorm{Epsilon: 0x1p-23})
	registry.Register(GroupNorm{Epsilon: 1e-5, Activation: layer.Linear})
	registry.Register(BatchNorm{Momentum: 0.1, Epsilon: 1e-5, Activation: layer.Linear})
}

// Forward implements layer.Layer.
func (n *LayerNorm) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return x.Standardize(n.Epsilon).Mul(s.Scale("scale", x.Dim(-1))).Add(s.Bias("b", x.Dim(-1)))
}

// Forward implements layer.Layer.
func (n *RMSNorm) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	return x.NormalizeRMS(n.Epsilon).Mul(s.Scale("scale", x.Dim(-1)))
}

// GroupNorm is the normalisation of Wu and He (2018).
type GroupNorm struct {
	layer.Base `doc:"Gives each group of channels of each sample mean 0 and variance 1, then each channel a learned scale and bias. The padding of a sequence takes no part."`
	Groups     int              `param:"groups,required" min:"1" doc:"How many groups of adjacent channels there are."`
	Epsilon    float64          `param:"epsilon" above:"0" doc:"Added to the variance."`
	Activation layer.Activation `param:"activation" doc:"Applied to the output."`
}

// Forward implements layer.Layer.
func (n *GroupNorm) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	channels := x.Dim(-1)
	switch {
	case x.Rank() > 2 && s.Settings().Causal:
		s.Fail(errNotCausal)
	case channels%n.Groups != 0:
		s.Fail(n.Errorf("groups", "got %d, want a divisor of the input's channels (%d)", n.Groups, channels))
	}
	return n.Activation.Apply(s.StandardizeGroups(x, n.Groups, n.Epsilon, s.Scale("scale", channels), s.Bias("b", channels)))
}

// BatchNorm is the normalisation of Ioffe and Szegedy (2015), as PyTorch does it.
type BatchNorm struct {
	layer.Base `doc:"Normalises each channel: by the batch's statistics in training, and by their moving averages in evaluation, when it is not trainable, or when a batch has one value for each channel. The padding of a sequence takes no part."`
	Momentum   float64          `param:"momentum" above:"0" max:"1" doc:"The weight of each batch in the moving averages."`
	Epsilon    float64          `param:"epsilon" above:"0" doc:"Added to the variance."`
	Activation layer.Activation `param:"activation" doc:"Applied to the output."`
}

// Forward implements layer.Layer.
func (b *BatchNorm) Forward(s *graph.Scope, x graph.Tensor) graph.Tensor {
	if x.Rank() == 3 && s.Settings().Causal {
		s.Fail(errNotCausal)
	}
	channels := x.Dim(-1)
	count := x.Size() / channels
	rows := x.Reshape(count, channels)
	movingMean, movingVariance := s.Statistic("moving_mean", 0, channels), s.Statistic("moving_variance", 1, channels)

	padded := x.Rank() == 3 && s.Sequence(x).Padded()
	if padded {
		rows = x
	}
	centred, variance, drift := rows.Sub(movingMean), movingVariance, s.Const(0)
	switch {
	case !s.Training() || !s.Trainable():
	case padded:
		centred, variance = b.centreUnpadded(s, x, movingMean, movingVariance)
	case count == 1:
		// One value has no variance, so it is treated as in evaluation. Ranks with
		// more rows do update the statistics, and all must exchange the same.
		s.Update(movingMean, movingMean.Plus(0))
		s.Update(movingVariance, movingVariance.Plus(0))
	default:
		// The mean takes its gradient by way of drift, which is zero. That keeps
		// the work on vectors, and spares the backward pass two sweeps of the batch.
		mean := rows.Mean(0)
		centred, drift = rows.Sub(mean.StopGradient()), mean.Sub(mean.StopGradient())
		variance = centred.Mul(centred).Mean(0).Sub(drift.Mul(drift))
		unbiased := variance.Times(float64(count) / float64(count-1))
		s.Update(movingMean, movingMean.Lerp(mean, b.Momentum))
		s.Update(movingVariance, movingVariance.Lerp(unbiased, b.Momentum))
	}
	gain := s.Scale("scale", channels).Div(variance.Plus(b.Epsilon).Sqrt())
	shift := s.Bias("b", channels).Sub(drift.Mul(gain))
	return b.Activation.Apply(centred.Mul(gain).Add(shift)).Reshape(x.Shape()...)
}

// centreUnpadded takes the statistics of a sequence over its real positions, and updates the moving ones.
// With fewer than two of those, it uses the moving ones as they are.
func (b *BatchNorm) centreUnpadded(s *graph.Scope, x, movingMean, movingVariance graph.Tensor) (centred, variance graph.Tensor) {
	mask, zero, one := s.Real(x), s.Const(0), s.Const(1)
	count := mask.Sum()
	enough, divisor := count.Greater(one), count.Maximum(s.Const(2))
	mean := graph.Where(enough, graph.Where(mask, x, zero).Sum(0, 1).Div(divisor), movingMean)
	centred = graph.Where(mask, x.Sub(mean), zero)
	squares := centred.Mul(centred).Sum(0, 1)
	s.Update(movingMean, movingMean.Lerp(mean, b.Momentum))
	s.Update(movingVariance, movingVariance.Lerp(graph.Where(enough, squares.Div(divisor.Sub(one)), movingVariance), b.Momentum))
	return centred, graph.Where(enough, squares.Div(divisor), movingVariance)
}
