package main

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

const signBit = 1 << 31

func (g formulas[V, M]) neg(x V) V { return g.xor(x, g.bits(signBit)) }
func (g formulas[V, M]) abs(x V) V { return g.and(x, g.bits(signBit-1)) }

func (g formulas[V, M]) indicator(m M) V { return g.choose(m, g.constant(1), g.constant(0)) }

// polynomial evaluates c[0] + c[1]·x + … by Horner's rule.
func (g formulas[V, M]) polynomial(x V, c ...float64) V {
	sum := g.constant(c[len(c)-1])
	for _, coefficient := range slices.Backward(c[:len(c)-1]) {
		sum = g.mulAddConstant(sum, x, coefficient)
	}
	return sum
}

// ln 2 in two parts, the first so short that its product with an exponent is exact.
const (
	ln2High = 355.0 / 512
	ln2Low  = math.Ln2 - ln2High
)

// exp is 2ⁿ·eʳ with |r| ≤ ln(2)/2, and eʳ by its Taylor series. It is built as
// 2ⁿ⁻¹·2eʳ, since 2¹²⁸ is no float32. Results below 2⁻¹²⁵·⁵ become 0.
func (g formulas[V, M]) exp(x V) V {
	x = g.atMost(89, g.atLeast(-87.3, x))
	whole := g.toInt(g.mul(x, g.constant(math.Log2E)))
	n := g.toFloat(whole)
	r := g.mulAdd(n, g.constant(-ln2Low), g.mulAdd(n, g.constant(-ln2High), x))
	scale := g.shiftLeft(g.addInt(whole, g.bits(126)), 23)
	return g.mul(scale, g.polynomial(r, 2, 2, 2.0/2, 2.0/6, 2.0/24, 2.0/120, 2.0/720, 2.0/5040))
}

// log splits x into 2ⁿ·m with m in [√½, √2), and sums ln m = 2·atanh((m-1)/(m+1)).
func (g formulas[V, M]) log(x V) V {
	whole := g.shiftRightSigned(g.subInt(x, g.constant(math.Sqrt2/2)), 23)
	m := g.subInt(x, g.shiftLeft(whole, 23))
	s := g.div(g.sub(m, g.constant(1)), g.add(m, g.constant(1)))
	y := g.mul(s, g.polynomial(g.mul(s, s), 2, 2.0/3, 2.0/5, 2.0/7, 2.0/9))
	n := g.toFloat(whole)
	y = g.mulAdd(n, g.constant(ln2High), g.mulAdd(n, g.constant(ln2Low), y))

	y = g.choose(g.compare(x, less, g.constant(math.Inf(1))), y, x)
	y = g.choose(g.compare(x, less, g.constant(0)), g.constant(math.NaN()), y)
	return g.choose(g.compare(x, equal, g.constant(0)), g.constant(math.Inf(-1)), y)
}

// tanh uses its Taylor series near 0, where 1 - 2/(e²ˣ+1) would cancel.
func (g formulas[V, M]) tanh(x V) V {
	a := g.abs(x)
	denominator := g.add(g.exp(g.add(a, a)), g.constant(1))
	far := g.sub(g.constant(1), g.div(g.constant(2), denominator))
	far = g.xor(far, g.and(x, g.bits(signBit)))
	near := g.mul(x, g.polynomial(g.mul(x, x), 1, -1.0/3, 2.0/15, -17.0/315, 62.0/2835))
	return g.choose(g.compare(a, less, g.constant(0.3)), near, far)
}

func (g formulas[V, M]) sigmoid(x V) V {
	return g.div(g.constant(1), g.add(g.constant(1), g.exp(g.neg(x))))
}

// normal returns the standard normal distribution function, and exp(-x²/2).
// It follows Abramowitz and Stegun's 7.1.26, whose error is below 1.5e-7.
func (g formulas[V, M]) normal(x V) (cdf, bell V) {
	bell = g.exp(g.mul(g.mul(x, x), g.constant(-0.5)))
	t := g.div(g.constant(1), g.mulAdd(g.abs(x), g.constant(0.3275911/math.Sqrt2), g.constant(1)))
	series := g.polynomial(t, 0.254829592/2, -0.284496736/2, 1.421413741/2, -1.453152027/2, 1.061405429/2)
	tail := g.mul(g.mul(series, t), bell)
	return g.choose(g.compare(x, less, g.constant(0)), tail, g.sub(g.constant(1), tail)), bell
}

// erf uses its Taylor series near 0, where 2Φ(√2·x) - 1 would cancel.
func (g formulas[V, M]) erf(x V) V {
	cdf, _ := g.normal(g.mul(x, g.constant(math.Sqrt2)))
	far := g.sub(g.add(cdf, cdf), g.constant(1))
	const c = 2 / math.SqrtPi
	near := g.mul(x, g.polynomial(g.mul(x, x), c, -c/3, c/10, -c/42, c/216, -c/1320, c/9360, -c/75600, c/685440, -c/6894720))
	return g.choose(g.compare(g.abs(x), less, g.constant(1)), near, far)
}

func (g formulas[V, M]) gelu(x V) V {
	cdf, _ := g.normal(x)
	return g.mul(x, cdf)
}

func (g formulas[V, M]) geluSlope(x V) V {
	cdf, bell := g.normal(x)
	return g.mulAdd(g.mul(x, bell), g.constant(1/math.Sqrt(2*math.Pi)), cdf)
}

// geluCubic returns ir.GeluLinear·x + cubic·x³.
func (g formulas[V, M]) geluCubic(x V, cubic float64) V {
	return g.mul(x, g.polynomial(g.mul(x, x), ir.GeluLinear, cubic))
}

func (g formulas[V, M]) geluTanh(x V) V { return g.gated(x, g.geluCubic(x, ir.GeluCubic)) }

func (g formulas[V, M]) geluTanhSlope(x V) V {
	x = g.atMost(20, g.atLeast(-20, x)) // Beyond that the slope is 0 or 1, and the cube might overflow.
	return g.gatedSlope(g.sigmoid(g.geluCubic(x, ir.GeluCubic)), g.geluCubic(x, 3*ir.GeluCubic))
}

// gated returns x·sigmoid(u).
func (g formulas[V, M]) gated(x, u V) V { return g.div(x, g.add(g.constant(1), g.exp(g.neg(u)))) }

// gatedSlope returns the derivative of x·s, where s is the sigmoid of u, and xSlope is x times the derivative of u.
func (g formulas[V, M]) gatedSlope(s, xSlope V) V {
	return g.mulAdd(xSlope, g.mul(s, g.sub(g.constant(1), s)), s)
}

func (g formulas[V, M]) sign(x V) V {
	zero := g.constant(0)
	return g.sub(g.indicator(g.compare(zero, less, x)), g.indicator(g.compare(x, less, zero)))
}

// floor leaves alone what is too large to have a fraction.
func (g formulas[V, M]) floor(x V) V {
	nearest := g.toFloat(g.toInt(x))
	below := g.sub(nearest, g.indicator(g.compare(x, less, nearest)))
	return g.choose(g.compare(g.abs(x), less, g.constant(1<<23)), below, x)
}

// π in two parts, the first a float32.
const (
	piHigh = float64(float32(math.Pi))
	piLow  = math.Pi - piHigh
)

func (g formulas[V, M]) sin(x V) V { return g.wave(x, 0) }
func (g formulas[V, M]) cos(x V) V { return g.wave(x, 0.5) }

// wave is sin(x + phase·π). That is (-1)ⁿ·sin r with |r| ≤ π/2, and sin r by its Taylor series.
func (g formulas[V, M]) wave(x V, phase float64) V {
	x = g.choose(g.compare(g.abs(x), less, g.constant(ir.MaxAngle)), x, g.constant(math.NaN()))
	whole := g.toInt(g.add(g.mul(x, g.constant(1/math.Pi)), g.constant(phase)))
	n := g.sub(g.toFloat(whole), g.constant(phase))
	r := g.mulAdd(n, g.constant(-piLow), g.mulAdd(n, g.constant(-piHigh), x))
	y := g.mul(r, g.polynomial(g.mul(r, r), 1, -1.0/6, 1.0/120, -1.0/5040, 1.0/362880, -1.0/39916800, 1.0/6227020800))
	return g.xor(g.atMost(1, g.atLeast(-1, y)), g.shiftLeft(whole, 31))
}

// noise is the vector form of the kernel package's uniformGo.
func (g formulas[V, M]) noise(counter, key V) V {
	xorShift := func(x V, by uint8) V { return g.xor(x, g.shiftRight(x, by)) }
	scramble := func(x V) V {
		x = g.mulInt(xorShift(x, 16), g.bits(0x7feb352d))
		x = g.mulInt(xorShift(x, 15), g.bits(0x846ca68b))
		return xorShift(x, 16)
	}
	top := g.shiftRight(scramble(g.xor(scramble(counter), key)), 8)
	return g.mul(g.toFloat(top), g.constant(0x1p-24))
}
