package quant

import "github.com/lingo/lingo/runtime/graph"

// fakeQuantize rounds x to the nearest of 2^bits evenly spaced values. They span
// [low, high], shifted so that 0 is one of them. Its gradient is that of clamp.
func fakeQuantize(x, low, high graph.Tensor, bits int) graph.Tensor {
	low, high, steps := low.StopGradient(), high.StopGradient(), x.Const(float64(int(1)<<bits-1))
	step := high.Sub(low).Div(steps)
	divisor := graph.Where(step, step, x.Const(1)) // An empty range gives 0.
	zeroPoint := round(low.Neg().Div(divisor)).Maximum(x.Const(0)).Minimum(steps)
	return straightThrough(x, zeroPoint.Neg().Mul(step), steps.Sub(zeroPoint).Mul(step), func(clamped graph.Tensor) graph.Tensor {
		return round(clamped.Div(divisor)).Mul(step)
	})
}

// clamp keeps x within [low, high]. Its gradient is 1 there, ends included, and 0 outside.
func clamp(x, low, high graph.Tensor) graph.Tensor {
	return straightThrough(x, low, high, func(clamped graph.Tensor) graph.Tensor { return clamped })
}

// straightThrough returns f of the clamped x, with a gradient that takes f for the identity.
func straightThrough(x, low, high graph.Tensor, f func(graph.Tensor) graph.Tensor) graph.Tensor {
	value := x.StopGradient()
	clamped := value.Maximum(low).Minimum(high)
	return f(clamped).Add(graph.Where(clamped.Equal(value), x.Sub(value), x.Const(0)))
}

func round(x graph.Tensor) graph.Tensor { return x.Plus(0.5).Floor() }
