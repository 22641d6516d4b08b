package graph

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func elementwise(f ir.Func, operands ...Tensor) Tensor {
	return apply(f, operands...).combining(operands...)
}

// Add returns x + y. Like all elementwise methods, it broadcasts as NumPy does.
func (x Tensor) Add(y Tensor) Tensor { return elementwise(ir.Add, x, y) }

// Sub returns x - y.
func (x Tensor) Sub(y Tensor) Tensor { return elementwise(ir.Sub, x, y) }

// Mul returns x · y, element by element.
func (x Tensor) Mul(y Tensor) Tensor { return elementwise(ir.Mul, x, y) }

// Div returns x / y.
func (x Tensor) Div(y Tensor) Tensor { return elementwise(ir.Div, x, y) }

// Plus returns x + c.
func (x Tensor) Plus(c float64) Tensor { return x.Add(x.Const(c)) }

// Times returns c · x.
func (x Tensor) Times(c float64) Tensor { return x.Mul(x.Const(c)) }

// Lerp returns x moved toward y by the given fraction of the way.
func (x Tensor) Lerp(y Tensor, fraction float64) Tensor { return x.Add(y.Sub(x).Times(fraction)) }

// Const returns the scalar c, in x's graph.
func (x Tensor) Const(c float64) Tensor { return wrap(x.node().Graph().Const(c)) }

// Maximum returns the larger of x and y.
func (x Tensor) Maximum(y Tensor) Tensor { return elementwise(ir.Max, x, y) }

// Minimum returns the smaller of x and y.
func (x Tensor) Minimum(y Tensor) Tensor { return elementwise(ir.Min, x, y) }

// Greater returns 1 where x > y, and 0 elsewhere.
func (x Tensor) Greater(y Tensor) Tensor { return elementwise(ir.Greater, x, y) }

// Equal returns 1 where x = y, and 0 elsewhere.
func (x Tensor) Equal(y Tensor) Tensor { return elementwise(ir.Equal, x, y) }

// Where returns yes where the condition is not 0, and no elsewhere.
func Where(condition, yes, no Tensor) Tensor {
	return elementwise(ir.Where, condition, yes, no).withIDsOf(yes, no)
}

// Neg returns -x.
func (x Tensor) Neg() Tensor { return elementwise(ir.Neg, x) }

// Abs returns |x|.
func (x Tensor) Abs() Tensor { return elementwise(ir.Abs, x) }

// Sign returns -1, 0 or 1.
func (x Tensor) Sign() Tensor { return elementwise(ir.Sign, x) }

// Sqrt returns √x.
func (x Tensor) Sqrt() Tensor { return elementwise(ir.Sqrt, x) }

// Exp returns eˣ.
func (x Tensor) Exp() Tensor { return elementwise(ir.Exp, x) }

// Log returns the natural logarithm.
func (x Tensor) Log() Tensor { return elementwise(ir.Log, x) }

// Floor returns the largest whole number that is at most x.
func (x Tensor) Floor() Tensor { return elementwise(ir.Floor, x) }

// Sin returns the sine of x radians, or NaN if |x| ≥ 2²⁰.
func (x Tensor) Sin() Tensor { return elementwise(ir.Sin, x) }

// Cos returns the cosine of x radians, or NaN if |x| ≥ 2²⁰.
func (x Tensor) Cos() Tensor { return elementwise(ir.Cos, x) }

// Erf returns the error function.
func (x Tensor) Erf() Tensor { return elementwise(ir.Erf, x) }

// Tanh returns the hyperbolic tangent.
func (x Tensor) Tanh() Tensor { return elementwise(ir.Tanh, x) }

// Sigmoid returns 1 / (1 + e⁻ˣ).
func (x Tensor) Sigmoid() Tensor { return elementwise(ir.Sigmoid, x) }

// Relu returns max(x, 0).
func (x Tensor) Relu() Tensor { return elementwise(ir.Relu, x) }

// Gelu returns x·Φ(x), where Φ is the standard normal distribution function.
func (x Tensor) Gelu() Tensor { return elementwise(ir.Gelu, x) }

// GeluTanh returns x/2·(1 + tanh(√(2/π)·(x + 0.044715x³))), which approximates Gelu.
func (x Tensor) GeluTanh() Tensor { return elementwise(ir.GeluTanh, x) }

// Silu returns x·sigmoid(x).
func (x Tensor) Silu() Tensor { return elementwise(ir.Silu, x) }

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
