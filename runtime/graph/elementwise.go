package graph

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// Add returns x + y. Like all elementwise methods, it broadcasts as NumPy does.
func (x Tensor) Add(y Tensor) Tensor { return apply(ir.Add, x, y) }

// Sub returns x - y.
func (x Tensor) Sub(y Tensor) Tensor { return apply(ir.Sub, x, y) }

// Mul returns x · y, element by element.
func (x Tensor) Mul(y Tensor) Tensor { return apply(ir.Mul, x, y) }

// Div returns x / y.
func (x Tensor) Div(y Tensor) Tensor { return apply(ir.Div, x, y) }

// Plus returns x + c.
func (x Tensor) Plus(c float64) Tensor { return x.Add(x.Const(c)) }

// Times returns c · x.
func (x Tensor) Times(c float64) Tensor { return x.Mul(x.Const(c)) }

// Lerp returns x moved toward y by the given fraction of the way.
func (x Tensor) Lerp(y Tensor, fraction float64) Tensor { return x.Add(y.Sub(x).Times(fraction)) }

// Const returns the scalar c, in x's graph.
func (x Tensor) Const(c float64) Tensor { return wrap(x.node().Graph().Const(c)) }

// Maximum returns the larger of x and y.
func (x Tensor) Maximum(y Tensor) Tensor { return apply(ir.Max, x, y) }

// Minimum returns the smaller of x and y.
func (x Tensor) Minimum(y Tensor) Tensor { return apply(ir.Min, x, y) }

// Greater returns 1 where x > y, and 0 elsewhere.
func (x Tensor) Greater(y Tensor) Tensor { return apply(ir.Greater, x, y) }

// Equal returns 1 where x = y, and 0 elsewhere.
func (x Tensor) Equal(y Tensor) Tensor { return apply(ir.Equal, x, y) }

// Where returns yes where the condition is not 0, and no elsewhere.
func Where(condition, yes, no Tensor) Tensor { return apply(ir.Where, condition, yes, no) }

// Neg returns -x.
func (x Tensor) Neg() Tensor { return apply(ir.Neg, x) }

// Abs returns |x|.
func (x Tensor) Abs() Tensor { return apply(ir.Abs, x) }

// Sign returns -1, 0 or 1.
func (x Tensor) Sign() Tensor { return apply(ir.Sign, x) }

// Sqrt returns √x.
func (x Tensor) Sqrt() Tensor { return apply(ir.Sqrt, x) }

// Exp returns eˣ.
func (x Tensor) Exp() Tensor { return apply(ir.Exp, x) }

// Log returns the natural logarithm.
func (x Tensor) Log() Tensor { return apply(ir.Log, x) }

// Floor returns the largest whole number that is at most x.
func (x Tensor) Floor() Tensor { return apply(ir.Floor, x) }

// Sin returns the sine of x radians, or NaN if |x| ≥ 2²⁰.
func (x Tensor) Sin() Tensor { return apply(ir.Sin, x) }

// Cos returns the cosine of x radians, or NaN if |x| ≥ 2²⁰.
func (x Tensor) Cos() Tensor { return apply(ir.Cos, x) }

// Tanh returns the hyperbolic tangent.
func (x Tensor) Tanh() Tensor { return apply(ir.Tanh, x) }

// Sigmoid returns 1 / (1 + e⁻ˣ).
func (x Tensor) Sigmoid() Tensor { return apply(ir.Sigmoid, x) }

// Relu returns max(x, 0).
func (x Tensor) Relu() Tensor { return apply(ir.Relu, x) }

// Gelu returns x·Φ(x), where Φ is the standard normal distribution function.
func (x Tensor) Gelu() Tensor { return apply(ir.Gelu, x) }

// Silu returns x·sigmoid(x).
func (x Tensor) Silu() Tensor { return x.Mul(x.Sigmoid()) }
