package graph

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// maxMultiplied bounds the constant exponents that Pow works out by multiplying.
const maxMultiplied = 64

// Pow returns x to the power y. A negative x needs a whole y, or gives NaN. 0⁰ is 1,
// and for y between 0 and 1 the infinite slope at x = 0 is taken as 0.
func (x Tensor) Pow(y Tensor) Tensor {
	if c, ok := y.node().Op.(ir.Constant); ok {
		if n := float64(c.Value); n == math.Trunc(n) && math.Abs(n) <= maxMultiplied {
			return x.wholePow(int(n))
		}
	}
	zero, one, two := x.Const(0), x.Const(1), x.Const(2)
	// The logarithm must never see 0: a gradient of 0 times its slope there is NaN.
	isZero := x.Equal(zero)
	size := Where(isZero, one, x.Abs()).Log().Mul(y).Exp()
	parity := y.Sub(y.Times(0.5).Floor().Times(2)).StopGradient()
	ifNegative := Where(parity.Equal(zero), one, Where(parity.Equal(one), x.Const(-1), x.Const(math.NaN())))
	// Of the powers that are 0 at 0, only x has a slope there, and only x² a curvature.
	vanishing := Where(y.Equal(one), x, Where(y.Equal(two), x.Mul(x), zero))
	ifZero := Where(y.Greater(zero), vanishing, Where(y.Equal(zero), one, x.Const(math.Inf(1))))
	return Where(isZero, ifZero, size.Mul(Where(zero.Greater(x), ifNegative, one)))
}

// wholePow squares repeatedly, so derivatives of every order hold at every x.
func (x Tensor) wholePow(n int) Tensor {
	switch {
	case n < 0:
		return x.Const(1).Div(x).wholePow(-n)
	case n == 0:
		return x.Const(1).BroadcastTo(x.Shape()...)
	case n == 1:
		return x
	case n%2 == 1:
		return x.wholePow(n - 1).Mul(x)
	}
	root := x.wholePow(n / 2)
	return root.Mul(root)
}
